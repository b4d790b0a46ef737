import fs from 'node:fs';
import { expect, test } from 'vitest';
import { ROOT, sandbox } from '../support/sandbox.ts';

test('the tour goes round the whole loop, and does so again', async () => {
  const box = sandbox({ 'memory/.gitkeep': '' });
  for (const folder of ['bin', 'examples', 'src']) fs.symlinkSync(`${ROOT}/${folder}`, box.at(folder));
  for (const round of [1, 2]) {
    const result = await box.shell(`'${process.execPath}' '${ROOT}/node_modules/tsx/dist/cli.mjs' examples/tour.ts`);
    expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining('Files to look at') });
    expect(box.ledger('auto-action-log', { type: 'action.applied' })).toHaveLength(round);
    for (const loop of ['self-improve', 'skill-watch', 'dream-digest'])
      expect(box.finished(loop)).toMatchObject(Array(round).fill({ status: 'ok' }));
    expect(
      box
        .finished('digest')
        .slice(-4)
        .map(({ status }) => status),
    ).toEqual(['timeout', 'timeout', 'timeout', 'ok']);
  }
});
