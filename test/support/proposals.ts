export const FILE = 'memory/feedback-proposals.md';

let blocks = 0;

/** A proposals block as an outside tool would write it. Each gets a later time than the one before. */
export function block(applies, ts = new Date(Date.now() - 3_600_000 + 1000 * blocks++).toISOString()) {
  return `\n### Proposals (machine-readable)\n\n\`\`\`json\n${JSON.stringify({ ts, source: 'test', applies })}\n\`\`\`\n`;
}

export const edit = (cron, old, value, more = {}) => ({
  cron,
  field: 'timeoutSeconds',
  old,
  new: value,
  reason: 'r',
  ...more,
});

/** The part of a config under which a note applies with no review. */
export const AUTO_NOTES = { policy: { memory: { default: 'auto' } } };

export const note = (name, content) => ({ kind: 'memory', name, content, reason: 'r' });

export function propose(box, ...applies) {
  box.write(FILE, (box.exists(FILE) ? box.read(FILE) : '') + block(applies));
}

/** Adds a block, runs `proposal-apply`, and gives its JSON. */
export async function decide(box, ...applies) {
  propose(box, ...applies);
  return (await box.run('proposal-apply --json')).json;
}

export const limitOf = async (box, job, field = 'timeoutSeconds') =>
  (await box.run(`schedule-gate ${job} --json`)).json.limits[field];

export const timedOut = (limit, more = {}) => ({
  status: 'timeout',
  seconds: limit,
  limits: { timeoutSeconds: limit },
  ...more,
});

export const inDays = (days) => new Date(Date.now() + days * 86_400_000).toISOString();
