import type { Diagnosis } from '../../loops/doctor/doctor.ts';
import { EXIT } from '../../store/errors.ts';
import { count } from '../../store/format.ts';
import type { Env } from '../../store/secrets.ts';
import { printable } from '../../store/text.ts';
import { present } from '../output.ts';
import { type CommonOptions, type Definition, withCommonFlags } from '../program.ts';
import { colours } from '../terminal.ts';

const [STATUS_WIDTH, CHECK_WIDTH] = [9, 13];

function rows(findings: Diagnosis['findings'], env: Env): string[] {
  const { green, yellow, red } = colours(env);
  const paint = { ok: green, warning: yellow, problem: red };
  return findings.map((finding) => {
    const { status, check, message } = finding;
    const text = printable(finding.status === 'ok' ? message : `${message}\nFix: ${finding.fix}`);
    const hanging = text.replaceAll('\n', `\n${' '.repeat(STATUS_WIDTH + CHECK_WIDTH)}`);
    return paint[status](status.padEnd(STATUS_WIDTH)) + check.padEnd(CHECK_WIDTH) + hanging;
  });
}

export const doctorCommand: Definition = (command, context) => {
  command.name('doctor').description('find what would stop jobs or alerts, and say how to fix it');
  withCommonFlags(command, { example: 'loopkeeper doctor' }).action(async () => {
    const options = command.optsWithGlobals<CommonOptions>();
    const diagnosis = await (await import('../../loops/doctor/doctor.ts')).doctor(context, options.home);
    const having = (status: string) => diagnosis.findings.filter((finding) => finding.status === status);
    const total = `${count(having('problem').length, 'problem')}, ${count(having('warning').length, 'warning')}.`;
    present(options, diagnosis, () => [...rows(diagnosis.findings, context.env), '', total].join('\n'));
    if (diagnosis.ok) return;
    if (options.quiet && !options.json) context.warn(rows(having('problem'), context.env).join('\n'));
    process.exitCode = EXIT.no;
  });
};
