// `status` is what a person types first when jobs have stopped, so a damaged ledger must not silence it too.
import { fault, messageOf, type Problem } from '../../store/errors.ts';
import { count } from '../../store/format.ts';
import { openSalvaged, type Store } from '../../store/store.ts';
import { type Status, statusOf } from './status.ts';

/** With `damage`, the status is made from the lines that can still be read. */
export async function statusDespiteDamage(store: Store): Promise<{ status: Status; damage?: Problem }> {
  try {
    return { status: await statusOf(store) };
  } catch (error) {
    const salvaged = await openSalvaged(store).catch(() => undefined);
    if (!salvaged?.unread) throw error;
    const lack = `This status leaves out ${count(salvaged.unread, 'line')} that cannot be read.`;
    return { status: await statusOf(salvaged.store), damage: fault(`${messageOf(error)}\n${lack}`) };
  }
}
