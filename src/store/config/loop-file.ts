// loops/<name>.md: front matter, then the prompt.
import { usageError } from '../errors.ts';
import { type FrontMatter, frontMatterSchema } from './keys/agent.ts';
import { checkSettings, listMistakes } from './parse.ts';
import { shapeOf } from './shape.ts';

const SHAPE = shapeOf(frontMatterSchema);

const PARTS = /^(\s*)---[ \t]*(\n(?:[^\n]*\n)*?)(?:---|\.\.\.)[ \t]*(?:\n|$)([\s\S]*)$/;

export type LoopFile = { settings: FrontMatter; prompt: string };

/** Every mistake is reported as `file:line: cause`. */
export function parseLoopFile(source: string, file: string): LoopFile {
  const [, lead = '', yaml, body = ''] = PARTS.exec(source) ?? [];
  if (yaml === undefined) {
    const cause = /^\s*---/.test(source)
      ? 'its front matter has no closing "---" line'
      : 'a loop starts with front matter between two "---" lines. "loopkeeper loops new NAME" writes an example';
    throw usageError(`${file}:1: ${cause}.`);
  }
  const settings = checkSettings(lead + yaml, file, { schema: frontMatterSchema, shape: SHAPE }, ({ goal, issue }) =>
    goal || issue ? [] : [{ path: [], message: 'goal is missing. Say in a sentence what a run should achieve.' }],
  );
  if (Array.isArray(settings)) throw usageError(listMistakes(settings));
  if (body.trim() === '')
    throw usageError(`${file}:${source.trimEnd().split('\n').length}: no prompt follows this line.`);
  return { settings, prompt: body.trim() };
}
