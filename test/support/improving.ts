import { KEY, messagesServer } from './messages-server.ts';
import { AUTO_NOTES } from './proposals.ts';
import { sandbox } from './sandbox.ts';

export const RAISE = {
  kind: 'cron_edit',
  evidence: ['E1'],
  reason: 'It needs longer.',
  job: 'a',
  field: 'timeoutSeconds',
  old: 60,
  new: 120,
};

export const answer = (...proposals) => ({ answer: { summary: 'One job times out.', proposals } });

/** A workspace with one job that timed out, and a model on loopback. */
export async function withModel(reply, { model = {}, jobs = {}, ...config } = {}) {
  const api = await messagesServer(reply);
  const settings = {
    ...AUTO_NOTES,
    model: { baseUrl: api.url, ...model },
    jobs: { a: { timeoutSeconds: 60 }, ...jobs },
    ...config,
  };
  const box = sandbox({ 'loopkeeper.yaml': JSON.stringify(settings), '.env': `ANTHROPIC_API_KEY=${KEY}\n` });
  await box.seed('a', [{ status: 'timeout', seconds: 60, error: 'timed out at its limit of 60 s' }]);
  return { api, box, calls: () => box.ledger('runs', { type: 'call.finished' }) };
}
