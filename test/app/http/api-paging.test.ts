import { expect, test } from 'vitest';
import { filePiece } from '../../../src/core/runs/output/output-piece.ts';
import { loopLedger } from '../../../src/features/agent-loops/ledger.ts';
import { cyclesPage } from '../../../src/features/agent-loops/route-fields.ts';
import { runsPage } from '../../../src/kit/api/paging.ts';
import { sandbox } from '../../support/sandbox.ts';

function everyPage(page) {
  const pages = [page(undefined)];
  while (pages.at(-1).next !== null) pages.push(page(pages.at(-1).next));
  return pages.map(({ items }) => items);
}

test('pages of runs give each once, through ties and past the most that one page searches, and use an index', async () => {
  const box = sandbox();
  const failed = [0, 49, 50, 51, 5049];
  const runs = Array.from({ length: 5050 }, (_, i) => ({
    run: `r${i}`,
    at: 1000 * (i >> 2),
    status: failed.includes(i) ? 'error' : 'ok',
  }));
  await box.seed('a', runs);
  await box.seed('b', [{ run: 'other', at: 5000, status: 'error' }]);
  const store = await box.store();
  const plans = [];
  const explained =
    (how) =>
    (sql, ...values) => {
      plans.push(...store.all(`EXPLAIN QUERY PLAN ${sql}`, ...values).map(({ detail }) => detail));
      return store[how](sql, ...values);
    };
  const index = { get: explained('get'), all: explained('all') };
  const ids = (filter) =>
    everyPage((cursor) => runsPage(index, { ...filter, cursor })).map((page) => page.map(({ run }) => run));

  expect(ids({ job: 'a', limit: 199 }).flat()).toEqual(runs.map(({ run }) => run).reverse());
  expect(ids({ job: 'a', status: 'error', limit: 50 })).toEqual([
    ['r5049', 'r51', 'r50'],
    ['r49', 'r0'],
  ]);
  expect(ids({ status: 'error', limit: 2 }).flat()).toEqual(['r5049', 'r51', 'r50', 'r49', 'other', 'r0']);
  expect(ids({ since: 1_262_000, limit: 2 })).toEqual([['r5049', 'r5048']]);
  expect([...new Set(plans)].filter((plan) => !/^SEARCH runs USING .*INDEX runs_by_(job|time)/.test(plan))).toEqual([]);
});

test('pages of cycles go on past a long stretch with no match', async () => {
  const store = await sandbox().store();
  const began = (_, i) => ({
    type: 'loop.began',
    job: 'exec-loop',
    run: `c${i}`,
    trigger: { kind: 'schedule' },
    model: 'm',
  });
  store.append(loopLedger, ...Array.from({ length: 1005 }, began));
  const ids = (limit, keep) =>
    everyPage((cursor) => cyclesPage(store, 'exec-loop', { limit, cursor }, keep)).map((page) =>
      page.map(({ run }) => run),
    );
  expect(ids(2, ({ run }) => /^c[345]$/.test(run))).toEqual([['c5'], ['c4', 'c3'], []]);
  expect(new Set(ids(200).flat()).size).toBe(1005);
});

test('pieces of a file join up to it at every size, and cut no character', async () => {
  const text = 'naïve 😀😀 line\n\n日本語のテキスト\nend';
  const box = sandbox({ log: text });
  const store = await box.store();
  for (let bytes = 4; bytes < 60; bytes += 1) {
    const pieces = [filePiece(store, box.at('log'), { bytes })];
    while (pieces.at(-1).end < pieces[0].size)
      pieces.push(filePiece(store, box.at('log'), { bytes, offset: pieces.at(-1).end }));
    expect(pieces.map(({ output }) => output).join('')).toBe(text);
  }
  expect(filePiece(store, box.at('log'), { offset: -9 }).output).toBe('ト\nend');
  expect(filePiece(store, box.at('log'), { offset: 999 }).output).toBe('');
});

test('no piece shows a part of a secret, wherever it is cut', async () => {
  const key = '-----BEGIN PRIVATE KEY-----\nQQQQ\nQQQQ\n-----END PRIVATE KEY-----';
  const text = `one 7391846205 two\n${key}\nend\n`;
  const box = sandbox({ log: text, '.env': 'API_KEY=7391846205' });
  const store = await box.store();
  const piece = (offset, bytes) => filePiece(store, box.at('log'), { offset, bytes }).output;
  for (let offset = 0; offset < text.length; offset += 1)
    for (const bytes of [4, 9, 40]) expect(piece(offset, bytes)).not.toMatch(/[\dQ]/);
  expect([piece(0, 9), piece(9, 10), piece(-36)]).toEqual(['one [redacted]', '[redacted] two\n', '\nend\n']);
});
