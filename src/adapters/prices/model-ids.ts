// One model has many ids: anthropic/claude-haiku-4.5, us.anthropic.claude-haiku-4-5-20251001-v1:0, claude-haiku-4-5@20251001.

/** The id as its maker spells it, but for any date. */
export function makersId(model: string): string {
  const id = model
    .toLowerCase()
    .replace(/^.*\//, '')
    .replace(/^(?:[a-z-]+\.)?(?:anthropic|openai)\./, '')
    .replace(/-v\d+:\d+$|\[\w+\]$|:(?:online|nitro|floor|beta|thinking)$/, '')
    .replace('@', '-');
  return id.startsWith('claude') ? id.replace(/(?<=\d)\.(?=\d)/, '-') : id;
}

/** What all of a model's ids have in common. */
export const plainId = (model: string): string => makersId(model).replace(/-(?:\d{8}|\d{4}-\d\d-\d\d|latest)$/, '');

const CLOSED_FAMILIES = [
  { maker: 'anthropic', family: /^claude-/ },
  { maker: 'openai', family: /^(?:gpt-\d|codex)/ },
  { maker: 'openai', family: /^o\d(?:-|$)/ },
  { maker: 'google', family: /^gemini-/ },
  { maker: 'x-ai', family: /^grok-/ },
];

/** These models run nowhere for free, so a local address that serves one is a gateway. */
export const closedFamilyOf = (model: string): (typeof CLOSED_FAMILIES)[number] | undefined =>
  CLOSED_FAMILIES.find(({ family }) => family.test(makersId(model)));

const PRIVATE_ADDRESS =
  /^(?:(?:127|10|0)\.|192\.168\.|172\.(?:1[6-9]|2\d|3[01])\.|100\.(?:6[4-9]|[7-9]\d|1[01]\d|12[0-7])\.)[\d.]+$|^\[(?:::1\]|f[cd])/;
const PRIVATE_NAME = /^[^.:]+$|\.(?:local|localhost|lan|internal|home\.arpa|ts\.net)$/;

/** On this machine or its own network. */
export function isLocalServer(url: string): boolean {
  const { hostname } = new URL(url);
  return PRIVATE_ADDRESS.test(hostname) || PRIVATE_NAME.test(hostname);
}
