import { fileAction } from '../../src/core/actions/file.ts';
import { withActions } from '../../src/core/actions/kinds/kinds.ts';
import { actionById } from '../../src/core/actions/queries.ts';
import { sandbox } from './sandbox.ts';

/** A workspace with this config, and a store on a clock that moves a second for each filing and as far as it is told. */
export async function filing(config = {}, files = {}) {
  const box = sandbox({ 'loopkeeper.yaml': JSON.stringify({ timezone: 'UTC', ...config }), ...files });
  const clock = { now: Date.now() };
  const store = await withActions(await box.store({ now: () => clock.now }));
  function file(entry, more = {}) {
    clock.now += 1000;
    return fileAction(store, entry, { source: 'test', ...more });
  }
  return { box, store, clock, file, current: (id) => store.transact(() => actionById(store, id)) };
}

export const command = (...argv) => ({ kind: 'command', argv });
export const script = (text, more = {}) => ({ ...command('sh', '-c', text), ...more });
export const fileEdit = (path, oldText, newText) => ({ kind: 'file_edit', path, oldText, newText });
