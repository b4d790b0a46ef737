// Replays real job histories through the estimator and prints how its limits would have fared.
//
//   tsx bench/tuner.ts FOLDER     (one subfolder per installation, each with OpenClaw's cron/runs/*.jsonl)
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  advise,
  adviseWithMargin,
  type LimitAdvice,
  type RunSample,
  type Scale,
} from '../src/features/budget-audit/estimate.ts';

type Row = { status?: string; runAtMs: number; durationMs?: number; usage?: { output_tokens?: number } };
type Job = { site: string; needs: number[] };
type Rule = (seen: readonly RunSample[], limit: number) => number;
type Outcome = { runs: number; killed: number; medianLimit: number; changes: number; reversals: number };
type Unit = { scale: Scale; start: number; read: (row: Row) => number };

const SECONDS: Unit = { scale: { floor: 30, cap: 7200 }, start: 3600, read: (row) => (row.durationMs ?? 0) / 1000 };
const TOKENS: Unit = { scale: { floor: 1024, cap: 32768 }, start: 32768, read: (row) => row.usage?.output_tokens ?? 0 };
const RUNS_PER_AUDIT = 10;
const UNSCORED_RUNS = 20;
const GOAL = { timesFewerKills: 5, typicalLimit: 550 };
const MARGINS = Array.from({ length: 19 }, (_, i) => (110 + 5 * i) / 100);

function readJobs(folder: string, unit: Unit): Job[] {
  const jobs: Job[] = [];
  for (const site of readdirSync(folder).sort()) {
    const runs = join(folder, site, 'cron', 'runs');
    if (!existsSync(runs)) continue;
    for (const file of readdirSync(runs).sort()) {
      const lines = readFileSync(join(runs, file), 'utf8').split('\n');
      const rows = lines.filter((line) => line.trim() !== '').map((line): Row => JSON.parse(line));
      // An ok run under 100 ms only dispatched the work.
      const worked = rows.filter((row) => row.status === 'ok' && (row.durationMs ?? 0) >= 100);
      const values = worked.sort((a, b) => a.runAtMs - b.runAtMs).map(unit.read);
      const needs = values.filter((value) => value > 0 && value <= unit.start).slice(0, 500);
      if (needs.length >= 30) jobs.push({ site, needs });
    }
  }
  return jobs;
}

/** The rule never learns what a killed run needed, only the limit that killed it. */
function play({ needs }: Job, rule: Rule, start: number): Outcome {
  const seen: RunSample[] = [];
  const limits: number[] = [];
  const moves: number[] = [];
  let limit = start;
  for (const [i, need] of needs.entries()) {
    const next = i > 0 && i % RUNS_PER_AUDIT === 0 ? rule(seen.slice(-200), limit) : limit;
    if (next !== limit) moves.push(Math.sign(next - limit));
    limit = next;
    limits.push(limit);
    seen.push({ value: Math.min(need, limit), cut: need > limit });
  }
  const scored = seen.slice(UNSCORED_RUNS);
  return {
    runs: scored.length,
    killed: scored.filter((run) => run.cut).length,
    medianLimit: percentile(limits.slice(UNSCORED_RUNS), 50),
    changes: moves.length,
    reversals: moves.filter((move, i) => move === -(moves[i - 1] ?? 0)).length,
  };
}

function percentile(values: readonly number[], percent: number): number {
  const rank = ((values.length - 1) * percent) / 100;
  const [low = 0, high = low] = values.toSorted((a, b) => a - b).slice(Math.floor(rank));
  return low + (high - low) * (rank % 1);
}

/** The usual rule: twice the p95 of the last 50 runs when far below the limit, 1.5 times the longest when near it. */
function baseline({ floor, cap }: Scale): Rule {
  return (seen, limit) => {
    if (seen.at(-1)?.cut) return limit;
    const recent = seen.slice(-50).map((run) => run.value);
    const longest = Math.max(...recent);
    if (longest >= 0.9 * limit) return Math.min(cap, Math.ceil(1.5 * longest));
    const p95 = percentile(recent, 95);
    return 3 * p95 < limit ? Math.max(floor, Math.ceil(2 * p95)) : limit;
  };
}

function following(ask: (seen: readonly RunSample[], limit: number) => LimitAdvice): Rule {
  return (seen, limit) => {
    const advice = ask(seen, limit);
    return advice.move === 'keep' ? limit : advice.value;
  };
}

function pool(outcomes: readonly Outcome[]) {
  const total = (pick: (outcome: Outcome) => number): number => outcomes.reduce((sum, one) => sum + pick(one), 0);
  return {
    jobs: outcomes.length,
    runs: total((one) => one.runs),
    killed: total((one) => one.killed),
    typical: Math.round(Math.exp(total((one) => Math.log(one.medianLimit)) / outcomes.length)),
    'changes/job': Number((total((one) => one.changes) / outcomes.length).toFixed(1)),
    'reversals/job': Number((total((one) => one.reversals) / outcomes.length).toFixed(1)),
  };
}

function show(title: string, rows: [string, readonly Outcome[]][]): void {
  console.log(`\n${title}`);
  console.table(Object.fromEntries(rows.map(([name, outcomes]) => [name, pool(outcomes)])));
}

function showSettings(title: string, jobs: readonly Job[], { scale, start }: Unit): void {
  if (jobs.length === 0) return;
  const rules: [string, Rule][] = [['2 x p95', baseline(scale)]];
  for (const caution of ['tight', 'balanced', 'safe'] as const) {
    rules.push([caution, following((seen, limit) => advise(seen, limit, caution, scale))]);
  }
  show(
    title,
    rules.map(([name, rule]) => [name, jobs.map((job) => play(job, rule, start))]),
  );
}

const usual = baseline(SECONDS.scale);
const balanced = following((seen, limit) => advise(seen, limit, 'balanced', SECONDS.scale));
const withMargin = (margin: number): Rule =>
  following((seen, limit) => adviseWithMargin(seen, limit, margin, SECONDS.scale));
const playAll = (jobs: readonly Job[], rule: Rule): Outcome[] => jobs.map((job) => play(job, rule, SECONDS.start));

/** How far inside the nearer of the two goals a result lies; 1 or more meets both. */
function room(ours: readonly Outcome[], theirs: readonly Outcome[]): number {
  const { killed, typical } = pool(ours);
  const allowed = pool(theirs).killed / GOAL.timesFewerKills;
  return Math.min(killed === 0 ? Number.POSITIVE_INFINITY : allowed / killed, GOAL.typicalLimit / typical);
}

function showHeldOut(jobs: readonly Job[], sites: readonly string[]): void {
  const rows = sites.map((site): [string, Outcome[]] => {
    const others = jobs.filter((job) => job.site !== site);
    const theirs = playAll(others, usual);
    const tried = MARGINS.map((margin) => ({ margin, room: room(playAll(others, withMargin(margin)), theirs) }));
    const { margin } = tried.reduce((best, one) => (one.room > best.room ? one : best));
    const own = jobs.filter((job) => job.site === site);
    return [`${site}, margin ${margin}`, playAll(own, withMargin(margin))];
  });
  show('Each site with the margin chosen on the others', [...rows, ['pooled', rows.flatMap(([, own]) => own)]]);
}

/** Kills come in bursts, so the count depends on where the audits fall. This shifts them, forwards and backwards. */
function showReorderings(jobs: readonly Job[]): void {
  const rows = [false, true].flatMap((reversed) =>
    Array.from({ length: RUNS_PER_AUDIT }, (_, dropped) => {
      const moved = jobs.map(({ site, needs }) => ({
        site,
        needs: (reversed ? needs.toReversed() : needs).slice(dropped),
      }));
      const [ours, theirs] = [playAll(moved, balanced), playAll(moved, usual)];
      const { killed, typical } = pool(ours);
      return {
        reversed,
        dropped,
        '2 x p95 killed': pool(theirs).killed,
        killed,
        typical,
        met: room(ours, theirs) >= 1,
      };
    }),
  );
  console.log('\nBalanced, with the first runs of each history dropped');
  console.table(rows);
}

/** Draws jobs with replacement, from a fixed seed, to show how much of the result is the luck of the sample. */
function showBootstrap(jobs: readonly Job[]): void {
  const [ours, theirs] = [playAll(jobs, balanced), playAll(jobs, usual)];
  let state = 1;
  const draw = (): number => {
    state = (state * 48271) % 2147483647;
    return state % jobs.length;
  };
  const samples = Array.from({ length: 2000 }, () => {
    const picks = jobs.map(draw);
    const { killed, typical } = pool(picks.flatMap((i) => ours[i] ?? []));
    const fewer = killed * GOAL.timesFewerKills <= pool(picks.flatMap((i) => theirs[i] ?? [])).killed;
    return { fewer, short: typical <= GOAL.typicalLimit };
  });
  const share = (met: (sample: { fewer: boolean; short: boolean }) => boolean): string =>
    `${Math.round((100 * samples.filter(met).length) / samples.length)}%`;
  console.log(`\nOf ${samples.length} resamples of the jobs, the share in which balanced meets the goal:`);
  console.log(`  kills ${share((one) => one.fewer)}, limit ${share((one) => one.short)}`);
  console.log(`  both ${share((one) => one.fewer && one.short)}`);
}

const folder = process.argv[2];
const jobs = folder !== undefined && existsSync(folder) ? readJobs(folder, SECONDS) : [];
if (folder === undefined || jobs.length === 0) {
  console.error('Usage: tuner.ts FOLDER, where FOLDER/*/cron/runs/ holds at least one job with 30 healthy runs.');
  process.exit(2);
}
const sites = [...new Set(jobs.map((job) => job.site))];

showSettings('Seconds', jobs, SECONDS);
show(
  'By site',
  sites.flatMap((site): [string, Outcome[]][] => {
    const own = jobs.filter((job) => job.site === site);
    return [
      [`${site}, 2 x p95`, playAll(own, usual)],
      [`${site}, balanced`, playAll(own, balanced)],
    ];
  }),
);
show(
  'By margin',
  MARGINS.map((margin) => [margin.toFixed(2), playAll(jobs, withMargin(margin))]),
);
if (sites.length > 1) showHeldOut(jobs, sites);
showSettings('Output tokens', readJobs(folder, TOKENS), TOKENS);
showReorderings(jobs);
showBootstrap(jobs);
