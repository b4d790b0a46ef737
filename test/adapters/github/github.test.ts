import { expect, test } from 'vitest';
import { criteriaOf } from '../../../src/adapters/github/criteria.ts';
import { fetchIssue, openIssues, savedIssues } from '../../../src/adapters/github/issues.ts';
import { readRef, readRepo } from '../../../src/adapters/github/records.ts';
import { githubServer, issue, TOKEN } from '../../support/github-server.ts';
import { sandbox } from '../../support/sandbox.ts';

async function setUp(issues, { github = {}, files = { '.env': `GITHUB_TOKEN=${TOKEN}` }, path = '' } = {}) {
  const api = await githubServer(issues, 2);
  const config = { timezone: 'UTC', github: { baseUrl: api.url + path, ...github } };
  const box = sandbox({ 'loopkeeper.yaml': JSON.stringify(config), ...files });
  const store = await box.store({ now: () => Date.parse('2026-03-02T10:00Z') });
  const numbers = async (most = 100) => (await openIssues(store, 'acme/app', most)).issues.map(({ number }) => number);
  return { api, box, store, numbers };
}

const FIVE = [issue(1), issue(2, { pull_request: { url: 'x' } }), issue(3), issue(3), issue(5)];

test('every page is read with GET, without pull requests or repeats, and only as far as asked', async () => {
  const { api, store, numbers } = await setUp(FIVE, { path: '/api/v3/' });
  expect(await numbers()).toEqual([1, 3, 5]);
  expect(api.requests).toEqual(
    Array(3).fill(expect.objectContaining({ method: 'GET', authorization: `Bearer ${TOKEN}` })),
  );
  expect(api.requests[0].url).toMatch(/^\/api\/v3\/repos\/acme\/app\/issues\?state=open/);
  expect(await openIssues(store, 'acme/app', 2)).toMatchObject({ issues: { length: 2 }, isCut: true });
});

test('a moved repository is followed, and no link or redirect leads to another origin', async () => {
  const [{ api, numbers }, other] = [await setUp(FIVE), await githubServer(FIVE)];
  api.first.push({ status: 301, headers: { location: '/repositories/7/issues' } });
  api.linkBase = other.url;
  expect(await numbers()).toEqual([1, 3, 5]);
  api.first.push({ status: 302, headers: { location: `${other.url}/repos/acme/app/issues` } });
  await expect(numbers()).rejects.toThrow('only github.baseUrl is read');
  api.first.push(...Array(6).fill({ status: 301, headers: { location: '/again' } }));
  await expect(numbers()).rejects.toThrow('more than 5 times');
  expect(other.requests).toEqual([]);
});

test('a short rate limit and a server error are waited out, and a long limit says when it ends', async () => {
  const { api, numbers } = await setUp([issue(1)], { files: {} });
  api.first.push({ status: 502 }, { status: 429, headers: { 'retry-after': '0' } });
  expect(await numbers()).toEqual([1]);
  const reset = Date.parse('2026-03-02T10:40Z') / 1000;
  api.first.push({ status: 403, headers: { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': reset } });
  await expect(numbers()).rejects.toThrow(/used up until 2026-03-02 10:40\. GITHUB_TOKEN in .* would raise it/);
  expect(api.requests.map(({ authorization }) => authorization)).toEqual(Array(4).fill(undefined));
});

test.each([
  [{ status: 401, body: { message: 'Bad credentials' } }, /401 \(Bad credentials\).*Renew GITHUB_TOKEN/],
  [{ status: 403, body: { message: 'Resource not accessible' } }, /403.*may read it/],
  [{ status: 410 }, /deleted/],
  [{ body: '<html>' }, /did not answer with JSON/],
  [{ body: { number: 1 } }, /no usable "title"/],
])('a bad answer is explained: %j', async (answer, message) => {
  const { api, store } = await setUp([]);
  api.first.push(answer);
  await expect(fetchIssue(store, 'acme/app#1')).rejects.toThrow(message);
});

test('a server that never answers is given up on', async () => {
  const { api, numbers } = await setUp([], { github: { timeoutSeconds: 0.05 } });
  api.first.push({ hang: true });
  await expect(numbers()).rejects.toThrow('gave no answer in 0.05 s');
});

test('one issue comes printable and redacted, open or closed', async () => {
  const reactions = { url: 'x', total_count: 9, '+1': 5, '-1': 1, laugh: 2, heart: 1 };
  const { store } = await setUp([
    issue(4, { state: 'closed', title: 'a\u001b[31m\nb', body: `It is ${TOKEN}`, reactions }),
  ]);
  expect(await fetchIssue(store, 'acme/app#4')).toMatchObject({
    state: 'closed',
    title: 'a b',
    body: 'It is [redacted]',
    url: 'https://git.example/acme/app/issues/4',
    votes: 5,
  });
});

const FROM_GH = {
  number: 8,
  title: 'From gh',
  state: 'OPEN',
  url: 'https://git.example/acme/app/issues/8',
  labels: [{ name: 'bug' }],
  comments: [{ author: { login: 'someone' }, body: 'Same here.' }],
  reactionGroups: [{ content: 'THUMBS_UP', users: { totalCount: 7 } }],
};

test("gh is asked only to list and view, and its JSON reads like the API's", async () => {
  const gh = `#!/bin/sh\necho "$1 $2 $GH_TOKEN" >> asked\n[ $2 = list ] && echo '${JSON.stringify([FROM_GH])}' || { echo 'not logged in' >&2; exit 4; }`;
  const { api, box, store } = await setUp([], { github: { command: 'bin/stand-in' } });
  box.write('bin/stand-in', gh);
  const expected = { repo: 'acme/app', number: 8, votes: 7, labels: ['bug'], comments: 1, state: 'open' };
  expect((await openIssues(store, 'acme/app', 10)).issues).toMatchObject([expected]);
  await expect(fetchIssue(store, 'acme/app#8')).rejects.toThrow('exited 4: not logged in');
  expect([box.read('asked'), api.requests]).toEqual(['issue list \nissue view \n', []]);

  for (const text of [
    JSON.stringify([FROM_GH], null, 2),
    JSON.stringify([[FROM_GH]]),
    `${JSON.stringify(FROM_GH)}\n`.repeat(2),
    JSON.stringify([{ ...FROM_GH, other: '"}] \\' }]).repeat(2),
    `${JSON.stringify(FROM_GH, null, 2)}\n`.repeat(2),
  ])
    expect(savedIssues(store, 'f', text)).toMatchObject([expected]);
  expect(() => savedIssues(store, 'f', '8\tOPEN\tFrom gh')).toThrow(/f is not JSON.*gh issue list --json/);
  expect(() => savedIssues(store, 'f', '[{"title": "x"}]')).toThrow('item 1 has no usable "number"');
});

test('names are read as people write them, and none can leave its path', () => {
  const repos = [' acme/app ', 'https://git.example/acme/app/', 'git@git.example:acme/app.git'];
  expect(repos.map(readRepo)).toEqual(Array(3).fill('acme/app'));
  expect(readRef('https://git.example/acme/app/issues/12#issuecomment-1')).toEqual({ repo: 'acme/app', number: 12 });
  for (const bad of ['app', 'acme/..', '../x', '--repo/x', 'acme/app?x=1']) {
    expect(() => readRepo(bad)).toThrow('owner/name');
    expect(() => readRef(`${bad}#1`)).toThrow('owner/name#12');
  }
});

test.each([
  ['- [ ] a\r\n- plain\r\n  * [x] b\r\n', ['a', 'b']],
  ['- [ ] a\n\n**Done when**\n- b is\n  wrapped\n1. c\n\nThanks.\n- d', ['b is wrapped', 'c']],
  ['## Acceptance Criteria:\n\nAll of:\n\n- [ ] a\n## Notes\n- b', ['a']],
  ['```\n- [ ] a\n```\n<!--\n- [ ] b\n-->\n- [ ] c\n### Code of Conduct\n- [x] I agree', ['c']],
  ['Only prose.', []],
])('the criteria of %j', (body, criteria) => {
  expect(criteriaOf({ body })).toEqual(criteria);
});
