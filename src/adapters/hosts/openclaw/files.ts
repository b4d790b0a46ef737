import fs from 'node:fs';
import path from 'node:path';
import { fault, messageOf, usageError } from '../../../base/errors.ts';
import { LARGEST_TEXT, namesIn, readBytes, readText } from '../../../base/files.ts';
import { isRecord, jsonLines, lineOfJsonError, oneLine, tryJson } from '../../../base/text.ts';
import type { Host } from '../host.ts';
import { jobRowsIn, runsIn } from './jobs.ts';
import { OPENCLAW } from './kind.ts';

const cronFolder = (dir: string): string => (fs.existsSync(path.join(dir, 'jobs.json')) ? dir : path.join(dir, 'cron'));

export function readJobsFile(dir: string): unknown[] {
  const jobsFile = path.join(cronFolder(dir), 'jobs.json');
  const text = readText(jobsFile);
  if (text === undefined) {
    throw usageError(
      fs.existsSync(`${jobsFile}.migrated`) || fs.existsSync(path.join(dir, 'openclaw.json'))
        ? `${jobsFile} is not there. Newer OpenClaw keeps its jobs in SQLite: set "hosts: { openclaw: { command: openclaw } }" to read them through its CLI.`
        : `${jobsFile} is not there. Name OpenClaw's state folder, which is usually ~/.openclaw.`,
    );
  }
  let data: unknown;
  try {
    data = text.trim() ? JSON.parse(text) : { jobs: [] };
  } catch (error) {
    const line = lineOfJsonError(text, error);
    throw fault(`${jobsFile}${line ? `:${line}` : ''}: ${oneLine(messageOf(error), 200)}`);
  }
  if (!isRecord(data) || !Array.isArray(data.jobs)) throw fault(`${jobsFile}:1: there is no "jobs" list in it.`);
  return data.jobs;
}

/** The last releases that use files keep what changes at each run in a file of its own. */
function withStates(cron: string, jobs: unknown[]): unknown[] {
  const file = tryJson(readText(path.join(cron, 'jobs-state.json')) ?? '');
  const states = new Map(Object.entries(isRecord(file) && isRecord(file.jobs) ? file.jobs : {}));
  return jobs.map((job) => {
    const kept = isRecord(job) && states.get(String(job.id));
    return isRecord(job) && isRecord(kept) ? { ...job, state: kept.state, updatedAtMs: kept.updatedAtMs } : job;
  });
}

/** OpenClaw as its older releases keep it on disk: `cron/jobs.json` and `cron/runs/<id>.jsonl`. Only ever read. */
export function openClawFiles(dir: string, warn: (message: string) => void): Host {
  const cron = cronFolder(dir);
  const jobsFile = path.join(cron, 'jobs.json');
  const leftOut: Host['leftOut'] = { skips: [], jobs: [] };

  return {
    name: OPENCLAW,
    leftOut,
    async jobs() {
      const rows = withStates(cron, readJobsFile(dir)).map((value, i) => ({
        where: `${jobsFile}: job ${i + 1}`,
        value,
      }));
      return jobRowsIn(rows, leftOut, warn);
    },
    async runs(since) {
      const folder = path.join(cron, 'runs');
      const files = namesIn(folder)
        .filter((name) => name.endsWith('.jsonl'))
        .map((name) => path.join(folder, name))
        .filter((file) => fs.statSync(file).mtimeMs >= since);
      return files.flatMap((file) => {
        const text = new TextDecoder().decode(readBytes(file, LARGEST_TEXT));
        const rows = jsonLines(text).map(({ line, value }) => ({ where: `${file}:${line}`, value }));
        return runsIn(rows, leftOut, warn);
      });
    },
  };
}
