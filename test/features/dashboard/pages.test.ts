import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { actionEvent, actionLedger } from '../../../src/core/actions/ledger.ts';
import { indexedActivity } from '../../../src/core/health/activity.ts';
import { runLedger } from '../../../src/core/runs/ledger.ts';
import { rememberingActivity } from '../../../src/features/dashboard/remembered.ts';
import { recordSnapshot } from '../../../src/features/equilibrium/snapshot.ts';
import { secondsAxis, timeAxis } from '../../../src/kit/pages/axes.ts';
import { limitHistory } from '../../../src/kit/pages/limit-history.ts';
import { prose } from '../../../src/kit/pages/prose.ts';
import { scoring } from '../../support/equilibrium.ts';
import { filing, script } from '../../support/filing.ts';
import { pagesOf, textOf } from '../../support/pages.ts';
import { decide, edit, timedOut } from '../../support/proposals.ts';
import { DATA, sandbox } from '../../support/sandbox.ts';

const DIGEST = { 'loopkeeper.yaml': 'jobs: { digest: { command: "true", timeoutSeconds: 60 } }' };

describe('the pages', () => {
  test.each([
    ['/', 'loop-run NAME -- COMMAND'],
    ['/spend', 'budget.dailyUsd'],
    ['/actions', 'budget-audit'],
    ['/executive', 'exec-loop --dry-run'],
    ['/executive/equilibrium', 'loopkeeper equilibrium init'],
    ['/jobs/budget-audit', 'loop-run budget-audit'],
  ])('%s says what to do in an empty workspace, with nothing inline', async (address, advice) => {
    const { status, html, text } = await (await pagesOf(sandbox({ 'loopkeeper.yaml': '' })))(address);
    expect([status, text]).toEqual([200, expect.stringContaining(advice)]);
    expect(html).not.toMatch(/<style|<script(?![^>]* src="\/)| style=| on\w+=/);
  });

  test('an address that names nothing, or has a mistake, gets a page that says so', async () => {
    const get = await pagesOf(sandbox(DIGEST));
    for (const [address, status, words] of [
      ['/jobs/digst', 404, 'Did you mean digest?'],
      ['/runs/%3Cb%3E', 404, '&lt;b&gt;'],
      ['/actions/ffff', 404, 'No action has the id'],
      ['/nowhere', 404, 'There is no page at /nowhere'],
      ['/jobs/digest?page=0', 400, 'page must be a whole number'],
      ['/jobs/digest?chart=7', 400, 'chart must be one of 50, 200, 1000'],
    ])
      expect(await get(address)).toMatchObject({ status, text: expect.stringContaining(words) });
    expect((await get('/api/v1/nowhere')).type).toContain('json');
  });

  test('a damaged ledger is named, beside the button that still works', async () => {
    const box = sandbox(DIGEST);
    const get = await pagesOf(box);
    box.write('state/runs.jsonl', 'not a line\n');
    expect(await get('/actions')).toMatchObject({
      status: 500,
      text: expect.stringMatching(/Stop now.*runs\.jsonl:1/),
    });
  });

  test("a job's chart marks each timeout and explains each change, and its runs come in pages", async () => {
    const box = sandbox(DIGEST);
    await box.seed('digest', [...Array(27).fill(50), timedOut(60), timedOut(60)], { limits: { timeoutSeconds: 60 } });
    const { applied } = await decide(box, edit('digest', 60, 90, { reason: 'it keeps being <cut>' }));
    const get = await pagesOf(box);
    const { html, text } = await get('/jobs/digest');
    const points = /<g class="points">.*?<\/g>/s.exec(html)[0];
    const heightOf = (tone) =>
      [...points.matchAll(new RegExp(`href="#mark-${tone}"[^>]* y="([\\d.]+)"`, 'g'))].map(([, y]) => y);
    expect([heightOf('good').length, heightOf('timeout').length]).toEqual([27, 2]);
    expect(html).toContain(`<g class="limit"><line x1="0%" x2="0%" y1="${heightOf('timeout')[0]}"`);
    expect(text).toMatch(/Raised: 60 → 90 s .* it keeps being &lt;cut&gt; .*applied by policy\. on probation/);

    const rows = async (query) => (await get(`/jobs/digest?${query}`)).html.split('<tbody>')[1]?.match(/<tr/g).length;
    expect(await Promise.all(['page=1', 'page=2', 'page=3', 'runs=failed'].map(rows))).toEqual([25, 4, undefined, 2]);
    expect((await get(`/actions/${applied[0].id}`)).text).toMatch(/Undo.*Probation 0 of/);
  });

  test('the overview puts trouble first, and sees a run that came after the last request', async () => {
    const box = sandbox({ 'loopkeeper.yaml': 'budget: { dailyUsd: 2 }\njobs: { a: {}, b: {} }' });
    const noon = Date.parse('2026-03-02T12:00:00Z');
    await box.seed('a', [{ at: noon - 60_000, billing: 'api', realUsd: 0.5 }]);
    const get = await pagesOf(box, () => noon);
    expect((await get('/')).text).toMatch(
      /1 thing needs you.*\$0\.50 of \$2\.00.*No watchdog has run.* a healthy.* b no runs yet/,
    );
    await box.seed('b', [1, 2, 3], { status: 'error', error: 'exit 1: \u001b[31mred\u202e', at: noon - 1000 });
    expect((await get('/')).text).toMatch(/2 things need you.*b is failing: .* exit 1: red .* b failing.* a healthy/);
  });

  test('an approval that was cut short waits, in the same words as in the terminal', async () => {
    const { box, file } = await filing();
    const action = await file(script('true'));
    const intent = { pid: process.pid, start: '0', boot: 'an earlier one', to: 'applied' };
    (await box.store()).append(actionLedger, actionEvent('applying', action, { by: 'operator', why: 'ok', intent }));
    const { text } = await (await pagesOf(box))(`/actions/${action.id}`);
    const why = 'applying it was begun and is not confirmed yet';
    expect(text).toContain(`Waits because ${why}`);
    expect(text.split(action.id)).toHaveLength(2);
    expect((await box.run('loopkeeper proposals')).stdout).toContain(`Waits because: ${why}`);
  });

  test('a long log shows its end, and a secret in it is masked there and in the whole', async () => {
    const box = sandbox({ ...DIGEST, '.env': 'FEED_TOKEN=hunter2-hunter2\n' });
    await box.seed('digest', [{ run: 'r1' }]);
    box.write('state/logs/digest/r1.log', `first\n${'filler\n'.repeat(20_000)}last hunter2-hunter2\n`);
    const get = await pagesOf(box);
    const [page, whole] = [await get('/runs/r1'), await get('/runs/r1/log')];
    expect(page.text).toMatch(/This is the end of 137 kB.* filler last /);
    expect([whole.type, whole.html.slice(0, 6)]).toEqual([expect.stringContaining('text/plain'), 'first\n']);
    expect(page.html + whole.html).not.toContain('hunter2');
    expect((await get('/runs/r1/diff')).status).toBe(404);
  });

  test('the equilibrium is shown as recorded, with its gates and trust', async () => {
    const gates = { rest: { type: 'hard', dimension: 'sleep', below: 60, kinds: ['calendar_event'] } };
    const trust = { domains: { ops: { kinds: ['command'], initial: 0.5 } } };
    const { box, store, clock, signal } = await scoring({ sleep: 80, mood: null }, { gates }, { trust });
    const get = await pagesOf(box, () => clock.now);
    expect((await get('/executive/equilibrium')).text).toContain('Nothing has been measured yet');
    await recordSnapshot(store);
    clock.now += 86_400_000;
    signal('sleep', '40');
    await recordSnapshot(store);
    signal('sleep', '99');
    const { html, text } = await get('/executive/equilibrium');
    expect(text).toMatch(/Composite 40\.0 from 1 of 2.*mood unknown.*rest hard closed.*ops 0\.5 of/);
    expect(html).toContain('aria-label="From 80.0 to 40.0"');
  });
});

test('remembered activity is what a fresh read gives, after each kind of line', async () => {
  const box = sandbox(DIGEST);
  await box.seed('digest', [1]);
  const [store, remembered] = [await box.store(), rememberingActivity()];
  const whole = ({ runs, tries, work, ...rest }) => ({ ...rest, runs: runs(), tries: tries(), work: work() });
  const ended = { type: 'run.finished', job: 'digest', status: 'ok', durationMs: 5 };
  for (const line of [
    { type: 'run.skipped', job: 'digest', skip: 'hours', reason: 'r' },
    { type: 'run.started', job: 'digest', run: 'r1' },
    { ...ended, run: 'r1' },
    { type: 'run.claimed', job: 'digest', run: 'r2' },
    { ...ended, run: 'r0', startedAt: '2020-01-01T00:00:00Z' },
    { type: 'pause.lifted' },
  ]) {
    const before = remembered(store).of('digest');
    const again = remembered(store).of('digest');
    expect([again.starts === before.starts, whole(again)]).toEqual([true, whole(before)]);
    store.append(runLedger, line);
    expect(whole(remembered(store).of('digest'))).toEqual(whole(indexedActivity(store).of('digest')));
  }
});

describe("a limit's history", () => {
  const ts = (at) => new Date(at).toISOString();
  const run = (at, limit) => ({ type: 'run.finished', startedAt: ts(at), limits: { timeoutSeconds: limit } });
  const line = (at, state, old, value, more) => ({
    ...{ type: `action.${state}`, kind: 'cron_edit', seq: at, ts: ts(at), old, new: value, ...more },
  });
  const undoesBoth = [
    line(6, 'rolled_back', 90, 120, { restored: 60 }),
    line(6, 'rolled_back', 60, 90, { restored: 60 }),
  ];

  test.each([
    ['an edit after the last run', [run(1, 60)], [line(2, 'applied', 60, 90), line(3, 'kept', 60, 90)], 90, '60 2:90'],
    ['an edit before the first', [run(5, 90)], [line(2, 'applied', 60, 90)], 90, '90'],
    ['edits by hand', [run(1, null), run(2, 30)], [], 45, 'null 2:30* 9:45*'],
    ['runs that say nothing', [run(1), run(5)], [line(2, 'applied', 60, 90)], 90, '60 2:90'],
    ['an edit on top of one by hand', [run(1, 60)], [line(2, 'applied', 70, 90)], 90, '60 2:70* 2:90'],
    [
      'a first limit that is undone',
      [run(1, null)],
      [line(2, 'applied', null, 30), line(3, 'undone', null, 30)],
      null,
      'null 2:30 3:null',
    ],
    [
      'two raises taken back at once',
      [run(1, 60)],
      [line(2, 'applied', 60, 90), line(4, 'applied', 90, 120), ...undoesBoth],
      60,
      '60 2:90 4:120 6:60',
    ],
  ])('%s', (_name, runs, lines, limit, expected) => {
    const { first, changes } = limitHistory(runs, lines, { limit, at: 9 });
    expect([String(first), ...changes.map(({ at, to, line }) => `${at}:${to}${line ? '' : '*'}`)].join(' ')).toBe(
      expected,
    );
  });
});

test.each([
  [[0], [], false],
  [[40, 50, 60], [90], false],
  [[8, 9, 10], [3600], true],
  [[0, 0.02, 30, 30, 30, 30, 30, 30, 54_000], [], true],
])('an axis has room for %j under %j', (durations, limits, isLog) => {
  const axis = secondsAxis(durations, limits);
  const places = [...durations, ...limits, ...axis.ticks.map(({ value }) => value)].map(axis.place);
  expect([axis.isLog, places.every((place) => place >= 0 && place <= 1)]).toEqual([isLog, true]);
  expect(axis.ticks.length).toBeGreaterThan(1);
});

test('days are marked at local midnight, also where the clocks change', () => {
  const span = { start: Date.parse('2026-03-07T00:00Z'), end: Date.parse('2026-03-10T00:00Z') };
  expect(
    timeAxis(span, 'America/New_York').ticks.map(({ value, label }) => [label, new Date(value).getUTCHours()]),
  ).toEqual([
    ['7 Mar', 5],
    ['8 Mar', 5],
    ['9 Mar', 4],
  ]);
});

test("a model's Markdown keeps its shape, and opens no link, image or tag", () => {
  const text =
    '# <b>Hi</b>\n- [x](https://example.org) ![i](//example.org/i) [T1] [T9]\n\n```\n<i>\n\n# no\n```\n| a |\n|---|\n| `<u>` |';
  const markup = String(prose(text, new Set(['T1'])));
  expect([...new Set(markup.match(/(?<=<)\w+/g))].join(' ')).toBe('div h4 ul li a pre table thead tr th tbody td code');
  expect(markup.match(/href="[^"]*"/g)).toEqual(['href="#call-T1"']);
  expect(markup).toContain('&lt;i&gt;\n\n# no');
});

describe('report --html', () => {
  const missingAnchors = (html) =>
    [...html.matchAll(/ href="(?!data:)([^"]*)"/g)]
      .map(([, href]) => href)
      .filter((href, i, all) => all.indexOf(href) === i && !html.includes(` id="${href.slice(1)}"`));

  test('with --openclaw it needs no workspace and makes none', async () => {
    const box = sandbox({
      'claw/cron/jobs.json': JSON.stringify({
        jobs: [
          {
            id: 'a/1',
            name: '<news>',
            enabled: true,
            schedule: { kind: 'cron', expr: '0 7 * * *' },
            payload: { kind: 'agentTurn', timeoutSeconds: 60 },
          },
        ],
      }),
      'claw/cron/runs/a.jsonl': ['a/1', 'deleted']
        .map((jobId) =>
          JSON.stringify({
            action: 'finished',
            jobId,
            status: 'error',
            error: 'cron: job execution timed out',
            ts: 1772434860000,
            runAtMs: 1772434800000,
            durationMs: 60_000,
          }),
        )
        .join('\n'),
    });
    const before = box.snapshot();
    const { code, stdout, stderr } = await box.run('loopkeeper report --html --openclaw claw --at 2026-03-02T12:00Z', {
      env: { LOOPKEEPER_HOME: undefined },
    });
    expect([code, stderr, box.snapshot()]).toEqual([0, '', before]);
    expect(textOf(stdout)).toMatch(
      /1 thing needs you.*&lt;news&gt; is failing.*1 failed, of which 1 timed out.*history only/,
    );
    expect(stdout).not.toMatch(/<script|<form|<link rel="stylesheet"|watchdog/i);
    expect(missingAnchors(stdout)).toEqual([]);
  });

  test('it writes a private file, says what is wrong with a path, and in a dry run writes nothing', async () => {
    const box = sandbox(DIGEST);
    const [written, dry, nowhere, folder] = await Promise.all(
      ['a.html --json', 'b.html --dry-run', 'no/c.html', '.'].map((rest) =>
        box.run(`loopkeeper report --html ${rest}`),
      ),
    );
    expect(written.json).toEqual({ file: box.at('a.html'), jobs: 1, bytes: fs.statSync(box.at('a.html')).size });
    expect(fs.statSync(box.at('a.html')).mode & 0o777).toBe(0o600);
    expect([dry.stdout, box.exists('b.html')]).toEqual([expect.stringContaining('Would write'), false]);
    expect([nowhere.code, nowhere.stderr]).toEqual([2, expect.stringContaining('There is no folder')]);
    expect([folder.code, folder.stderr]).toEqual([2, expect.stringContaining('is not a file')]);
  });

  test.skipIf(!DATA)('every mark of a real history has a place', async () => {
    const { stdout } = await sandbox().run('loopkeeper report --html --openclaw', [
      path.join(DATA, 'openclaw-histories/site-b'),
    ]);
    expect(stdout).toContain('href="#mark-timeout"');
    expect(stdout).not.toMatch(/="(NaN|-?Infinity|undefined)/);
    expect(missingAnchors(stdout)).toEqual([]);
  });
});
