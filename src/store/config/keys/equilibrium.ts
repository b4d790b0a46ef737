export const equilibriumKeys = {};
