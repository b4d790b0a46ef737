export const attentionKeys = {};

export const attentionJobKeys = {};
