// A folder of skills as a source.
import fs from 'node:fs';
import path from 'node:path';
import { codeOf, messageOf, Problem } from '../../base/errors.ts';
import { isText, LARGEST_TEXT, readText } from '../../base/files.ts';
import { sha256 } from '../../base/text.ts';
import { LARGEST_SKILL, parseSkillText } from './front-matter.ts';
import { type Listing, SKILL_FILE, type Skill } from './skill.ts';
import { filesOf, findSkillFolders } from './tree.ts';

export async function readSkillFolders(root: string, source: string): Promise<Listing> {
  const { folders, deadLinks } = findSkillFolders(root);
  const skills: Skill[] = [];
  for (const folder of folders) skills.push({ ...(await readSkill(folder)), source, id: path.relative(root, folder) });
  const warnings = deadLinks.map((link) => ({
    name: path.basename(link),
    source,
    message: `${link} is a link that leads nowhere.`,
  }));
  return { skills, warnings };
}

async function readSkill(folder: string): Promise<Omit<Skill, 'source' | 'id'>> {
  const file = path.join(folder, SKILL_FILE);
  const folderName = path.basename(folder);
  const files = Object.fromEntries(filesOf(folder).map((name) => [name, fingerprint(path.join(folder, name))]));
  let text: string;
  try {
    text = readText(file, LARGEST_SKILL) ?? '';
  } catch (error) {
    const problem = error instanceof Problem ? messageOf(error) : `${file} cannot be read (${codeOf(error)}).`;
    return { name: folderName, aliases: [], description: '', problem, contents: { folder, allowedTools: [], files } };
  }

  const { name: stated, description, allowedTools, rest, body, problem } = await parseSkillText(text);
  const name = problem ? folderName : stated;
  return {
    name,
    aliases: [folderName, stated].filter((alias) => alias && alias !== name),
    description,
    problem: problem && `${file}:${problem.line}: ${problem.cause}, so it goes by its folder's name.`,
    contents: { folder, allowedTools, files: { ...files, [SKILL_FILE]: digest(JSON.stringify([rest, body])) } },
  };
}

const digest = (data: string | Buffer): string => sha256(data).slice(0, 16);

/** Text has the same fingerprint whatever its line ends. */
function fingerprint(file: string): string {
  try {
    const { size, mtimeMs } = fs.statSync(file);
    if (size > LARGEST_TEXT) return digest(`${size} ${mtimeMs}`);
    const bytes = fs.readFileSync(file);
    return digest(isText(bytes) ? bytes.toString().replace(/\r\n?/g, '\n').replace(/\n$/, '') : bytes);
  } catch (error) {
    return `unreadable (${codeOf(error)})`;
  }
}
