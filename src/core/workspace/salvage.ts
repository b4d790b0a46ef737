// Showing how things stand is what a person wants first when jobs have stopped, so a damaged ledger must not prevent it.
import { fault, messageOf, type Problem } from '../../base/errors.ts';
import { count } from '../../base/format.ts';
import { openSalvaged, type Store } from './store.ts';

/** With `damage`, what is `shown` was made from the lines that can still be read. */
export async function despiteDamage<T>(
  store: Store,
  show: (store: Store, damage?: Problem) => T | Promise<T>,
): Promise<{ shown: T; damage?: Problem }> {
  try {
    for (const error of store.damage().values()) throw error;
    return { shown: await show(store) };
  } catch (error) {
    const salvaged = await openSalvaged(store).catch(() => undefined);
    if (!salvaged?.unread) throw error;
    const damage = fault(`${messageOf(error)}\nThis leaves out ${count(salvaged.unread, 'line')} that cannot be read.`);
    return { shown: await show(salvaged.store, damage), damage };
  }
}
