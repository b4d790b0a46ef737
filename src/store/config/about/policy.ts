import { type Description, group, optional, or } from '../description.ts';

export const policyAbout: Record<string, Description> = {
  policy: group('Which proposed changes apply by themselves (auto), wait for you (draft) or are refused (block).'),
  'policy.cron_edit': group("Changes to a job's timeoutSeconds or maxOutputTokens."),
  'policy.memory': group('Notes added to memory.'),
  'policy.memory_merge': group('Merges of notes. They wait for you even under auto.'),
  'policy.automation': group('Proposed automations, which loopkeeper cannot carry out itself.'),
  'policy.note': group('Proposed notes to the operator, which loopkeeper cannot carry out itself.'),
  'policy.calendar_event': group('Proposed calendar events, which loopkeeper cannot carry out itself.'),
  'policy.KIND.default': or('auto', 'The mode for this kind of action: auto, draft or block.'),
  'policy.KIND.daily': or(5, 'The most automatic changes of this kind in a day. The rest wait for you.'),
  'policy.KIND.targets': optional("A mode for each job or note named here, in place of the kind's default."),
  'policy.cron_edit.cuts': or('draft', 'The mode for lowering a limit.'),
  'policy.cron_edit.firstLimits': or('draft', 'The mode for giving a job its first limit.'),
  'policy.memory.risky': or('draft', 'The mode for a note that holds a URL or a command.'),
  review: group('Changes that wait for your decision.'),
  'review.expireDays': or(14, 'How long a change waits for your decision before it expires.'),
};
