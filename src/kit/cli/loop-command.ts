// The command of a built-in loop: its `--force`, what it says when it is skipped, and how its faults end it.

import { EXIT } from '../../base/errors.ts';
import { type ActionStore, withActions } from '../../core/actions/kinds/kinds.ts';
import type { Skip } from '../../core/jobs/gate-rules.ts';
import type { Work } from '../loop.ts';
import type { CliCommand, CommonOptions, Definition } from './command.ts';
import { present } from './command.ts';

type Options<Own> = CommonOptions & { force?: boolean } & Own;

type Loop<Result, Own> = {
  description: string;
  /** By default a dry run of it. */
  example?: string;
  flags?(command: CliCommand): void;
  /** The help of `--force`, if it has that flag. */
  force?: string;
  work(store: ActionStore, options: Options<Own>): Promise<Result | Skip>;
  /** A loop that is skipped has no result, and `skipped` is then set to the reason. */
  json(result?: Result): object;
  text(store: ActionStore, result: Result): string;
  /** By default its faults. */
  warnings?(result: Result, options: Options<Own>, store: ActionStore): string[];
};

export function loopCommand<Result extends Work, Own = unknown>(loop: Loop<Result, Own>): Definition {
  return (command) => {
    const { example = `${command.name()} --dry-run` } = loop;
    loop.flags?.(command);
    command.description(loop.description);
    if (loop.force) command.option('--force', loop.force);
    command.withAt().writes<Options<Own>>(example, async (base, options) => {
      const store = await withActions(base);
      const result = await loop.work(store, options);
      if ('skip' in result) {
        const skipped = result.reason;
        return present(options, { ...loop.json(), skipped }, `${command.name()} skipped: ${skipped}`);
      }
      present(options, loop.json(result), () => loop.text(store, result));
      for (const warning of loop.warnings?.(result, options, store) ?? result.faults) store.warn(warning);
      if (result.faults.length > 0) process.exitCode = EXIT.fault;
    });
  };
}
