import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from './support/sandbox.ts';

const PAGES = ['README.md', ...fs.readdirSync(`${ROOT}/docs`).map((name) => `docs/${name}`)].filter((name) =>
  name.endsWith('.md'),
);

const withoutFences = (file) => fs.readFileSync(file, 'utf8').replace(/^(`{3,})[\s\S]*?^\1$/gm, '');

/** As GitHub names them. */
const anchorsIn = (file) =>
  [...withoutFences(file).matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

function linksIn(page) {
  const from = path.join(ROOT, page);
  const prose = withoutFences(from).replace(/`[^`]*`/g, '');
  return [...prose.matchAll(/\]\((?!\w+:)([^)]+)\)/g)].map(([, link]) => {
    const [target, anchor] = link.split('#');
    return { name: `${page}: ${link}`, file: target ? path.resolve(path.dirname(from), target) : from, anchor };
  });
}

test('every relative link in the manual leads to a file, and to a heading if it names one', () => {
  const links = PAGES.flatMap(linksIn);
  const broken = links.filter(
    ({ file, anchor }) => !fs.existsSync(file) || (anchor && !anchorsIn(file).includes(anchor)),
  );
  expect(links.length).toBeGreaterThan(PAGES.length);
  expect(broken.map(({ name }) => name)).toEqual([]);
});
