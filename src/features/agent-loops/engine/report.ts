// From the model's last reply to a graded, published report.
import path from 'node:path';
import { wallMinute } from '../../../base/clock.ts';
import { messageOf, refusal } from '../../../base/errors.ts';
import { replaceFile } from '../../../base/files.ts';
import { type Part, quotedMarkdown, toMarkdown } from '../../../base/markdown.ts';
import type { ActionStore } from '../../../core/actions/kinds/kinds.ts';
import { stateText } from '../../../core/actions/ledger.ts';
import { actionsOfRun } from '../../../core/actions/queries.ts';
import { headline } from '../../../core/actions/wording.ts';
import { listPart } from '../../../kit/cli/terminal.ts';
import type { Grade } from '../ledger.ts';
import type { Conversation } from './conversation.ts';
import { gradeReport } from './grade.ts';
import { NOTES_HEADING, splitNotes } from './passages.ts';
import { note, type Session, step } from './session.ts';

/** Without a `grade`, `failure` says why the evaluator gave none. */
type Reported = { body: string; report: string; grade?: Grade; notes?: string; failure?: unknown };

/** Relative to the workspace. */
export const artifactOf = ({ record }: Session, extension: string): string =>
  path.join('reports', record.job, `${record.run}.${extension}`);

export async function takeReport(
  session: Session,
  ask: Conversation,
  reply: string,
  criteria: string[],
): Promise<Reported> {
  const { loop, used } = session;
  const { body, ...first } = splitNotes(reply, loop.notesChars);
  if (body === '') throw refusal('The model ended without a report.');
  note(session, { type: 'loop.reported', content: body });

  let { notes, flaw } = first;
  if (flaw && used.turns < loop.maxTurns) {
    const text = `${flaw} Reply with only the section "${NOTES_HEADING}", in at most ${loop.notesChars} characters.`;
    // The report stands, whatever becomes of this.
    const again = await ask({ text, to: 'write', turnsAfter: 0 }).catch(() => '');
    ({ notes, flaw } = splitNotes(again, loop.notesChars));
  }
  try {
    const grade = await gradeReport(session, body, criteria, flaw ? [`${first.flaw} The old ones are kept.`] : []);
    return { body, report: publish(session, body, grade), grade, notes };
  } catch (failure) {
    step(session, 'evaluator', `The report could not be graded: ${messageOf(failure)}`);
    return { body, report: publish(session, body, undefined), failure };
  }
}

export function gradeParts({ met, checks, reason, unmet }: Grade): Part[] {
  const items = Object.entries(checks).map(([name, { passed, why }]) => [
    `${passed ? 'passed' : 'FAILED'} ${name}: ${why}`,
  ]);
  const title = met ? 'Guidance for the next run' : 'Unmet criteria';
  return [{ title: `Result: goal ${met ? 'met' : 'not met'}`, items: [[reason], ...items] }, ...listPart(title, unmet)];
}

export const actionLines = (store: ActionStore, run: string): string[] =>
  actionsOfRun(store, run).map((action) => `${action.id} ${headline(store, action)}: ${stateText(action.state)}`);

/** The model's words are quoted, so that they cannot pass for the verdict above them. */
function publish(session: Session, body: string, grade: Grade | undefined): string {
  const { store, record } = session;
  const parts = [
    { text: `Run ${record.run}` },
    ...(grade ? gradeParts(grade) : [{ title: 'Result: not graded' }]),
    ...listPart('Actions, as they stood at the end of the run', actionLines(store, record.run)),
    { title: 'Report' },
  ];
  const title = `# ${record.job}, ${wallMinute(Date.parse(record.ts), store.config.timezone)}`;
  const file = artifactOf(session, 'md');
  const text = `${title}\n\n${toMarkdown(parts, '##')}\n\n${quotedMarkdown(body)}\n`;
  replaceFile(path.join(store.home, file), text, { mode: 0o600 });
  step(session, 'platform', `Published ${file}.`);
  return file;
}
