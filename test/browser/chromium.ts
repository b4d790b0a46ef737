// The machine's own Chromium, which can reach nothing but loopback. No browser is ever downloaded.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

const PLACES = [
  '/usr/bin/chromium',
  '/usr/bin/google-chrome',
  '/Applications/Chromium.app/Contents/MacOS/Chromium',
  '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome',
];

/** One that is named has to be there, so that CI cannot pass by skipping. */
export const CHROMIUM = process.env.LOOPKEEPER_TEST_CHROMIUM || PLACES.find((file) => fs.existsSync(file));

export const NO_BROWSER = 'No Chromium is installed. Install one, or name it in LOOPKEEPER_TEST_CHROMIUM.';

export async function launchChromium() {
  const { chromium } = await import('playwright-core');
  const home = fs.mkdtempSync(path.join(os.tmpdir(), 'loopkeeper-browser-'));
  const browser = await chromium.launch({
    executablePath: CHROMIUM,
    env: { HOME: home, PATH: '/usr/bin:/bin' },
    args: [
      '--disable-background-networking',
      '--disable-component-update',
      '--no-proxy-server',
      '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
    ],
  });
  async function close() {
    await browser.close();
    fs.rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  }
  return { browser, close };
}
