import { redactor } from '../../store/secrets.ts';

/** Whether text holds something shaped like a credential. */
export const holdsSecret = (text: string): boolean => redactor({}, {})(text) !== text;

/** By the redactor's rules, and a few more names: a harmless value loses nothing by being kept in `.env`. */
export function looksSecret(name: string, value: string): boolean {
  const probe = 'a value long enough to be masked';
  const byName = redactor({ [name]: probe }, {})(probe) !== probe || /PASS(PHRASE)?$|_PWD$|_PAT$|_DSN$/i.test(name);
  return value !== '' && (byName || holdsSecret(value) || /hooks\.slack\.com|\/api\/webhooks\//.test(value));
}
