// SKILL.md: YAML front matter with `name` and `description`, then Markdown.
import { MB } from '../../base/files.ts';
import { isRecord, lineAt, oneLine } from '../../base/text.ts';
import { excessIn, expansionIn } from '../../base/yaml-limits.ts';

export const LARGEST_SKILL = MB;

type SkillText = {
  name: string;
  description: string;
  allowedTools: string[];
  /** The other fields, in the order of their keys. */
  rest: [string, unknown][];
  body: string;
  /** When there is one, the fields are only what could be made out. */
  problem: { line: number; cause: string } | undefined;
};

type Parsed = { fields: object; problem?: SkillText['problem'] };

const FRONT_MATTER = /^(\s*---[ \t]*\n)((?:[^\n]*\n)*?)---[ \t]*(?:\n|$)/;

const textIn = (value: unknown): string => (typeof value === 'string' ? oneLine(value, Infinity) : '');

/** `text` has LF line ends. It never throws: what is wrong is in `problem`. */
export async function parseSkillText(text: string): Promise<SkillText> {
  const [whole = '', opening = '', yaml] = FRONT_MATTER.exec(text) ?? [];
  const absent = /^\s*---/.test(text) ? 'its front matter has no closing "---"' : 'it has no front matter';
  const { fields, problem } =
    yaml === undefined
      ? { fields: {}, problem: { line: 1, cause: absent } }
      : await parseFields(yaml, opening.split('\n').length);
  const { name, description, 'allowed-tools': tools, ...rest } = fields as Record<string, unknown>;
  const lacking = textIn(name) ? (textIn(description) ? undefined : 'description') : 'name';
  return {
    name: textIn(name),
    description: textIn(description),
    allowedTools: toolsIn(tools),
    rest: Object.entries(rest).sort(([a], [b]) => (a < b ? -1 : 1)),
    body: text.slice(whole.length).trim(),
    problem: problem ?? (lacking && { line: 1, cause: `its front matter has no ${lacking}` }),
  };
}

async function parseFields(yaml: string, firstLine: number): Promise<Parsed> {
  const { CST, Lexer, Parser, parseDocument } = (await import('yaml')).default;
  const flawed = (offset: number, cause: string) => ({
    fields: salvage(yaml),
    problem: { line: firstLine - 1 + lineAt(yaml, offset), cause: `its front matter ${cause}` },
  });
  const excess = excessIn(yaml, { CST, Lexer, Parser });
  if (excess) return flawed(excess.offset, excess.cause);
  // Every scalar is text, so that a skill may be called 2048.
  const document = parseDocument(yaml, { schema: 'failsafe', logLevel: 'error', prettyErrors: false });
  const [error] = document.errors;
  const hint = error?.code === 'BLOCK_AS_IMPLICIT_KEY' ? ' (a value with ": " in it needs quotes)' : '';
  if (error) return flawed(error.pos[0], `is not valid YAML${hint}`);
  const expansion = expansionIn(document);
  if (expansion) return flawed(expansion.offset, expansion.cause);
  try {
    const fields: unknown = document.toJS();
    // An alias can make a value hold itself, which could not be fingerprinted.
    JSON.stringify(fields);
    return { fields: isRecord(fields) ? fields : {} };
  } catch {
    return flawed(0, 'is not valid YAML');
  }
}

/** Hosts load many such files all the same, so a change to their tools must still show. */
function salvage(yaml: string): object {
  const pairs = [...yaml.matchAll(/^([\w-]+):(.*(?:\n[ \t-].*)*)/gm)];
  return Object.fromEntries(pairs.map(([, key, value = '']) => [key, value.trim().replace(/^(["'])(.*)\1$/s, '$2')]));
}

/** A list, or text divided by commas or spaces, in which `Bash(git add:*)` is one tool. */
function toolsIn(value: unknown): string[] {
  const text = [value ?? []]
    .flat()
    .map((item) => (typeof item === 'string' ? item : JSON.stringify(item)))
    .join(',');
  const tools = textIn(text).match(/(?:\([^()]*\)|[^\s,[\]])+/g) ?? [];
  return [...new Set(tools.filter((tool) => tool !== '-'))].sort();
}
