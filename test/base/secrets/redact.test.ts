import { describe, expect, test } from 'vitest';
import { redactor } from '../../../src/base/secrets/redact.ts';
import { printable } from '../../../src/base/text.ts';
import { refreshConfig } from '../../../src/config/workspace.ts';
import { sandbox } from '../../support/sandbox.ts';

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

describe('a secret with control characters in or beside it', () => {
  const redact = redactor(['correct horse', 'two\r\nlines of it']);
  const [RED, RESET] = ['\x1b[31m', '\x1b[0m'];

  test.each([
    ['a value that grep coloured', `correct ${RED}hor${RESET}se`, '[redacted]'],
    ['a key straight after a code', `${RED}sk-0123456789abcdefg${RESET}`, '[redacted]'],
    ['a key whose first part looks whole', `sk-0123456789abcdefg${RESET}rest`, '[redacted]'],
    ['a key that only the character set apart', 'a\x07sk-0123456789abcdefg', 'a[redacted]'],
    ['a value that holds one itself', `two\r\nlines of it, cor${RED}rect horse`, '[redacted], [redacted]'],
  ])('is masked in what is shown: %s', (_name, text, shown) => {
    expect(printable(redact(text))).toBe(shown);
  });

  test('leaves the codes alone when they hide nothing', () => {
    expect(redact(`${RED}denied${RESET}: correct horse\r\n`)).toBe(`${RED}denied${RESET}: [redacted]\r\n`);
  });
});
