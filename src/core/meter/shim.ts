// What a shim has its shell do before it starts an agent.
import fs from 'node:fs';
import path from 'node:path';
import { AGENTS } from '../../adapters/agents/agents.ts';
import { findProgram } from '../../base/processes/program.ts';
import type { Env } from '../../base/secrets/env-file.ts';
import { shellWord } from '../../base/text.ts';
import { marked, markIn, unmarked } from '../../config/meter-env.ts';
import { noteLaunches } from '../money/launches.ts';
import { routesPath } from '../runs/run-files.ts';
import { routeToMeter } from './routing.ts';

const ASKS_ABOUT_ITSELF = /^(?:-[hvV]|--help|--version|help)$/;

function assignments(before: Env, after: Env): string[] {
  return Object.keys({ ...before, ...after }).flatMap((name) => {
    const value = after[name];
    if (value === before[name]) return [];
    return value === undefined ? `unset ${name}` : `export ${name}=${shellWord(value)}`;
  });
}

export async function shimCommands(program: string, args: string[], given: Env, cwd: string): Promise<string[]> {
  const [mark, agent] = [markIn(given), AGENTS.find((each) => each.program === program)];
  if (!mark || !agent) return [];
  // A script may have looked the agent up, and then changed its PATH.
  const original = findProgram(program, given.PATH, cwd) ? undefined : findProgram(program, mark.was.PATH, cwd);
  const PATH = original ? `${given.PATH}:${path.dirname(original)}` : given.PATH;
  const env = { ...unmarked(given, mark), PATH };
  const [first = ''] = args;
  // A login or a change of settings has to reach the agent's real folder, and not our copy of it.
  if (agent.housekeeping.includes(first) || ASKS_ABOUT_ITSELF.test(first)) return assignments(given, env);

  const routed = await routeToMeter(mark, { env, folders: [cwd], args }, [agent]);
  const routing = routed.agents.get(agent) ?? {};
  const lines = routed.routes.map((each) => `${JSON.stringify(each)}\n`);
  fs.appendFileSync(routesPath(mark, mark), lines.join(''), { mode: 0o600 });
  const reports = args.some((word) => /(?:^|[-=])json$/.test(word)) || undefined;
  noteLaunches(mark, mark.run, [{ name: agent.name, ...routing, started: true, reports }]);
  // The shell still has the bytes of an argument that is not UTF-8.
  const asWord = (word: string): string => (args.includes(word) ? `"\${${args.indexOf(word) + 1}}"` : shellWord(word));
  const { home, job, run, base, shims } = mark;
  return [
    ...assignments(given, { ...marked(env, routed.env, { home, job, run, base, shims }), PATH }),
    ...(routing.args ? [`set -- ${routing.args.map(asWord).join(' ')}`] : []),
  ];
}
