export const proofsKeys = {};
