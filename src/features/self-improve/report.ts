import { count, some } from '../../base/format.ts';
import { sum } from '../../base/lists.ts';
import type { Part } from '../../base/markdown.ts';
import { joinPresent } from '../../base/text.ts';
import { type Brief, type Kept, leftOutText } from './consult.ts';
import { type FailureGroup, ruleFor } from './failures.ts';
import { isSignal } from './gather.ts';

const GROUPS_SHOWN = 10;

/** What a model said, once vetted. */
export type Counsel = { model: string; summary: string; kept: Kept[]; dropped: number };

function failuresPart(failures: readonly FailureGroup[]): Part {
  const total = (groups: readonly FailureGroup[]): string => count(sum(groups.map(({ runs }) => runs)), 'run');
  const rest = failures.slice(GROUPS_SHOWN);
  const items = failures.slice(0, GROUPS_SHOWN).map((group) => {
    const rule = ruleFor(group);
    const jobs = group.jobs.map(({ job, runs }) => `${job} ${runs}`);
    return [
      `${count(group.runs, 'run')}: ${group.error} (${some(jobs, 5)})`,
      ...(rule ? [`Rule-based advice, ${rule.cause}: ${rule.advice}`] : []),
    ];
  });
  return {
    title: `Failures: ${total(failures)}`,
    items,
    text: rest.length > 0 ? `And ${total(rest)} with ${count(rest.length, 'other error')}.` : undefined,
  };
}

export function improvementReport(failures: readonly FailureGroup[], brief: Brief, counsel?: Counsel): Part[] {
  const { evidence, leftOut } = brief;
  const cited = new Set(counsel?.kept.flatMap(({ cites }) => cites));
  const listed = evidence.filter((item) => (counsel ? cited.has(item.id) : isSignal(item) && item.kind !== 'failure'));
  const parts: (Part | false | undefined)[] = [
    counsel
      ? { text: `Written by ${counsel.model}: ${counsel.summary}` }
      : { text: 'No model is configured, so the advice below is rule-based.' },
    failures.length > 0 && failuresPart(failures),
    counsel && {
      title: 'Suggested by the model',
      items: counsel.kept.map(({ text, cites }) => [`${text} (${cites.join(', ')})`]),
      text: joinPresent(' ', [
        counsel.kept.length === 0 && 'Nothing.',
        counsel.dropped > 0 &&
          `${counsel.dropped} more dropped, for citing no real evidence or coming after the first three.`,
      ]),
    },
    listed.length > 0 && {
      title: counsel ? 'Evidence cited' : 'Also this week',
      items: listed.map(({ id, kind, text, detail = [] }) =>
        counsel ? [`${id}, ${kind}: ${text}`] : [`${kind}: ${text}`, ...detail],
      ),
    },
    counsel && leftOut.length > 0 && { text: `The model did not see everything. ${leftOutText(leftOut)}` },
  ];
  return parts.filter((part) => typeof part === 'object');
}
