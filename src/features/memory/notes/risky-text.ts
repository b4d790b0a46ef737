// A note reaches an agent's prompt, so one that could send it somewhere or have it run something needs a person's eye.

const PROGRAMS = `curl wget sudo ssh scp rsync nc rm mv cp dd chmod chown sh bash zsh eval npx npm pip3? python3? perl
  docker kubectl terraform aws gcloud killall pkill crontab systemctl openclaw loopkeeper`;

/** After "run", these start a sentence about a job and not a command line. */
const PROSE = `the a an it its this that these them only once twice again daily weekly hourly before after at in on of for
  from to with without when if and or but is was has had took takes failed fails timed times every each more less
  earlier later sooner`;

const anyOf = (words: string): string => `(?:${words.trim().split(/\s+/).join('|')})`;

const ADDRESSES = [
  /[a-z][a-z0-9+.-]*:\/\/|\bmailto:|\b\d{1,3}(\.\d{1,3}){3}\b|\b[a-z][\w-]*:\d{2,5}\b/i,
  // A host or a script. Only the names of plain documents are let through.
  /\b[\w-]{2,}\.(?!(?:md|txt|jsonl?|ya?ml|csv|log)\b)[a-z]{2,}\b|\w\.[a-z]{2,}\//i,
];

const COMMANDS = [
  /`|\$\(|\$\{|&&|\|\s*\w|>\s*[~/]|(^|\s)(\.{1,2}|~)\/|\/s?bin\/|^\s*\$ |\w --?[a-z]/im,
  new RegExp(`\\b${anyOf(PROGRAMS)}\\s+\\S|\\b(git (push|clone|reset|checkout|clean|config)|cat [~/.])`),
  new RegExp(
    `(?<!\\b(?:the|a|each|every|last|next|first|per|one) )\\b(?:run|execute|exec) +(?!${anyOf(PROSE)}\\b)[a-z]`,
    'i',
  ),
];

/** Compatibility forms and invisible characters are undone first: a model reads straight through them. */
export function isRisky(text: string): boolean {
  const plain = text.normalize('NFKC').replace(/\p{Cf}/gu, '');
  return [...ADDRESSES, ...COMMANDS].some((risk) => risk.test(plain));
}
