import { EXIT } from '../../store/errors.ts';
import { count } from '../../store/format.ts';
import { verifyWorkspace } from '../../store/verify.ts';
import { findHome } from '../../store/workspace.ts';
import { present } from '../output.ts';
import { type CommonOptions, type Definition, withCommonFlags } from '../program.ts';

export const verify: Definition = (command, context) => {
  command.name('verify').description('check that no ledger has been altered');
  withCommonFlags(command, { example: 'loopkeeper verify' }).action(async () => {
    const options = command.optsWithGlobals<CommonOptions>();
    const ledgers = await verifyWorkspace(findHome(context, options.home));
    const ok = ledgers.every(({ problem }) => !problem);
    present(options, { ok, ledgers }, () => {
      const rows = ledgers.map(({ file, lines, head, problem }) =>
        problem
          ? `ALTERED  ${file}, line ${problem.line}`
          : `ok  ${file}  ${count(lines, 'line')}, last ${head.slice(0, 16)}`,
      );
      return rows.join('\n') || 'Nothing has been recorded yet.';
    });
    for (const { file, lines, torn, problem } of ledgers) {
      if (problem) context.warn(`${file}:${problem.line}: ${problem.cause}.`);
      if (torn)
        context.warn(`${file}:${lines + 1}: this line is unfinished. The next command that writes sets it aside.`);
    }
    if (!ok) process.exitCode = EXIT.no;
  });
};
