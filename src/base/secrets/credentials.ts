// Credentials that give themselves away: by their form, by the name that they are given to, or by their place in a command.

export const MASK = '[redacted]';

/** A pattern's one group is kept, and the rest of its match is the credential, unless `isReal` says otherwise. */
type Shape = { pattern: RegExp; isReal?: (value: string, lead: string) => boolean };

const KEY_FORMS = [
  /sk-[\w-]{16,}|[sr]k_(?:live|test)_\w{16,}|whsec_\w{24,}|(?:gsk_|xai-|pplx-|hf_|npm_|r8_|ntn_|shp(?:at|ss)_)[A-Za-z\d]{30,}/,
  /gh[pousr]_\w{20,}|github_pat_\w{20,}|gl(?:pat|rt|dt)-[\w.-]{20,}|pypi-AgE[\w-]{30,}|dckr_pat_[\w-]{20,}|do[por]_v1_\w{40,}/,
  /xox[a-z]-[\w-]{10,}|xapp-\d-[\w-]{10,}|A[KS]IA[A-Z\d]{16}|AIza[\w-]{30,}|ya29\.[\w.-]{30,}|SG\.[\w-]{16,}\.[\w-]{16,}/,
  /tskey-\w+-[\w-]{16,}|hv[sb]\.[\w-]{24,}|AGE-SECRET-KEY-1\w{50,}|\d{8,10}:AA[\w-]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}/,
];

const BARE = String.raw`(?:[^\s'"\\\x60]|\\[^'"nrt\n])+(?<![;,)])`;

/** A value in a command, up to its closing quote if it has one. That may have opened before its name: `'-pa b'`. */
const VALUE = `(?:${[
  String.raw`(?<='|(?<!-\w*c)\s'(?:-\w|[\w.-]{1,60}=))(?:'\\''|[^'\n])+(?=')`,
  String.raw`(?<=[^\\]"|(?<!-\w*c)\s"[\w.-]{1,60}=)(?:[^"\\\n]|\\.)+(?=")`,
  BARE,
].join('|')})`;

/** `lead` and any opening quote are kept. */
const after = (lead: string, flags = 'g'): RegExp => new RegExp(String.raw`(${lead}(?:\\?["'])?)${VALUE}`, flags);

/** It stands in for a credential, or says where one is. */
const REFERENCE =
  /^(?:\$[({]|\$[A-Z_][A-Z\d_]*\b|\$(?:\d|[a-z_]+)$|[<=`\\]|\{\{|(?:~|\.\.?)\/|\/(?:etc|home|root|run|var|srv|opt|usr|tmp|mnt|dev|Users)\/)/;

const SETTING = /^(?:\d{1,3}|\*+|true|false|yes|no|on|off|none|null)$/i;

/** Within single quotes the shell expands nothing, so there only a whole name is a reference, for a shell further in. */
function isValue(value: string, lead = ''): boolean {
  const isLiteral =
    lead.endsWith("'") && /^[$<=\\]/.test(value) && !/^\$(?:[({]|[A-Z_][A-Z\d_]*$|[a-z_]+$|\d$)|^<.*>$/.test(value);
  return isLiteral || (!REFERENCE.test(value) && !SETTING.test(value));
}

/** For a name that often holds a setting too, as in `SORT_KEY=name` or `S3_KEY=reports/today.csv`. */
const isUnlikeWords = (value: string): boolean =>
  isValue(value) && value.length >= 8 && !/^[A-Za-z]?[a-z]{0,14}(?:[-_./:][a-z]{1,14}\d?)*$/.test(value);

const STRONG_NAME =
  'pass(?:word|wd|phrase)|secret|token|credentials?|(?:api|access|secret|private|auth|license|master|encryption)[_-]?key';

/** A name that ends in one of these says something about a credential. */
const SETTINGS = 'ID|NAME|FILE|DIR|PATH|SOCK|URL|CMD|COMMAND|TYPE|PREFIX|USER|STORE|POLICY';

/** A password may start with a dash. After a space it is the next option if it looks like one, and alone it means "ask". */
const NO_OPTION = String.raw`(?!-(?:\s|$)|(?<= )(?:--[a-z]|-[a-zA-Z]{1,3}(?:\s|$)))`;

const byForm = (): Shape[] => [
  { pattern: new RegExp(String.raw`()\b(?:${KEY_FORMS.map(({ source }) => source).join('|')})`, 'g') },
  { pattern: /()-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(?:-----END [A-Z ]*PRIVATE KEY-----)?/g },
  // "Bearer certificates" is prose.
  {
    pattern: /(\bBearer +)[\w.~+/=-]{12,}/gi,
    isReal: (value) => !/^[A-Za-z][a-z]{1,17}(?:[-/][a-z]{1,15})?\.?$/.test(value),
  },
  {
    pattern:
      /(\bAuthorization: *(?:Basic|Bearer|token|Bot|ApiKey) +|\b(?:X-[\w-]{0,30}(?:key|token|secret)|PRIVATE-TOKEN): *)[\w.~+/=-]{8,}/gi,
  },
  // A password may have an @ or a / in it, but a port is followed by a path.
  { pattern: /(:\/\/[^\s/:@]{0,100}:)(?:[^\s/'"]{1,200}(?=@)|(?![\d$]\w*\/|\$\{)[^\s@'"?#]{1,200}(?=@))/g },
  { pattern: /(https?:\/\/)[\w-]{20,200}(?=@)/g },
  { pattern: /([?&](?:key|sig|auth|code)=)(?=[\w%-]*\d)[\w%-]{16,}/g },
  { pattern: /("auth": ?")[A-Za-z\d+/]{12,}={0,2}(?=")/g },
  { pattern: /(hooks\.slack\.com\/\w+\/|discord(?:app)?\.com\/api\/webhooks\/|\/bot(?=\d+:)|hc-ping\.com\/)[\w/:-]+/g },
];

const byName = (): Shape[] => [
  {
    // NAME=value and --name=value, but not in a URL's query, where a value ends at the next &.
    pattern: after(
      String.raw`(?:${STRONG_NAME}|(?:[a-z\d_.]_|--|-\w{1,20}-)(?:pass|pwd|pw)(?=\d?=\D))_?\d?=(?<!(?:\?|[^&]&)[\w.-]{1,60}=)`,
      'gi',
    ),
    isReal: isValue,
  },
  {
    pattern: after(
      String.raw`(?:PASS(?:WORD|WD|PHRASE)_[A-Z\d_]{1,30}|(?<![\w?&-])(?:pass|pw|PW))=(?<!_(?:${SETTINGS})=)`,
    ),
    isReal: isValue,
  },
  {
    pattern: after(String.raw`\b[a-z]{2,20}_key=(?<![?&]\w+=)`),
    isReal: (value) => isUnlikeWords(value) && /^(?=.*\d)(?=.*[A-Z])[\w-]{16,}$/.test(value),
  },
  { pattern: after(String.raw`(?:(?<!BY|COM|SUR|OVER|UNDER|TRES)PASS|_PWD?)_?\d?=`), isReal: isValue },
  {
    pattern: after(
      String.raw`(?:\b|_)(?:(?:DB|SSH|APP|GPG)?KEY|TOKEN|SECRET|PASS(?:WORD)?|AUTH|PAT|DSN|WEBHOOK)(?:_[A-Z\d_]{1,30})?=(?<!_(?:${SETTINGS})=)`,
    ),
    isReal: isUnlikeWords,
  },
  {
    pattern:
      /((?:api[_-]?key|token|secret|password|passwd)(?:=["']?|["']?: ?["']|(?<=api[_-]?key): ))(?!\[redacted\])[^\s"'&$]{6,}/gi,
    isReal: isValue,
  },
  {
    pattern: after(String.raw`--(?!no-|ask-)(?:[\w-]{0,30}(?:${STRONG_NAME})|pass) +(?![|&>])${NO_OPTION}`, 'gi'),
    isReal: isValue,
  },
];

const byUser = (): Shape[] => [
  {
    // To these programs, `-u a:b` is a user and a group, or a host and a path.
    pattern: after(
      String.raw`(?:^|\s)(?:-[uU]|--(?:proxy-)?user)(?<!\b(?:docker|podman|rsync|setpriv)\s(?:(?!curl)[^\n;|&]){0,200})[ =]+["']?(?!\d+:\d+\b)[\w.@-]{1,100}:`,
    ),
    isReal: (value) => !/^[$/]/.test(value),
  },
];

const ARGUMENTS = String.raw`(?: +(?:'[^'\n]{0,500}'|"[^"\n]{0,500}"|\\[^]|[^\s'"\\;&|]){1,300}){0,40}? +['"]?`;

/** A short flag means a password only to some programs: `mkdir -p x` and `ssh -p 22` hold none. */
const PROGRAM_FLAGS: [programs: string, flag: string][] = [
  // With a space after -p, these ask for the password, and the next word is something else.
  [
    String.raw`mysql\w*|mariadb[\w-]*|mariabackup|xtrabackup|7z[arz]?|rar|unrar`,
    String.raw`${ARGUMENTS}-p(?!(?:rint0?|rintf|rune|erm|ath)\b|\d+:\d)`,
  ],
  ['sshpass', String.raw`(?: +-v| +-P ?\S{1,40}){0,2} +['"]?-p *`],
  [String.raw`mongo\w*|mydumper|myloader|cqlsh|(?:docker|podman|skopeo|registry|az|oc|cf) login`, `${ARGUMENTS}-p *`],
  ['redis-cli|valkey-cli', `${ARGUMENTS}-a +`],
  ['ldap(?:search|add|modify|delete|passwd|whoami)', `${ARGUMENTS}-w *`],
  ['zip|unzip|ipmitool|sqlcmd|bcp|mosquitto_[ps]ub', `${ARGUMENTS}-P *`],
  ['openssl', `${ARGUMENTS}(?:-k +|pass:)`],
  ['curl', String.raw`${ARGUMENTS}-[a-zA-Z]{0,5}u *['"]?[\w.@-]{1,100}:`],
  ['lftp', String.raw`${ARGUMENTS}-u *['"]?[\w.@-]{1,100},`],
  ['smbclient|rpcclient', String.raw`${ARGUMENTS}(?:-U *|--user=)['"]?[\w.@\\/-]{1,100}\\?%`],
  ['sqlplus|expdp|impdp', String.raw`(?: +-\w+)* +['"]?\w{1,100}/`],
];

/** Not as a folder, such as /var/lib/mysql, nor as a user's name. */
const asProgram = (names: string): string =>
  String.raw`\b(?:${names})(?= )(?<=(?:^|[\s'"(;&|\x60]|bin/|\./)(?<!-u )(?:${names}))`;

const byProgram = (): Shape[] => [
  ...PROGRAM_FLAGS.map(([programs, flag]) => ({
    pattern: after(`${asProgram(programs)}${flag}${NO_OPTION}`),
    isReal: isValue,
  })),
  {
    pattern: new RegExp(
      String.raw`(\becho +(?:-n +)?["']?)(?=[^\n|]{1,200}\|[^\n;|&]{0,200}(?:--password-stdin|--passphrase-fd[ =]0|sudo -S)\b)${VALUE}`,
      'g',
    ),
    isReal: isValue,
  },
];

/** Every start of a job would pay to compile these, so each group is built only for a text that has a sign of it. */
const GROUPS: { sign: RegExp; build: () => Shape[]; shapes?: Shape[] }[] = [
  { sign: /\S{12}|:|-----/, build: byForm },
  { sign: /pass|pw|secret|token|credential|key|auth|pat[_=]|dsn|webhook/i, build: byName },
  { sign: /-u/i, build: byUser },
  { sign: new RegExp(`${PROGRAM_FLAGS.map(([programs]) => programs).join('|')}|--pass|sudo -S`), build: byProgram },
];

function shapesFor(text: string): Shape[] {
  return GROUPS.filter(({ sign }) => sign.test(text)).flatMap((group) => {
    group.shapes ??= group.build();
    return group.shapes;
  });
}

/** The text with `replace` applied to each credential in it. */
function rewrite(text: string, replace: (credential: string) => string): string {
  return shapesFor(text).reduce(
    (rest, { pattern, isReal }) =>
      rest.replace(pattern, (all: string, kept: string) => {
        const value = all.slice(kept.length);
        return isReal?.(value, kept) === false ? all : kept + replace(value);
      }),
    text,
  );
}

export const maskCredentials = (text: string): string => rewrite(text, () => MASK);

export function credentialsIn(text: string): string[] {
  const found = new Set<string>();
  rewrite(text, (credential) => {
    found.add(credential);
    return credential;
  });
  return [...found];
}
