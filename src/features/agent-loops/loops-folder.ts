import fs from 'node:fs';
import path from 'node:path';
import { ifPossible, namesIn } from '../../base/files.ts';
import { agentJob } from '../../config/features.ts';
import type { Workspace } from '../../config/workspace.ts';
import type { LoopFile } from './loop-file.ts';

export const loopsFolder = (home: string): string => path.join(home, 'loops');
export const loopFile = (home: string, name: string): string => path.join(loopsFolder(home), `${name}.md`);

/** Editors leave files such as `.#triage.md` beside the real one. */
export function loopNames(home: string): string[] {
  if (!fs.statSync(loopsFolder(home), { throwIfNoEntry: false })?.isDirectory()) return [];
  return namesIn(loopsFolder(home))
    .flatMap((file) => /^(?!README\.|[.#_])(.+)\.md$/.exec(file)?.[1] ?? [])
    .sort();
}

/** The folder and each thing in it, since a loop may be a link to a file that is kept elsewhere. */
export function loopPaths({ home }: Workspace): string[] {
  const folder = loopsFolder(home);
  return [folder, ...namesIn(folder).map((name) => path.join(folder, name))];
}

/** With a `problem`, the rest is what the file last said when it had none, so that it stays scheduled and watched. */
export type AgentLoop = LoopFile & { problem?: string };

declare module '../../config/features.ts' {
  interface AgentJob {
    loop?: AgentLoop;
  }
}

export const agentLoop = (workspace: Workspace, name: string): AgentLoop | undefined => agentJob(workspace, name)?.loop;

/** The names of the files that were taken as loops. */
export const loadedLoops = ({ agents }: Workspace): string[] =>
  Object.keys(agents).filter((name) => agents[name]?.loop);

/** A folder that cannot be listed may still hold some. */
export const mayHaveLoops = (home: string): boolean => ifPossible(() => loopNames(home))?.length !== 0;
