import { type Description, group, or, unless } from '../description.ts';

export const attentionAbout: Record<string, Description> = {
  alerts: group('How much of your attention alerts may take.'),
  'alerts.budget': group('A daily allowance for alerts that are no outage. The rest wait for the weekly review.'),
  'alerts.budget.enabled': unless('true, once a budget is set', 'Whether alerts are rationed.'),
  'alerts.budget.interruptive': or(1, 'Alerts a day that ask you to act. 0.5 is one every second day.'),
  'alerts.budget.informative': or(2, 'Alerts a day that only inform you.'),
  'alerts.budget.priorities': group('From 1 to 5 for each kind of alert. A higher one takes the place of a lower.'),
  'alerts.budget.priorities.budget': or(4, 'The priority of a spent daily budget. Interruptive.'),
  'alerts.budget.priorities.approval': or(3, 'The priority of a change that waits for you. Interruptive.'),
  'alerts.budget.priorities.skill-removed': or(2, 'The priority of a removed skill that a job mentions. Interruptive.'),
  'alerts.budget.priorities.paused': or(1, 'The priority of a pause that has lasted a day. Interruptive.'),
  'alerts.budget.priorities.rollback': or(3, 'The priority of a change that did not work out. Informative.'),
  'alerts.budget.priorities.notice': or(2, 'The priority of a notify action. Informative.'),
  'alerts.budget.priorities.report': or(1, "The priority of an agent loop's report. Informative."),
  'alerts.breaker': group('Halves the alert budget while you answer few alerts.'),
  'alerts.breaker.enabled': or(true, 'Whether the circuit breaker may halve the alert budget.'),
  'alerts.breaker.tripBelow': or(30, 'The percentage of alerts answered below which a day counts as low.'),
  'alerts.breaker.tripDays': or(7, 'How many low days in a row trip the breaker.'),
  'alerts.breaker.restoreAbove': or(50, 'The percentage answered above which the weekly check restores the budget.'),
};
