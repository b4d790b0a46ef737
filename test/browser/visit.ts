// A tab on a sandbox's dashboard.
import { afterAll, beforeEach, onTestFinished } from 'vitest';
import { until } from '../support/sandbox.ts';
import { serve } from '../support/serving.ts';
import { CHROMIUM, launchChromium, NO_BROWSER } from './chromium.ts';

let chromium: ReturnType<typeof launchChromium> | undefined;

export function useChromium() {
  beforeEach(({ skip }) => skip(!CHROMIUM, NO_BROWSER));
  afterAll(async () => {
    await (await chromium)?.close();
    chromium = undefined;
  });
}

/** `trouble` collects what no page may cause: an error in its script, a breach of the content policy, a dialog, a request elsewhere. */
export async function newPage(origin) {
  chromium ??= launchChromium();
  const context = await (await chromium).browser.newContext();
  onTestFinished(() => context.close());
  const [page, trouble] = [await context.newPage(), []];
  page.setDefaultTimeout(60_000);
  page.on('pageerror', (error) => trouble.push(error.message));
  page.on('console', (line) => /Content Security Policy/.test(line.text()) && trouble.push(line.text()));
  page.on('request', (request) => request.url().startsWith(origin) || trouble.push(request.url()));
  page.on('dialog', (dialog) => {
    if (dialog.type() !== 'confirm') trouble.push(dialog.message());
    return dialog.accept();
  });
  const sees = (selector, text) => page.locator(selector, { hasText: text }).first().waitFor();
  const press = (name) => page.getByRole('button', { name, exact: true }).click();
  /** Has the page ask again now, as it does when its tab comes to the front, and waits until it shows the answer. */
  async function refresh() {
    await page.evaluate(() => {
      document.title = 'stale';
      document.dispatchEvent(new Event('visibilitychange'));
    });
    await until(async () => (await page.title()) !== 'stale');
  }
  return { page, trouble, sees, press, refresh };
}

export async function visit(box, address = '/', flags = '') {
  const { port, token, server } = await serve(box, flags);
  const url = `http://127.0.0.1:${port}`;
  const tab = await newPage(url);
  await tab.page.goto(`${url}${address}?token=${token}`);
  return { ...tab, url, server };
}
