import { expect, test } from 'vitest';
import { sandbox } from '../../support/sandbox.ts';

test('upkeep writes the weekly review of a governed workspace, but not in a dry run', async () => {
  const box = sandbox({ 'loopkeeper.yaml': 'trust: { domains: { ops: {} } }' });
  const before = box.snapshot();
  expect((await box.run('workspace-upkeep --dry-run')).stdout).toContain('Would write the weekly review');
  expect(box.snapshot()).toEqual(before);
  expect((await box.run('workspace-upkeep --at 2026-03-14T18:00Z')).code).toBe(0);
  expect(box.read('state/reviews/weekly-review-2026-03-14.md')).toContain('| ops |');
});
