import { expect, test } from 'vitest';
import { send, serve } from '../../support/serving.ts';
import { everyKindOfCost, meteredRun, UNCOUNTED } from '../../support/spending.ts';
import { tick, watched } from '../../support/watching.ts';

const NOW = ' --at 2026-03-03T08:00Z';

async function served(box) {
  const server = await serve(box, NOW);
  async function page(address) {
    const headers = { authorization: `Bearer ${server.token}` };
    const { status, text: html } = await send(server.port, 'GET', address, { headers });
    return { status, html, text: html.replace(/<[^>]*>/g, ' ').replace(/\s+/g, ' ') };
  }
  return { ...server, page };
}

test('the spend page charts real and imputed dollars apart, and marks the day that is short', async () => {
  const box = await everyKindOfCost();
  const { page } = await served(box);
  const { html, text } = await page('/spend');
  expect(text).toMatch(/Real, in 30 days \$2.20 .*Imputed \$9.00 .*\$0.95 of \$2.00 .*\$2.20 of \$30.00/);
  expect(
    [...html.matchAll(/<g><title>(.*?)<\/title><rect[^>]*>(<use)?/g)].map(
      ([, title, mark]) => title + (mark ? '!' : ''),
    ),
  ).toEqual([
    '2026-03-01: $1.25, $0.05 seen, $0.40 guessed',
    '2026-03-02: none',
    '2026-03-03: $0.95, 1 run not counted, $0.50 held, 1 call unpriced!',
    '2026-03-01: $0.00 imputed',
    '2026-03-02: $0.00 imputed',
    '2026-03-03: $9.00 imputed',
  ]);
  expect(html).not.toMatch(/<style| style=|NaN/);
  expect((await page('/spend?days=5')).status).toBe(400);
  expect((await box.run(`loopkeeper report --html -${NOW}`)).stdout).toContain('Real dollars a day');
});

test('a job that is not counted is one thing that needs the operator, and is nowhere free or healthy', async () => {
  const box = await watched({ a: { watch: false } }, {}, { budget: { dailyUsd: 2 } });
  const run = await meteredRun(box, 'a', '03T07:00', [], UNCOUNTED);
  await tick(box, '03T07:59');
  const { page } = await served(box);
  expect((await page('/')).text).toMatch(/1 thing needs you.*Counted today.*1 job not counted.*Last 7 days unknown/);
  expect((await page('/spend')).text).toContain('Real, in 30 days unknown');
  for (const address of ['/', '/spend', '/jobs/a', `/runs/${run}`]) {
    const { text } = await page(address);
    expect(text.match(/Give claude --output-format json/g), address).toHaveLength(1);
    expect(text, address).not.toMatch(/a healthy|Spent today/);
  }
});

test("a run's page has its calls, a hundred at a time, and what a job sent stays text", async () => {
  const box = await watched({ a: {} });
  const hostile = { realUsd: 0.5, model: '<img src=x>', status: 'error', error: '<script>1</script>' };
  const run = await meteredRun(box, 'a', '03T07:00', [...Array(249).fill(0.01), hostile]);
  const { page, get } = await served(box);
  const numbers = ({ html }) => [...html.matchAll(/id="model-call-(\d+)"/g)].map(([, n]) => Number(n));
  const [first, last] = [await page(`/runs/${run}`), await page(`/runs/${run}?page=3`)];
  expect([numbers(first).length, numbers(first)[0], numbers(last).length, numbers(last).at(-1)]).toEqual([
    100, 250, 50, 1,
  ]);
  expect(first.text).toMatch(/Cost \$2.99 .* 249 07:00:00 claude-sonnet-4-5 1,200 200 50 \$0.01 1.5 s/);
  expect([first.html.includes('rel="next"'), last.html.includes('rel="next"')]).toEqual([true, false]);
  for (const { html } of [first, await page('/spend')]) {
    expect(html).toContain('&lt;img src=x&gt;');
    expect(html).not.toMatch(/<img|<script>/);
  }
  expect((await get(`/runs/${run}?calls=2`)).calls).toMatchObject({
    count: 250,
    listed: [{ number: 249 }, { number: 250 }],
  });
});

test('the API gives what the command does, and sets the monthly budget', async () => {
  const box = await everyKindOfCost();
  const { api, get } = await served(box);
  const printed = await box.run(`loopkeeper spend --by model --since 2d --json${NOW}`);
  expect(await get('/spend?by=model&since=2d')).toEqual(printed.json);
  expect((await api('GET /spend?since=soon')).status).toBe(400);

  const live = await serve(box);
  expect((await live.api('PUT /executive/config', { workspaceMonthlyUsd: 0.75 })).json.workspaceMonthlyUsd).toBe(0.75);
  expect((await live.get('/executive/stats')).remaining.usd).toBe(0.75);
});
