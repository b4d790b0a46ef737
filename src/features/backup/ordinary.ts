// Telling ordinary text from a secret. Redaction may mask too much at little cost, but here a doubt costs a whole file.

/** A run that no person would type. */
const hasRandomRun = (text: string): boolean =>
  (text.match(/[a-z\d]{16,}/gi) ?? []).some((run) => /\d/.test(run) || (run.match(/[A-Z]/g) ?? []).length > 4) ||
  /[0-9a-f]{8}(-[0-9a-f]{4}){3}/i.test(text);

/** Words and numbers, as in `claude-sonnet-4-5`, with at most two such as `db1` or `4o` among them. */
function isWordy(text: string): boolean {
  const odd = text.split(/[^\p{L}\d]+/u).filter((word) => !/^(\p{Lu}?\p{Ll}{0,20}|\p{Lu}{1,12}|\d{1,14})$/u.test(word));
  return odd.length <= 2 && odd.every((word) => /^[a-z\d]{1,4}$|^[a-z]{1,12}\d{1,2}$|^([A-Z][a-z]{2,})+$/.test(word));
}

const HOST = String.raw`(?:localhost|[a-z\d-]+(?:\.[a-z\d-]+)*\.[a-z]{2,}|\d+(?:\.\d+){3})(?::\d+)?`;
const PATH = String.raw`[\p{L}\d_.@ /-]*`;

/** A path; a host, a mail address or a place for scp; a number, a date or a version. */
const ADDRESS = new RegExp(
  String.raw`^(?:(?:~|\.{1,2}|\$\{?HOME\}?)?/${PATH}|(?:[\w.+-]+@)?${HOST}(?::~?${PATH})?|[+v-]?\d[\d .:,TZ/-]*)$`,
  'u',
);

/** Whether a value from `.env`, whose name gives no hint, is a setting. Unless it plainly is one, it is a secret. */
export function isSetting(value: string): boolean {
  if (hasRandomRun(value)) return false;
  if (value.includes(',') && value.split(/, ?/).every((item) => ADDRESS.test(item))) return true;
  const [, rest] = /^[a-z][a-z\d+]*:\/\/(?:[\w.-]+@)?[\w.-]*(?::\d+)?([/?].*|)$/.exec(value) ?? [];
  if (rest !== undefined) return isWordy(rest);
  const isName = /^[a-z\d]+([._/:-][a-z\d]+)+$|^[\p{L}\d_.-]+(\/[\p{L}\d_.-]+)+\/?$/u.test(value);
  const isPhrase = /^[\p{L}\d,.'()&:*/-]+( [\p{L}\d,.'()&:*/-]+)+$|^\p{L}+([_-]\p{L}+)*$/u.test(value);
  return ADDRESS.test(value) || ((isName || isPhrase) && isWordy(value));
}

/** What stands for a secret in a template or in code. */
const STAND_IN =
  /^[$<{%(`]|^[x*._-]+$|^(your|my)[_-](\w+[_-])?(key|token|secret|password)([_-]here)?\W*$|^[a-z_][\w.]*[([]|^(process\.env|os\.environ|self|this|args|config|settings|env)\.|^(\w+_)?(api_?key|token|secret|password)[,;)]+$/i;

/** Whether text that has the shape of a credential is prose, code or a placeholder. `before` leads up to it. */
export function onlyLooksSecret(found: string, before: string): boolean {
  // Other programs' binary files have every shape by chance.
  if (found.includes('\ufffd') || !/[\p{L}\d]/u.test(found)) return true;
  if (STAND_IN.test(found) && !hasRandomRun(found) && !(/^\w+[([]/.test(found) && /\d/.test(found))) return true;
  // The name of a variable, as `github.secret` takes, or of a type.
  if (/^[A-Z]+(_[A-Z]+\d?)+$|^(string|str|None|null|undefined)[,;):]*$/.test(found)) return true;
  if (/^sk(-[a-z]{1,15}|-v?\d{1,4}){2,}$/.test(found)) return true;
  const isWords = /^[A-Z]?[a-z]{1,19}([-/][a-z]{1,19}){0,2}[.,;:!?]?$/.test(found);
  return isWords && /\b(the|a|our|my|one|his|her|their) (secret|token): ?["']$/i.test(before);
}
