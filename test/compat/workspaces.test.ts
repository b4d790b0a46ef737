// Each folder under workspaces/ was written by a release, with what that release's commands said of it.
import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { jsonLines } from '../../src/base/text.ts';
import { sandbox } from '../support/sandbox.ts';

const FOLDER = `${import.meta.dirname}/workspaces`;

/** Keys may be added, and sentences and paths may change. Every other value has to stay. */
function pinned(value) {
  if (Array.isArray(value)) return value.map(pinned);
  if (typeof value === 'string') return /[ /]/.test(value) ? expect.any(String) : value;
  return value && typeof value === 'object'
    ? Object.fromEntries(Object.entries(value).map(([key, each]) => [key, pinned(each)]))
    : value;
}

describe.each(fs.readdirSync(FOLDER))('the workspace of %s', (name) => {
  function open() {
    const box = sandbox();
    fs.cpSync(`${FOLDER}/${name}/work`, box.home, { recursive: true });
    return box;
  }

  test('gives the same answers', async () => {
    const box = open();
    const answers = jsonLines(fs.readFileSync(`${FOLDER}/${name}/answers.jsonl`, 'utf8')).map(({ value }) => value);
    expect(answers.length).toBeGreaterThan(10);
    for (const { ask, answer } of answers) {
      expect(answer, ask).not.toHaveProperty('exitCode');
      expect((await box.run(`${ask} --json`)).json, ask).toMatchObject(pinned(answer));
    }
  });

  test('is carried on: a job runs at its tuned limit, a note is undone, and the chains hold', async () => {
    const box = open();
    expect((await box.run('loop-run digest --json -- true')).json).toMatchObject({
      status: 'ok',
      limits: { timeoutSeconds: 2 },
    });
    const [{ id }] = box.ledger('auto-action-log', { type: 'action.applied', target: 'retry' });
    expect((await box.run(`loopkeeper undo ${id}`)).code).toBe(0);
    expect(box.read('memory/applied-notes.md')).not.toContain('Retry the feed');
    expect((await box.run('loopkeeper verify')).code).toBe(0);
  });
});
