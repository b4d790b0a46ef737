// A command made from an operation: its arguments and flags are the fields of the operation's schema.
import { Argument, Option } from 'commander';
import { EXIT, usageError } from '../../base/errors.ts';
import type { Part } from '../../base/markdown.ts';
import { tryJson } from '../../base/text.ts';
import type { Store } from '../../core/workspace/store.ts';
import type { InputSchema, Operation } from '../operation.ts';
import { type Definition, open, present } from './command.ts';
import { readGivenText } from './given-text.ts';
import { toTerminal } from './terminal.ts';

type Field = InputSchema['properties'][string];

type Presentation<Result> = {
  /** For the list of commands. */
  summary: string;
  /** The fields that are arguments, in order. The others are flags. */
  positional?: string[];
  /** The fields that `-` reads from stdin. */
  long?: string[];
  example: string;
  show(result: Result, store: Store): Part[];
  /** Why the answer is no, if it is. */
  refused?(result: Result): string | undefined;
};

const LARGEST_STDIN = 1 << 20;

const dashed = (field: string): string => field.replaceAll('_', '-');

/** What was typed, as the JSON value that it stands for. What does not fit is left for the schema to object to. */
function typed(given: unknown, { type, enum: words }: Field): unknown {
  if (typeof given !== 'string') return given;
  if (type === 'object') return tryJson(given) ?? given;
  if (type === 'integer') return /^\d+%?$/.test(given) ? Number.parseInt(given, 10) : given;
  return words?.find((word) => word.toLowerCase() === given.toLowerCase()) ?? given;
}

export type Verb = { summary: string; define: Definition };

export function commandOf<Result extends object>(operation: Operation<Result>, how: Presentation<Result>): Verb {
  const { summary, positional = [], long = [], example, show, refused } = how;
  const define: Definition = (command, context) => {
    const fields = Object.entries(operation.inputSchema().properties);
    const flags = new Map<string, Option>();
    for (const [name, { type, description, enum: words }] of fields) {
      const help = `${description}${words ? `: ${words.join(', ')}` : ''}${long.includes(name) ? '; - for stdin' : ''}`;
      const value = type === 'array' ? '...' : '';
      if (positional.includes(name)) command.addArgument(new Argument(`<${dashed(name)}${value}>`, help));
      else {
        const takes = type === 'boolean' ? '' : type === 'integer' ? ' <n>' : ` <text${value}>`;
        flags.set(name, new Option(`--${dashed(name)}${takes}`, help));
      }
    }
    for (const option of flags.values()) command.addOption(option);

    const { writes, description } = operation;
    if (writes) command.withAt().withDryRun();
    command.description(description).runs<Record<string, unknown>>(example, async (options) => {
      const input = Object.fromEntries(
        fields.map(([name, field]) => {
          const flag = flags.get(name);
          const given = flag ? options[flag.attributeName()] : command.processedArgs[positional.indexOf(name)];
          return [name, typed(given, field)];
        }),
      );
      const [piped, another] = long.filter((name) => input[name] === '-');
      if (another) throw usageError(`Only one of ${piped} and ${another} can come from stdin.`);
      const [, field = {}] = fields.find(([name]) => name === piped) ?? [];
      if (piped) input[piped] = typed(await readGivenText(context, '-', LARGEST_STDIN), field);

      const store = await open(context, { home: options.home, at: options.at, dryRun: options.dryRun || !writes });
      const caller = { via: 'cli', name: context.env.USER || context.env.LOGNAME || 'operator' };
      const result = await operation.call(store, input, caller, (name) => flags.get(name)?.long ?? `<${dashed(name)}>`);
      const dryRun = options.dryRun ? [{ text: 'This was a dry run, so nothing was changed.' }] : [];
      const no = refused?.(result);
      if (!no || options.json)
        present(options, result, () => toTerminal([...show(result, store), ...dryRun], context.env));
      if (!no) return;
      context.warn([no, ...dryRun.map(({ text }) => text)].join('\n'));
      process.exitCode = EXIT.no;
    });
  };
  return { summary, define };
}
