export const triageKeys = {};
