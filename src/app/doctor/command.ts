import { EXIT } from '../../base/errors.ts';
import { count } from '../../base/format.ts';
import type { Env } from '../../base/secrets/env-file.ts';
import { printable } from '../../base/text.ts';
import type { Definition } from '../../kit/cli/command.ts';
import { present } from '../../kit/cli/command.ts';
import { colours } from '../../kit/cli/terminal.ts';
import type { Diagnosis } from './doctor.ts';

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
  command.description('find what would stop jobs or alerts, and say how to fix it');
  command.runs('loopkeeper doctor', async (options) => {
    const diagnosis = await (await import('./doctor.ts')).doctor(context, options.home);
    const having = (status: string) => diagnosis.findings.filter((finding) => finding.status === status);
    const total = `${count(having('problem').length, 'problem')}, ${count(having('warning').length, 'warning')}.`;
    present(options, diagnosis, () => [...rows(diagnosis.findings, context.env), '', total].join('\n'));
    if (diagnosis.ok) return;
    if (options.quiet && !options.json) context.warn(rows(having('problem'), context.env).join('\n'));
    process.exitCode = EXIT.no;
  });
};
