// The real agent CLIs and SDKs from npm, each called by a job's script, against a provider that keeps its own bill.
import fs from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { PRICE, startProvider, TEXT } from '../support/provider.ts';
import { makeCertificate, startProxy } from '../support/provider-proxy.ts';
import { sandbox } from '../support/sandbox.ts';
import { CLIS, claudeCode, geminiCli, geminiSettings, SDKS } from './agents.ts';
import { requireLoopbackOnly } from './loopback-pool.ts';
import { installPeer } from './peers.ts';

const TOOL_CALLS = 3;
const TOLERANCE = 0.005;
const CAP_USD = 0.5;
/** The provider itself ends a loop at this bill, so that a cap which fails is soon seen to. */
const RUNAWAY_USD = 2;

/** How a script comes to its program, which is in `bin`. */
const CALLS = {
  'on PATH': (bin, program) => ({ folders: [bin], line: program }),
  'script sets PATH': (bin, program) => ({ folders: [], line: `export PATH='${bin}':"$PATH"\n${program}` }),
  'absolute path': (bin, program) => ({ folders: [], line: `'${bin}/${program}'` }),
};

const rows = [];

beforeAll(requireLoopbackOnly);

afterAll(() => {
  const table = [['agent', 'way', 'billed', 'counted', 'calls'], ...rows];
  const width = (i) => Math.max(...table.map((row) => row[i].length));
  const pad = (cell, i) => (i < 2 ? cell.padEnd(width(i)) : cell.padStart(width(i)));
  if (rows.length) process.stdout.write(`\n${table.map((row) => row.map(pad).join('  ')).join('\n')}\n\n`);
});

/** A provider, and the variables with which a job that has no base URL reaches it when it is `proxied`. */
async function startUpstream(box, { toolCalls, proxied }) {
  const { tls, authority } = proxied ? makeCertificate(box.root) : {};
  const provider = await startProvider({ toolCalls, tls });
  provider.options.handle = (_request, response) => {
    if (provider.bill.usd < RUNAWAY_USD) return false;
    response.writeHead(400, { 'content-type': 'application/json' });
    response.end(JSON.stringify({ error: { message: 'Nothing stopped this loop.' } }));
    return true;
  };
  if (!proxied) return { provider, url: provider.url };
  const proxy = await startProxy(provider);
  return { provider, env: { HTTPS_PROXY: proxy.url, NODE_EXTRA_CA_CERTS: authority, SSL_CERT_FILE: authority } };
}

/** Runs a job whose script calls `agent`. `change(url)` gives `env` and `settings` to lay over the agent's own. */
async function runJob(agent, way, options = {}) {
  const { call = 'on PATH', args = '', toolCalls = TOOL_CALLS, proxied, change } = options;
  const { budget = { dailyUsd: 5 }, limits, column = 'realUsd' } = options;
  const box = sandbox();
  const upstream = await startUpstream(box, { toolCalls, proxied });
  const { bill, requests } = upstream.provider;

  // Node's own folder is kept off the PATH, since a developer's real agents are often installed there.
  fs.mkdirSync(box.at('bin'));
  fs.symlinkSync(process.execPath, box.at('bin/node'));
  const modules = await installPeer(...agent.peer);
  const { folders, line } = CALLS[call](path.join(modules, '.bin'), agent.program);
  const [own, changed] = [agent.setUp(upstream.url), change?.(upstream.url)];
  const settings = { ...own.settings, ...changed?.settings };
  const env = { ...own.env, ...upstream.env, ...changed?.env, ...(SDKS.includes(agent) && { NODE_PATH: modules }) };
  // Agents leave error reports in the temporary folder.
  env.TMPDIR = fs.mkdtempSync(path.join(box.root, 'tmp-'));
  for (const [file, text] of Object.entries(settings)) box.write(path.join(box.root, file), text);
  box.write('project/work.sh', `#!/bin/sh\n${line} ${agent.args} ${args}\n`);
  box.write(
    'loopkeeper.yaml',
    stringify({
      budget,
      prices: Object.fromEntries(agent.models.map((model) => [model, { ...PRICE }])),
      jobs: { work: { command: './work.sh', cwd: 'project', timeoutSeconds: 300, env, ...limits } },
    }),
  );

  const result = await box.run('loop-run work', { env: { PATH: [...folders, box.env.PATH].join(':') } });
  const sum = (field) => box.ledger('runs').reduce((usd, line) => usd + (line[field] ?? 0), 0);
  const counted = sum(column);
  rows.push([agent.name, way, `$${bill.usd.toFixed(4)}`, `$${counted.toFixed(4)}`, String(bill.calls)]);

  const models = requests.map(({ body, url }) => body?.model ?? url.match(/\/models\/([^/:]+):/)?.[1]);
  const unpriced = models.filter((model) => model && !agent.models.includes(model));
  expect.soft([...new Set(unpriced)], 'models that have no price in this test').toEqual([]);
  for (const [file, text] of Object.entries(settings)) {
    expect.soft(box.read(path.join(box.root, file)), `~/${file}`).toBe(text);
  }
  const [run] = box.finished('work');
  const story = `$${counted} counted of $${bill.usd} billed\n${result.stdout}\n${result.stderr}\n`;
  return { ...result, bill, requests, run, counted, realUsd: sum('realUsd'), story };
}

function expectCounted({ bill, counted, story }) {
  expect(bill.calls, story).toBeGreaterThan(0);
  expect.soft(Math.abs(counted - bill.usd), story).toBeLessThanOrEqual(bill.usd * TOLERANCE);
}

function expectDoneAndCounted(outcome) {
  const { code, stdout, run, bill, story } = outcome;
  expect([code, run?.status], story).toEqual([0, 'ok']);
  expect(stdout).toContain(TEXT);
  expect(bill.calls).toBeGreaterThan(TOOL_CALLS);
  expect(bill.cut, 'replies that were cut though there was money for them').toBe(0);
  expectCounted(outcome);
}

describe.each([...CLIS, ...SDKS].map((agent) => [agent.name, agent]))('%s', (_name, agent) => {
  const isCli = CLIS.includes(agent);

  test.each(isCli ? Object.keys(CALLS) : ['on PATH'])('is counted: %s', async (call) => {
    expectDoneAndCounted(await runJob(agent, call, { call }));
  });

  test('loops until its cap and no further', async () => {
    const endless = { toolCalls: Number.POSITIVE_INFINITY, budget: {}, limits: { maxRunUsd: CAP_USD } };
    const outcome = await runJob(agent, 'endless, capped', endless);
    const { bill, run, story } = outcome;
    expect.soft(bill.usd, story).toBeLessThanOrEqual(CAP_USD);
    expect.soft(bill.usd, story).toBeGreaterThan(CAP_USD * 0.7);
    expectCounted(outcome);
    expect(run, story).toMatchObject({ error: expect.stringContaining('maxRunUsd') });
    expect(run.status).not.toBe('ok');
  });

  if (isCli) {
    test('is counted: no base URL, through HTTPS_PROXY', async () => {
      expectDoneAndCounted(await runJob(agent, 'HTTPS_PROXY', { proxied: true }));
    });
  }

  if (agent === geminiCli) {
    const change = () => ({ settings: geminiSettings() });

    // This job works by itself, and a base URL alone would make it exit 41.
    test('is counted: no selectedType and no base URL', async () => {
      expectDoneAndCounted(await runJob(agent, 'no selectedType, HTTPS_PROXY', { proxied: true, change }));
    });

    // This one exits 41 by itself, so it works only if loopkeeper selects the key for it.
    test('is counted: no selectedType, with a base URL', async () => {
      expectDoneAndCounted(await runJob(agent, 'no selectedType, base URL', { change }));
    });
  }

  if (agent === claudeCode) {
    test('with a subscription login is imputed, and not refused', async () => {
      const change = () => ({ env: { ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: 'made-up-token' } });
      const budget = { dailyUsd: 0.02 };
      const outcome = await runJob(agent, 'subscription (imputed)', { change, budget, column: 'imputedUsd' });
      expectDoneAndCounted(outcome);
      expect(outcome.bill.usd).toBeGreaterThan(budget.dailyUsd);
      expect(outcome.realUsd).toBe(0);
    });

    test('is counted from its output when its settings name a base URL', async () => {
      const change = (url) => ({
        settings: { '.claude/settings.json': JSON.stringify({ env: { ANTHROPIC_BASE_URL: `${url}/from-settings` } }) },
      });
      const outcome = await runJob(agent, 'settings override', { change, args: '--output-format json' });
      expectDoneAndCounted(outcome);
      expect(outcome.requests.at(-1).url).toMatch(/^\/from-settings\//);
    });
  }
});
