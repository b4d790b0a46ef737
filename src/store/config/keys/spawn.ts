export const spawnKeys = {};
