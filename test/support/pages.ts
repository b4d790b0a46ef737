import { onTestFinished } from 'vitest';
import { startServer } from '../../src/app/http/server.ts';
import { features } from './features.ts';

export const textOf = (markup) => markup.replace(/<[^>]*>/g, ' ').replace(/\s+/g, ' ');

/** The server in this process. What it gives has the page's `html` and its `text`. */
export async function pagesOf(box, now = Date.now) {
  const server = await startServer({ env: box.env, cwd: box.home, now, warn: () => {}, features }, { port: 0 });
  onTestFinished(server.close);
  return async (address) => {
    const response = await fetch(server.url + address, { headers: { authorization: `Bearer ${server.token}` } });
    const html = await response.text();
    return { status: response.status, type: response.headers.get('content-type'), html, text: textOf(html) };
  };
}
