// How things stand when a ledger is damaged. Salvage reads every ledger from its start, which would hold up all other
// requests, a pause among them, so `loopkeeper status` does it in a process of its own.

import { iso } from '../../base/clock.ts';
import { EXIT, isBug } from '../../base/errors.ts';
import type { Status } from '../../core/health/status.ts';
import { startCommand } from './child.ts';
import { failureOf, HttpProblem } from './failure.ts';
import type { Visit } from './route.ts';

/** What `status --json` prints, in which actions and alerts have another shape. */
export type Salvaged = Omit<Status, 'pending' | 'alerts'> & Record<'pending' | 'alerts', object[]>;

/** Still a fault, so that a monitor does not take part of the figures for all of them. */
export class Damage extends HttpProblem {
  override readonly partial: Salvaged;

  constructor(message: string, salvaged: Salvaged) {
    super(500, message);
    this.partial = salvaged;
  }
}

/** By workspace. Requests that come during a salvage share it. */
const underWay = new Map<string, Promise<Record<string, unknown>>>();

async function statusApart({ regardless }: Visit): Promise<Record<string, unknown>> {
  const workspace = { ...(await regardless()), dryRun: false };
  const order = { verb: 'status', flags: [`--at=${iso(workspace.now())}`] };
  const printed =
    underWay.get(workspace.home) ??
    startCommand(workspace, order).printed.finally(() => underWay.delete(workspace.home));
  underWay.set(workspace.home, printed);
  return printed;
}

/** Gives what `show` does. If that fails on a damaged ledger, the failure is a `Damage`. */
export async function orSalvage<T>(visit: Visit, show: () => Promise<T>): Promise<T> {
  try {
    return await show();
  } catch (thrown) {
    const { status, exitCode } = failureOf(thrown);
    if (status !== 500 || exitCode !== EXIT.fault || isBug(thrown)) throw thrown;
    const { error, exitCode: _code, ...salvaged } = await statusApart(visit).catch(() => Promise.reject(thrown));
    throw typeof error === 'string' ? new Damage(error, salvaged as Salvaged) : thrown;
  }
}
