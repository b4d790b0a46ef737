import { expect, test, vi } from 'vitest';
import { fileAction } from '../../../src/core/actions/file.ts';
import { approve } from '../../../src/core/actions/operator.ts';
import { allActions, linesOfAction } from '../../../src/core/actions/queries.ts';
import { announce } from '../../../src/core/alerts/news.ts';
import { statusOf } from '../../../src/core/health/status.ts';
import { filing } from '../../support/filing.ts';

const NOTICE = { kind: 'notify', name: 'disk', content: 'It is full.', reason: 'df', evidence: '100%' };

/** The store as a command opens it, with nothing loaded, and with some of the features' declarations replaced. */
async function storeWith(box, features) {
  const store = await box.store();
  return { ...store, features: { ...store.features, ...features } };
}

test("a line has its kind's fields, whatever they are, between the target and the reason", async () => {
  const { box, store: usual } = await filing();
  const read = () => ({ value: { urgency: 3, kind: 'notify', content: 'x', target: 'disk' } });
  const store = await storeWith(box, { actionKinds: { notify: async () => ({ ...usual.kinds.notify, read }) } });
  const { id } = await fileAction(store, NOTICE, { source: 'test' });
  await approve(store, id);
  const lines = linesOfAction(store, id);
  expect(lines.map(({ type }) => type)).toEqual(['action.pending', 'action.applying', 'action.applied']);
  expect(Object.keys(lines[2]).join(' ')).toBe(
    'v seq ts type id kind target urgency content reason evidence source proposedAt by why prev',
  );
});

test('nothing is decided when a hook cannot be loaded', async () => {
  const { box } = await filing({ policy: { notify: { default: 'auto' } } });
  const store = await storeWith(box, { actionHooks: [() => Promise.reject(new Error('no such chunk'))] });
  await expect(fileAction(store, NOTICE, { source: 'test' })).rejects.toThrow('no such chunk');
  expect(allActions(store)).toEqual([]);
});

test('the kinds are loaded only once there is an action to tell of', async () => {
  const { box, store: usual, file } = await filing();
  const notify = vi.fn(usual.features.actionKinds.notify);
  await statusOf(await storeWith(box, { actionKinds: { notify } }));
  await announce(await storeWith(box, { actionKinds: { notify } }));
  expect(notify).not.toHaveBeenCalled();
  await file(NOTICE);
  await announce(await storeWith(box, { actionKinds: { notify } }));
  expect(notify).toHaveBeenCalled();
});
