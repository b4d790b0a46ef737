import { assumed, optional, type Settings, section, withDefault } from '../../config/shape.ts';
import * as is from '../../config/values.ts';

export const MOST_DRAFTS = 10;

export const TRIAGE = section('What issue-triage reads, and how it ranks it.', {
  repos: optional(is.texts, 'The repositories, each as owner/name.'),
  top: withDefault(is.whole(1, MOST_DRAFTS), 3, 'How many of the highest-ranked issues get a draft, up to 10.'),
  maxIssues: withDefault(is.whole(1, 10_000), 1000, 'The most issues read from one repository, the most recent first.'),
  labels: optional(is.mapOf(is.nonNegative), 'Points for each label named here, in place of its built-in points.'),
  skipLabels: assumed(is.texts, ['duplicate', 'invalid', 'wontfix'], 'An issue with one of these labels is left out.'),
  spawn: optional(is.listOf(is.name), 'The kinds of spawn that a draft may ask for, such as researcher and coder.'),
});

export const keys = { triage: TRIAGE };

declare module '../../config/schema.ts' {
  interface Config extends Settings<typeof keys> {}
}
