import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { decide } from '../support/proposals.ts';
import { sandbox, until } from '../support/sandbox.ts';
import { useChromium, visit } from './visit.ts';

useChromium();

/** Presses a button, and the same place again once the page has changed. Gives the requests that this sent. */
async function pressTwice({ page, refresh }, name, hasChanged, clickCount) {
  const sent = [];
  page.on('request', (request) => request.method() === 'GET' || sent.push(request.url()));
  // The page's clock stands still, so a slow machine does not make two presses of the one double click.
  await page.clock.install();
  await page.clock.pauseAt(Date.now() + 3_600_000);
  const { x, y, width, height } = await page.getByRole('button', { name, exact: true }).first().boundingBox();
  await page.mouse.click(x + width / 2, y + height / 2);
  await until(hasChanged);
  if (clickCount === 2) await page.clock.runFor(1000);
  await page.mouse.down({ clickCount });
  await page.mouse.up({ clickCount });
  await refresh();
  await page.clock.resume();
  return sent;
}

// A touch screen, and a hand slower than the system's setting, report two single clicks.
test.each([
  ['Deny', 1],
  ['Deny', 2],
  ['Approve', 1],
])('a double click on %s decides one card, with a click count of %i', async (name, clickCount) => {
  const box = sandbox({ 'loopkeeper.yaml': '' });
  for (const word of ['one', 'two']) await decide(box, { kind: 'command', argv: ['echo', word], reason: 'r' });
  const tab = await visit(box, '/actions');
  const cards = () => tab.page.locator('.card').count();
  expect(await pressTwice(tab, name, async () => (await cards()) === 1, clickCount)).toHaveLength(1);
  if (name === 'Approve') await tab.sees('#toast pre', /one|two/);
  await tab.press(name);
  await until(async () => (await cards()) === 0);
});

test('a double click on Acknowledge silences one alert', async () => {
  const box = sandbox({ 'loopkeeper.yaml': 'jobs: { mail: {}, sync: {} }' });
  for (const job of ['mail', 'sync']) await box.seed(job, [1, 1, 1], { status: 'error', error: 'exit 1' });
  await box.run('freshness-watchdog');
  const tab = await visit(box);
  expect(await pressTwice(tab, 'Acknowledge', () => tab.page.locator('#silenced').count(), 1)).toHaveLength(1);
});

test.each([
  ['/jobs/quick', 'Run now', 'tbody a'],
  ['/', 'Pause', '#resume'],
  ['/executive', 'Enable', '#disable'],
])('on %s, a double click on %s is one press', async (address, name, sign) => {
  const tab = await visit(sandbox({ 'loopkeeper.yaml': 'jobs: { quick: { command: "true" } }' }), address);
  expect(await pressTwice(tab, name, () => tab.page.locator(sign).count(), 1)).toHaveLength(1);
});

test('a refusal goes when what it spoke of has passed', async () => {
  const box = sandbox({ 'loopkeeper.yaml': 'jobs: { quick: { command: "true" } }', '.auto-disabled': '' });
  const { page, press, sees, refresh } = await visit(box, '/jobs/quick');
  await press('Run now');
  await sees('#run-now output', 'the kill switch is on');
  await refresh();
  expect(await page.locator('#run-now output').innerText()).toContain('the kill switch is on');
  await box.run('loopkeeper resume');
  await refresh();
  expect(await page.locator('#run-now output').innerText()).toBe('');
});

test('over a slow link, no button can be pressed before the script that sends it has come', async () => {
  const box = sandbox({ 'loopkeeper.yaml': 'jobs: { feed: {} }' });
  const { page, press, url } = await visit(box);
  await page.route('**/assets/presses.js', (route) => sleep(1000).then(() => route.continue()));
  await page.goto(`${url}/jobs/feed`, { waitUntil: 'commit' });
  const sent = page.waitForRequest((request) => !request.url().includes('/assets/'));
  await press('Pause');
  expect((await sent).url()).toBe(`${url}/api/v1/pause`);
});
