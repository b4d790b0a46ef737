// Reading what gbrain prints. It exits 0 after many failures, so the answer is what counts.
import { fault } from '../../../../base/errors.ts';
import { count } from '../../../../base/format.ts';
import { isRecord, oneLine, scalarText, tryJson } from '../../../../base/text.ts';
import type { Anomaly, BrainPage } from '../brain.ts';
import { slugOf } from './pages.ts';

export type GbrainFields = Record<string, unknown>;

/** Some commands print progress ahead of their JSON. */
export const gbrainAnswerIn = (stdout: string): unknown =>
  tryJson(stdout) ?? tryJson(stdout.slice(stdout.search(/^(?:\{|\[\s*[{\]])/m)));

export const textOfAnswer = (fields: GbrainFields, key: string): string => scalarText(fields[key]) ?? '';

/** Why `import` left pages out, by name. Its `skipped` counts these with the unchanged: only stderr tells them apart. */
export function refusalsIn(answer: GbrainFields, stderr: string, pages: readonly BrainPage[]): Map<string, string> {
  const names = new Map(pages.map(({ name }) => [`${slugOf(name)}.md`, name]));
  const refusals = new Map<string, string>();
  for (const [, file = '', why = ''] of stderr.matchAll(/^\s*(?:Warning: )?skipped (\S+): (.*)$/gim)) {
    const name = names.get(file);
    if (name) refusals.set(name, why);
  }
  const seen = Number(answer.imported) + Number(answer.skipped);
  if (seen !== pages.length || Number(answer.errors) > refusals.size) {
    throw fault(
      `gbrain import did not account for all of ${count(pages.length, 'page')}: ${oneLine(JSON.stringify(answer), 200)}. They will be offered again.`,
    );
  }
  return refusals;
}

export function anomaliesIn(checks: readonly GbrainFields[]): Anomaly[] {
  const ailing = checks.filter(({ status }) => status === 'warn' || status === 'fail' || status === 'error');
  // Without its database the doctor skips most checks, which would look like a cure and then like a relapse.
  if (ailing.some(({ name }) => name === 'connection')) {
    throw fault('gbrain doctor could not open the brain. If "gbrain serve" is running, it holds the database.');
  }
  return ailing.map((check) => ({
    key: `gbrain ${textOfAnswer(check, 'name')} ${check.status}`,
    message: `gbrain's check ${textOfAnswer(check, 'name')} ${check.status === 'warn' ? 'warns' : 'fails'}: ${textOfAnswer(check, 'message')}`,
    mild: check.status === 'warn' || undefined,
  }));
}

const COUNTS = { pages: 'page_count', chunks: 'chunk_count', embedded: 'embedded_count', links: 'link_count' };

export const countsIn = (answer: GbrainFields): Record<string, number> =>
  Object.fromEntries(Object.entries(COUNTS).map(([ours, theirs]) => [ours, Number(answer[theirs]) || 0]));

export const isList = (value: unknown): value is GbrainFields[] => Array.isArray(value) && value.every(isRecord);
