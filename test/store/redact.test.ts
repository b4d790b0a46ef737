import { expect, test } from 'vitest';
import { refreshConfig } from '../../src/store/workspace.ts';
import { sandbox } from '../support/sandbox.ts';

/** Plain words under a plain name: only the config can say that this is a secret. */
const ENV = 'RING=correct horse\n';

test.each([
  ['a job', 'jobs: { a: { secrets: RING } }'],
  ['a dimension', 'equilibrium: { dimensions: { sleep: { command: ring, secrets: RING } } }'],
  ['a metric', 'experiments: { metrics: { sleep: { command: ring, better: higher, secrets: RING } } }'],
  ['github', 'github: { secret: RING }'],
])('a secret that %s names is redacted, however plain it looks', async (_user, config) => {
  const store = await sandbox({ '.env': ENV, 'loopkeeper.yaml': config }).store();
  expect(store.redact('denied: correct horse')).toBe('denied: [redacted]');
});

test('a secret that is added while a job waits is redacted once the config is read again', async () => {
  const box = sandbox({ 'loopkeeper.yaml': '' });
  const store = await box.store();
  expect(store.redact('correct horse')).toBe('correct horse');
  box.write('.env', ENV);
  box.write('loopkeeper.yaml', 'jobs: { a: { secrets: RING } }');
  await refreshConfig(store);
  expect(store.redact('correct horse')).toBe('[redacted]');
});
