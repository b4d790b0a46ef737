import { expect, onTestFinished, test } from 'vitest';
import { agentBox, call, propose, report } from '../support/agent.ts';
import { decide, edit } from '../support/proposals.ts';
import { sandbox, until } from '../support/sandbox.ts';
import { everyKindOfCost } from '../support/spending.ts';
import { newPage, useChromium, visit } from './visit.ts';

useChromium();

const ON = 'jobs: { exec-loop: { enabled: true } }';

test('the operator answers a blocked cycle, watches it go on, and approves its action', async () => {
  const { box, play, model } = await agentBox({}, ON);
  const asks = { text: '<escalate>May I clear the cache?</escalate>' };
  await play('exec-loop --force', [call('query_ledger', { what: 'jobs' }), { text: 'It is stale.' }, asks]);
  const { page, trouble, sees, press, url } = await visit(box, '/executive');
  await sees('#waiting', 'May I clear the cache?');

  const answer = page.getByLabel('Your answer');
  await answer.fill('Yes, but keep');
  await box.run('loopkeeper directives add Be brief');
  await sees('#directives', 'Be brief');
  await page.keyboard.type(' the index');
  expect(await answer.inputValue()).toBe('Yes, but keep the index');

  const script = `echo cleared >> data/state.txt # ${'and so on '.repeat(60)}to the very end`;
  let letItGoOn: (turn: object) => void;
  const held = new Promise((resolve) => {
    letItGoOn = resolve;
  });
  model.turns = [
    { text: '<work>Clear the cache</work> <gap>Stale cache</gap> <level>3</level>' },
    () => held,
    { text: 'Filed.' },
    report('The jobs are listed [T1].'),
  ];
  await page.keyboard.press('Control+Enter');
  await sees('#toast', 'goes on with your answer');
  expect(box.ledger('loops', { type: 'loop.answered' })[0].content).toBe('Yes, but keep the index');

  const { run } = await until(() => box.ledger('loops', { type: 'loop.began' })[1]);
  await page.goto(`${url}/runs/${run}`);
  await sees('#timeline', 'The decide phase is over.');
  await sees('#timeline h2', 'live');
  await page.getByLabel('A comment').fill('Half a th');
  letItGoOn(propose({ kind: 'command', argv: ['sh', '-c', script] }));
  await sees('#timeline', 'Concluded: completed');
  await page.keyboard.type('ought');
  expect(await page.getByLabel('A comment').inputValue()).toBe('Half a thought');
  expect(await page.locator('main > section').evaluateAll((all) => all.map(({ id }) => id))).toEqual([
    'waiting',
    'given',
    'result',
    'actions',
    'report',
    'phases',
    'timeline',
    'comments',
    'log',
    'calls',
  ]);

  expect(await page.locator('#waiting pre').innerText()).toContain(script);
  expect(box.read('data/state.txt')).not.toContain('cleared');
  await page.getByLabel('Reason for denying').fill('Or perhaps not');
  await press('Approve');
  await page.locator('#waiting').waitFor({ state: 'detached' });
  await sees('#actions h3', 'applied');
  expect(box.read('data/state.txt')).toContain('cleared');
  await press('Comment');
  await sees('#comments li', 'Half a thought');
  expect(await page.getByLabel('A comment').inputValue()).toBe('');

  model.turns = [{ hang: true }];
  await page.getByText('Follow this cycle up').click();
  await page.getByLabel('What a new cycle').fill('Do the same for staging');
  await press('Start it');
  const sequel = await until(() => box.ledger('loops', { type: 'loop.began' })[2]);
  await page.goto(`${url}/runs/${sequel.run}`);
  await press('Cancel');
  await sees('#figures', 'cancelled');
  expect(trouble).toEqual([]);
});

test('the operator runs a cycle now, goes on with a kept answer, gives the next question up, and disables it', async () => {
  const { box, model } = await agentBox({}, ON);
  const asks = (question) => ({ text: `<escalate>${question}</escalate>` });
  const { page, trouble, sees, press } = await visit(box, '/executive');
  model.turns = [call('query_ledger', { what: 'jobs' }), { text: 'It is stale.' }, asks('May I clear the cache?')];
  await press('Run now');
  await sees('#waiting', 'May I clear the cache?');

  await until(() => box.finished('exec-loop').length === 1);
  await box.run('loopkeeper pause');
  await page.getByLabel('Your answer').fill('Yes');
  await press('Answer');
  await sees('#toast', 'It is kept, and has not started');
  await press('Go on now');
  await sees('#waiting output', 'exec-loop skipped');
  await box.run('loopkeeper resume');
  model.turns = [asks('And the index?')];
  await press('Go on now');
  await sees('#waiting', 'And the index?');
  await page.getByText('Your answer is kept').waitFor({ state: 'detached' });

  await press('Give up');
  await page.locator('#waiting').waitFor({ state: 'detached' });
  const [first, second] = box.ledger('loops', { type: 'loop.began' });
  expect(second.trigger).toEqual({ kind: 'answer', from: first.run, content: 'Yes' });
  expect(box.ledger('loops', { type: 'loop.cancelled' })).toMatchObject([{ run: second.run }]);

  await press('Disable');
  await sees('h1', 'off');
  expect([box.read('loopkeeper.yaml'), trouble]).toEqual([expect.stringContaining('enabled: false'), []]);
});

test("a job's output arrives while it runs, and a script in it is text, there and in the report", async () => {
  const markup = '<script>alert(1)</script><img src=x onerror=alert(2)>';
  const box = sandbox({
    'loopkeeper.yaml': 'jobs: { feed: { command: [feed] } }',
    'bin/feed': `#!/bin/sh\necho starting\nuntil [ -e "$LOOPKEEPER_HOME/go" ]; do sleep 0.1; done\necho '${markup}' >&2\nexit 3\n`,
  });
  onTestFinished(() => box.exists('.') && box.write('go', ''));
  const { page, trouble, sees, press, url } = await visit(box, '/jobs/feed');
  await press('Run now');
  await page.locator('tbody a').click();
  await sees('#log pre', 'starting');
  box.write('go', '');
  await sees('#figures', 'exit code 3');
  await sees('#log pre', markup);
  expect(await page.locator('#error').innerText()).toContain(markup);
  await page.goto(`${url}/jobs/feed`);
  await sees('tbody', markup);
  expect([await page.locator('main script, main img').count(), trouble]).toEqual([0, []]);

  await box.run('loopkeeper report --html report.html');
  const file = await newPage(`file://${box.at('report.html')}`);
  await file.page.goto(`file://${box.at('report.html')}`);
  await file.page.getByRole('link', { name: 'feed' }).first().click();
  await file.sees('#runs-job-feed', markup);
  expect(await file.page.locator('#chart-job-feed .points use').boundingBox()).not.toBeNull();
  expect([await file.page.locator('script, img, form').count(), file.trouble]).toEqual([0, []]);
});

test('the editors save, and keep what was typed when it is refused or stale', async () => {
  const box = sandbox({ 'loopkeeper.yaml': `${ON} # mine\n`, 'memory/work-context.md': '\n- old\n' });
  const { page, trouble, sees } = await visit(box, '/executive');
  const save = (form) => page.locator(`#${form} button`).click();
  await page.getByText('Config: its schedule').click();
  await page.getByLabel('Hours').fill('dawn');
  await save('edit-config');
  await sees('#edit-config output', 'hours');
  await page.getByLabel('Hours').fill('06:00-20:00');
  await page.getByLabel('Minutes between').fill('45');
  await save('edit-config');
  await sees('#heading', 'Every 45 min · 06:00–20:00');
  expect(box.read('loopkeeper.yaml')).toContain('# mine');
  expect(box.read('loopkeeper.yaml')).not.toContain('maxDailyRuns');

  await page.getByText('Work context: the list').click();
  const editor = page.locator('#edit-work-context textarea');
  expect(await editor.inputValue()).toBe('\n- old\n');
  await editor.fill('- first\n');
  await save('edit-work-context');
  await sees('#toast', 'The work context is saved.');
  await until(async () => (await editor.inputValue()) === '- first\n');
  await editor.fill('- second\n');
  box.write('memory/work-context.md', '- from an editor\n');
  await save('edit-work-context');
  await sees('#edit-work-context output', 'changed');
  expect([await editor.inputValue(), box.read('memory/work-context.md')]).toEqual(['- second\n', '- from an editor\n']);
  expect(trouble).toEqual([]);
});

test('at the width of a phone, the overview denies, filters and pauses, and says when the server has gone', async () => {
  const jobs = Object.fromEntries(
    Array.from({ length: 12 }, (_, n) => [`${'long-'.repeat(8)}${n}`, { command: 'true' }]),
  );
  const box = sandbox({ 'loopkeeper.yaml': JSON.stringify({ jobs }) });
  await decide(box, { kind: 'command', argv: ['echo', 'x'.repeat(300)], reason: 'r' });
  const { page, trouble, sees, press, server } = await visit(box);
  await page.setViewportSize({ width: 360, height: 700 });
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);

  await page.keyboard.type('/long-11');
  await page.getByLabel('Reason for denying').fill('Not now');
  await page.keyboard.press('Enter');
  await page.locator('.card').waitFor({ state: 'detached' });
  expect(box.ledger('auto-action-log', { type: 'action.denied' })[0].why).toContain('Not now');
  expect(await page.locator('#jobs tbody tr:visible').count()).toBe(1);

  await press('Pause');
  await sees('h1', 'paused');
  expect(box.read('.auto-disabled')).toBe('drain\n');
  await press('Stop now');
  await sees('#toast', 'ends within 5 s');
  expect(box.read('.auto-disabled')).toBe('');
  server.child.kill();
  await server;
  await press('Resume');
  await sees('#stale', 'The server does not answer');
  expect(trouble).toEqual([]);
});

test('the remaining buttons each reach their route', async () => {
  const box = sandbox({
    'loopkeeper.yaml':
      'jobs: { feed: { timeoutSeconds: 60 }, mail: {}, sync: {} }\nequilibrium: { dimensions: { sleep: { file: sleep } } }',
    sleep: '80',
  });
  await box.seed('feed', [50]);
  for (const job of ['mail', 'sync']) await box.seed(job, [1, 1, 1], { status: 'error', error: 'exit 1' });
  const { applied } = await decide(box, edit('feed', 60, 90));
  await box.run('freshness-watchdog');
  const { page, trouble, sees, press, url } = await visit(box);
  await page.locator('#problems li', { hasText: 'mail' }).getByRole('button', { name: 'Snooze' }).click();
  await sees('#silenced', 'mail is failing');
  await press('Acknowledge');
  await sees('#silenced', 'sync is failing');
  expect((await box.run('loopkeeper alerts --json')).json.alerts).toMatchObject([
    { name: 'mail', acknowledged: false, snoozedUntil: expect.any(String) },
    { name: 'sync', acknowledged: true, snoozedUntil: null },
  ]);
  await page.locator('#silenced summary').click();
  await sees('#silenced li', /mail is failing.*snoozed until \d{4}-/);
  await sees('#silenced li', /sync is failing.*acknowledged until it clears/);
  await page.locator('#silenced li', { hasText: 'sync' }).getByRole('button', { name: 'Unsilence' }).click();
  await sees('#problems', 'sync is failing');
  await page.getByRole('link', { name: 'feed' }).click();
  await press('Pause');
  await sees('h1', 'paused');
  box.write('.auto-disabled', '');
  await press('Resume');
  await sees('#toast', 'everything is still paused');
  box.remove('.auto-disabled');
  await page.getByRole('link', { name: 'Raised: 60 → 90 s' }).click();
  await press('Undo');
  await sees('h1', 'undone');
  expect(box.ledger('auto-action-log', { type: 'action.undone' })).toMatchObject([{ id: applied[0].id }]);

  await page.goto(`${url}/executive/equilibrium`);
  await press('Measure now');
  await sees('#figures', '80.0');
  await page.getByText('Set the mode, or').click();
  await page.getByLabel('Mode').selectOption('crunch');
  await press('Set the mode');
  await sees('#figures', 'crunch');
  await page.getByLabel('Score').fill('30');
  await press('Override');
  await sees('#overrides', 'sleep counts as 30');
  await press('Clear');
  await sees('#toast', 'Cleared');

  await page.goto(`${url}/executive`);
  await press('Enable');
  await sees('h1', 'on');
  await page.getByLabel('A standing instruction').fill('Be brief');
  await press('Add');
  await press('Remove');
  await sees('#toast', 'withdrawn');
  expect(box.ledger('loops').map(({ type }) => type)).toEqual(['directive.added', 'directive.removed']);
  expect(trouble).toEqual([]);
});

test('on a phone, the overview leads to the spend, whose bars are to scale, and on to the calls of a run', async () => {
  const { page, trouble, sees } = await visit(await everyKindOfCost(), '/', ' --at 2026-03-03T08:00Z');
  await page.setViewportSize({ width: 390, height: 800 });
  const overflow = () => page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
  await page.getByRole('link', { name: '$2.20' }).click();
  await sees('#uncounted', 'scrape');
  const [first, , third] = await page
    .locator('#chart-realUsd rect')
    .evaluateAll((bars) => bars.map((bar) => bar.getBoundingClientRect().height));
  expect(third / first).toBeCloseTo(0.95 / 1.25, 2);
  expect(await overflow()).toBe(0);

  await page.locator('#by-job').getByRole('link', { name: 'review' }).click();
  await page.getByRole('link', { name: '2026-03-01 08:00:00' }).click();
  await sees('#calls', '$0.40 guessed');
  expect([await overflow(), trouble]).toEqual([0, []]);
});
