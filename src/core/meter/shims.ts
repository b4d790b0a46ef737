// A script may give an agent other settings than its job has. A shim on the PATH routes it as it is really started.
import fs from 'node:fs';
import path from 'node:path';
import { AGENTS } from '../../adapters/agents/agents.ts';
import { allows, ifPresent, replaceFile } from '../../base/files.ts';
import { ownProgram } from '../../base/own-program.ts';
import { findProgram } from '../../base/processes/program.ts';
import type { Env } from '../../base/secrets/env-file.ts';
import { shellWord } from '../../base/text.ts';
import { type Home, statePath } from '../../config/workspace.ts';

/** It ends in `exec`, so that the agent has the pid, the signals and the streams that it would have had. */
function shimText(program: string, folder: string): string {
  const internal = ownProgram('shim').map(shellWord).join(' ');
  return `#!/bin/sh
# Written by loopkeeper, to send the calls of ${program} through the meter of the job that starts it.
_shim=:${shellWord(folder)}: _path=:$PATH:
while [ "\${_path#*"$_shim"}" != "$_path" ]; do _path=\${_path%%"$_shim"*}:\${_path#*"$_shim"}; done
_path=\${_path#:}
PATH=\${_path%:}
eval "$(NODE_OPTIONS= ${internal} ${program} "$@" </dev/null)"
exec ${program} "$@"
`;
}

/** Gives a folder with a shim for each agent that is on the PATH. An agent that is not there must not seem to be. */
export function shimFolders(workspace: Home, env: Env, cwd: string): string[] {
  const installed = AGENTS.filter(({ program }) => findProgram(program, env.PATH, cwd));
  return installed.flatMap(({ program }) => {
    const folder = statePath(workspace, 'agents', 'bin', program);
    const file = path.join(folder, program);
    if (folder.includes(':')) return [];
    try {
      const text = shimText(program, folder);
      if (ifPresent(() => fs.readFileSync(file, 'utf8')) !== text) {
        fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
        replaceFile(file, text, { mode: 0o700 });
      }
      return allows(file, fs.constants.X_OK) ? folder : [];
    } catch {
      // The job's environment still routes it, as far as that can.
      return [];
    }
  });
}
