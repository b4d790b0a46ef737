// The executive: an agent loop with more phases. It observes, orients, decides, acts and logs in one conversation.

import { wallMinute } from '../../base/clock.ts';
import { refusal } from '../../base/errors.ts';
import { duration } from '../../base/format.ts';
import { oneLine } from '../../base/text.ts';
import { mostTokensIn } from '../../core/money/budget.ts';
import { defineLoop } from '../agent-loops/definition.ts';
import { brief, briefAgain } from '../agent-loops/engine/context.ts';
import { type Conversation, converse, limitNear } from '../agent-loops/engine/conversation.ts';
import type { Agent, AgentOutcome } from '../agent-loops/engine/engine.ts';
import { splitNotes } from '../agent-loops/engine/passages.ts';
import { takeReport } from '../agent-loops/engine/report.ts';
import { markIncorporated, note, park, parkedTranscript, type Session, step } from '../agent-loops/engine/session.ts';
import type { Phase } from '../agent-loops/ledger.ts';
import { EXECUTIVE } from '../agent-loops/manifest.ts';
import { blockedCycles, type LoopRun, loopRunById } from '../agent-loops/queries.ts';
import { EXECUTIVE_SETTINGS } from './config.ts';
import { changesSince, cooldowns, digestsOf, observeWorkspace, purpose } from './observe.ts';
import {
  ACT,
  answered,
  type CycleDecision,
  DECIDE,
  decisionForm,
  LOG,
  MOST_ESCALATIONS,
  ORIENT,
  readDecision,
} from './prompts.ts';
import { withDiff } from './tree.ts';

const SUMMARY_CHARS = 2000;

/** Acting takes two turns: one to file, and one to say what became of it. */
const TURNS_AFTER = { orient: 4, decide: 3, act: 1 };

/** An operator who is away should not come back to a pile of questions. */
const MOST_OPEN_QUESTIONS = 3;

export const executive: Agent = {
  name: EXECUTIVE,
  define(store) {
    const settings = { read: [store.memory], notify: EXECUTIVE_SETTINGS.defaults.notify, ...store.config.executive };
    return defineLoop(store, EXECUTIVE, settings, '');
  },
  preview: async (setting) =>
    `${await brief(setting, [...purpose(setting), ...(await observeWorkspace(setting))])}\n\n${ORIENT}`,
  work: (session) => withDiff(session, () => cycle(session)),
};

const ended = (session: Session, phase: Phase, text: string): void =>
  note(session, { type: 'loop.phase', phase, content: oneLine(text, SUMMARY_CHARS) });

async function cycle(session: Session): Promise<AgentOutcome> {
  const { store, trigger, loop } = session;
  const blocked = trigger.kind === 'answer' ? loopRunById(store, trigger.from)?.conclusion : undefined;
  const ask = converse(session);
  const lead = await orient(session, ask, blocked);

  const asked = blocked?.escalation ?? 0;
  const waiting = blockedCycles(store).filter(({ answer }) => answer === null).length;
  const escalationsLeft = waiting >= MOST_OPEN_QUESTIONS ? 0 : MOST_ESCALATIONS - asked;
  const { decision, reply } = await decide(session, ask, lead, escalationsLeft);
  const { body, notes } = splitNotes(reply, loop.notesChars);
  ended(session, 'decide', body);
  markIncorporated(session);

  if (decision.to === 'rest') return { outcome: 'skipped', work: `Nothing: ${decision.why}`, notes };
  const { gap, level } = decision;
  if (decision.to === 'ask') {
    park(session);
    return { outcome: 'blocked', question: decision.question, escalation: asked + 1, gap, level };
  }

  ended(session, 'act', await ask({ text: ACT, to: 'act', turnsAfter: TURNS_AFTER.act }));
  const log = await ask({ text: LOG, to: 'write', turnsAfter: 0 });
  const criteria = [`The work that the cycle chose is done, or filed as actions: ${decision.work}`];
  const { body: report, ...reported } = await takeReport(session, ask, log, criteria);
  ended(session, 'log', report);
  return { outcome: reported.grade ? 'completed' : 'ungraded', work: decision.work, gap, level, ...reported };
}

/** Brings the conversation to where a decision is due, and gives the words that ask for one. */
async function orient(session: Session, ask: Conversation, blocked: LoopRun['conclusion']): Promise<string> {
  const { store, trigger } = session;
  const answer =
    blocked &&
    'content' in trigger &&
    answered(trigger.content, duration(Math.max(0, store.now() - Date.parse(blocked.ts))));
  const parked = blocked && parkedTranscript(session, blocked.run);
  const observed = await observeWorkspace(session);
  session.digests = digestsOf(observed);
  const changes = changesSince(parked?.digests, observed);
  const added = Math.min(mostTokensIn(changes), session.loop.briefingChars);
  // One that has outgrown a run's limits is left, like one that is lost, for a fresh briefing with its summaries.
  if (parked && !limitNear(session, (parked.counted ?? mostTokensIn(parked.turns)) + added, TURNS_AFTER.decide)) {
    session.counted = parked.counted;
    session.turns.push(...parked.turns);
    session.evidence.push(...parked.evidence);
    step(session, 'platform', `Took up the conversation of ${blocked.run}.`);
    return `${briefAgain(session, changes)}\n\n${answer}`;
  }

  const sections = [...purpose(session), ...observed];
  const briefing = await brief(session, sections);
  const titles = sections.flatMap(({ is, title, text }) => (is === 'data' && text.trim() ? title : []));
  ended(session, 'observe', titles.join('; '));
  ended(session, 'orient', await ask({ text: `${briefing}\n\n${ORIENT}`, to: 'look', turnsAfter: TURNS_AFTER.orient }));
  return answer ? `That cycle asked: ${blocked.question}\n\n${answer}` : DECIDE;
}

/** A decision that cannot stand is sent back once. If the second cannot either, the cycle does nothing. */
async function decide(
  session: Session,
  ask: Conversation,
  lead: string,
  escalationsLeft: number,
): Promise<{ decision: CycleDecision; reply: string }> {
  const { store, trigger } = session;
  function objectionTo(decision: CycleDecision | undefined): string | undefined {
    if (!decision) return 'That reply holds no decision, or more than one.';
    if (decision.to === 'ask') return escalationsLeft > 0 ? undefined : 'It may not escalate again.';
    // What the operator has just asked for does not wait for a cooldown.
    const until = decision.gap && !('from' in trigger) && cooldowns(store).get(decision.gap);
    return until
      ? `The gap ${decision.gap} is cooling down until ${wallMinute(until, store.config.timezone)}.`
      : undefined;
  }

  for (let [words, isLast] = [lead, false]; ; isLast = true) {
    const text = `${words}\n\n${decisionForm(escalationsLeft)}`;
    const reply = await ask({ text, to: 'look', turnsAfter: TURNS_AFTER.decide });
    const decision = readDecision(splitNotes(reply, Infinity).body);
    const objection = objectionTo(decision);
    if (decision && !objection) return { decision, reply };
    step(session, 'platform', `The decision was turned down. ${objection}`);
    if (isLast && !decision) throw refusal('The model gave no decision, although it was asked twice.');
    if (isLast) return { decision: { to: 'rest', why: `its choice was turned down. ${objection}` }, reply };
    words = `${objection} Decide again.`;
  }
}
