import { once } from 'node:events';
import http from 'node:http';
import { describe, expect, onTestFinished, test } from 'vitest';
import { sha256 } from '../../../src/base/text.ts';
import { tell } from '../../../src/core/alerts/tell.ts';
import { decide, edit } from '../../support/proposals.ts';
import { isRunning, until } from '../../support/sandbox.ts';
import { at, mail, NOTIFY, tick, watched } from '../../support/watching.ts';

const overdue = (more = {}) => watched({ a: { schedule: '0 * * * *' } }, { a: ['02T07:00'] }, more);

/** The ticks at which a message went out. */
async function sentAt(box, ...times) {
  const sent = [];
  for (const time of times) if ((await tick(box, time)).json.alerts.sent > 0) sent.push(time);
  return sent;
}

async function endpoint(status = 200) {
  const requests = [];
  const server = http.createServer(async (request, response) => {
    requests.push({
      url: request.url,
      headers: request.headers,
      body: Buffer.concat(await request.toArray()).toString(),
    });
    if (status) response.writeHead(status).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

test('a notifier that fails twice delivers on the third tick, once', async () => {
  const box = await overdue({ notify: { command: `echo >> tries; [ $(wc -l < tries) -gt 2 ] && ${NOTIFY.command}` } });
  expect((await tick(box, '02T09:00')).stderr).toMatch(
    /notify.command: it exited 1[\s\S]*tried again[\s\S]*a is overdue/,
  );
  expect((await box.run('loopkeeper alerts')).stdout).toContain('not sent yet');
  expect([await sentAt(box, '02T09:15', '02T09:30', '02T09:45'), mail(box).length]).toEqual([['02T09:30'], 1]);
});

test('an outage that ends while the notifier is down is still told', async () => {
  const box = await overdue();
  box.write('down', '');
  await tick(box, '02T09:00');
  await box.seed('a', [{ at: at('02T09:05') }]);
  await tick(box, '02T09:15');
  box.remove('down');
  await sentAt(box, '02T09:30', '02T09:45');
  expect(mail(box)).toEqual([expect.stringContaining('Over now, but not delivered at the time: a is overdue')]);
});

test('a hanging notifier blocks no job and no other tick, and is ended with its children', async () => {
  const box = await overdue({ notify: { command: 'sleep 300 & echo $! >> pids; wait', timeoutSeconds: 5 } });
  const first = tick(box, '02T09:00');
  await until(() => box.exists('pids'));
  const [job, second] = await Promise.all([box.run('loop-run b -- echo ran'), tick(box, '02T09:00')]);
  expect([job.stdout, second.code]).toEqual(['ran\n', 1]);
  expect((await first).json.alerts).toMatchObject({
    pending: 1,
    errors: [expect.stringContaining('no answer in 5 s')],
  });
  await until(() => !box.read('pids').trim().split('\n').some(isRunning));
});

test('racing watchdogs send one message', async () => {
  const box = await overdue();
  await Promise.all([1, 2, 3, 4].map(() => tick(box, '02T09:00')));
  expect([mail(box).length, (await box.run('loopkeeper verify')).code]).toEqual([1, 0]);
});

test('with no route, alerts go to stderr, and a quiet tick prints nothing', async () => {
  const box = await overdue({ notify: undefined });
  const quiet = (time) => box.run(`freshness-watchdog --quiet --at 2026-03-${time}Z`);
  expect(await quiet('02T09:00')).toMatchObject({ stdout: '', stderr: expect.stringContaining('a is overdue') });
  expect(await quiet('02T09:15')).toMatchObject({ code: 1, stdout: '', stderr: '' });
});

test('reminders come after 4, 8 and 16 hours', async () => {
  const times = ['02T09:00', '02T12:45', '02T13:00', '02T20:45', '02T21:00', '03T12:45', '03T13:00'];
  const box = await overdue();
  expect(await sentAt(box, ...times)).toEqual(['02T09:00', '02T13:00', '02T21:00', '03T13:00']);
  expect(mail(box)[3]).toContain('Still: a is overdue: it was due at 2026-03-02 08:00 (29 h ago)');
});

test('a problem that comes and goes within four hours is told once', async () => {
  const box = await overdue();
  const sent = await sentAt(box, '02T08:15');
  for (const hour of ['08', '09', '10']) {
    await box.seed('a', [{ at: at(`02T${hour}:40`) }]);
    sent.push(...(await sentAt(box, `02T${hour}:45`, `02T${String(Number(hour) + 1).padStart(2, '0')}:15`)));
  }
  expect([...sent, ...(await sentAt(box, '02T12:15'))]).toEqual(['02T08:15', '02T08:45', '02T12:15']);
});

test('200 jobs failing alike make one message, also when they fail over several ticks', async () => {
  const all = Array.from({ length: 200 }, (_, i) => `job${i}`);
  const box = await watched(Object.fromEntries(all.map((job) => [job, { schedule: '0 0 1 1 *' }])));
  const fail = (jobs, time) =>
    box.seed(
      'x',
      jobs.map((job, i) => ({ job, at: at(time), status: 'error', error: `401 for request ${i}` })),
    );
  await fail(all.slice(0, 150), '02T07:00');
  await tick(box, '02T07:15');
  await fail(all.slice(150), '02T07:20');
  expect((await tick(box, '02T07:30')).json.failing).toHaveLength(200);
  expect(mail(box)).toEqual([
    expect.stringMatching(/^.*: 150 alerts\n150 jobs are failing: job0, .* and 140 more. For example: .*\n$/),
  ]);

  const screen = (await box.run('loopkeeper status --at 2026-03-02T07:30Z')).stdout.trimEnd().split('\n');
  expect([screen.length <= 24, screen.filter((line) => line.length > 80)]).toEqual([true, []]);
});

test('acknowledging stops the reminders and not the recovery; a snooze ends', async () => {
  const box = await watched(
    { a: { schedule: '0 * * * *' }, b: { schedule: '0 * * * *' } },
    { a: ['02T07:00'], b: ['02T07:00'] },
  );
  await tick(box, '02T09:00');
  const [first] = (await box.run('loopkeeper alerts --json')).json.alerts;
  await box.run(`loopkeeper alerts ack ${first.id.slice(0, 5)}`);
  await box.run('loopkeeper alerts snooze b 1d --at 2026-03-02T09:00Z');
  expect(await sentAt(box, '03T08:45', '03T09:00')).toEqual(['03T09:00']);
  await box.seed('a', [{ at: at('03T09:05') }]);
  await tick(box, '03T09:15');
  expect(mail(box).slice(1)).toEqual([
    expect.stringMatching(/1 alert\nStill: b /),
    expect.stringContaining('a has recovered'),
  ]);
  expect([
    (await box.run('loopkeeper alerts ack nobody')).code,
    (await box.run('loopkeeper alerts snooze b soon')).code,
  ]).toEqual([2, 2]);
});

test('an alert that is unsilenced is reminded of again, whichever way it was silenced', async () => {
  const box = await overdue();
  await tick(box, '02T09:00');
  await box.run('loopkeeper alerts ack a');
  await box.run('loopkeeper alerts snooze a 9d --at 2026-03-02T09:00Z');
  const clear = async (verb, flags = '') =>
    (await box.run(`loopkeeper alerts ${verb} a --clear --json --at 2026-03-03T09:00Z${flags}`)).json.unsilenced;
  expect([await clear('ack', ' --dry-run'), await sentAt(box, '03T09:00')]).toEqual([[expect.any(String)], []]);
  expect([await clear('snooze'), await clear('ack')]).toEqual([[expect.any(String)], []]);
  expect(await sentAt(box, '03T09:15')).toEqual(['03T09:15']);
});

test('approvals, rollbacks, a spent budget and a broken config take the same path, without waiting for a tick', async () => {
  const box = await watched(
    { a: { timeoutSeconds: 60 }, b: { maxRunUsd: 2 } },
    { a: [{ seconds: 0.2 }] },
    { budget: { dailyUsd: 1 } },
  );
  const [{ id }] = (await decide(box, edit('a', 60, 1))).pending;
  await box.run(`loopkeeper approve ${id}`);
  const steps = [
    () => box.run('loop-run a -- sleep 30'),
    () => box.run('loop-run b -- true'),
    () => box.append('loopkeeper.yaml', '\n]') ?? box.run('loop-run a -- true'),
  ];
  for (const [i, step] of steps.entries()) {
    await step();
    await until(
      () => box.ledger('alerts', { type: 'alert.sent' }).length === i + 2 && !box.exists('state/alerts.sending'),
    );
  }
  await box.run('freshness-watchdog');
  expect(mail(box)).toEqual(
    [`approve ${id}`, 'was rolled back', 'It has stopped b', 'The config cannot be used'].map((text) =>
      expect.stringContaining(text),
    ),
  );
});

describe('a webhook', () => {
  const text = expect.stringContaining('a is failing');
  test.each([
    [
      'json',
      { title: expect.stringContaining('1 alert'), text, alerts: [{ kind: 'failing', name: 'a', purpose: 'new' }] },
    ],
    ['slack', { text: expect.stringContaining('&lt;!channel&gt; @everyone') }],
    ['discord', { content: text, allowed_mentions: { parse: [] } }],
    ['telegram', { chat_id: '-100', text }],
    ['ntfy', text],
  ])('gets the %s shape, at a URL from the env file', async (format, body) => {
    const { url, requests } = await endpoint();
    const runs = { a: [{ at: at('02T07:00'), status: 'error', error: '<!channel> @everyone' }] };
    const box = await watched({ a: { schedule: '0 7 * * *' } }, runs, {
      notify: { webhook: `${url}/$HOOK`, format, chatId: '-100' },
    });
    box.write('.env', 'HOOK=secret-path');
    await tick(box, '02T07:15');
    expect(
      requests.map((request) => [request.url, format === 'ntfy' ? request.body : JSON.parse(request.body)]),
    ).toMatchObject([[`/secret-path${format === 'discord' ? '?wait=true' : ''}`, body]]);
  });

  test('gets a long letter in parts, with no word cut', async () => {
    const { url, requests } = await endpoint();
    const box = await watched({}, {}, { notify: { webhook: url, format: 'discord' } });
    const words = Array.from({ length: 50 }, (_, i) => sha256(`${i}`));
    await tell(await box.store(), { kind: 'checkpoint', subject: '1', name: 'checkpoint', message: words.join(' ') });
    const parts = requests.map(({ body }) => JSON.parse(body).content);
    expect([parts.length, parts.join(' ').split('\n')[1].split(' ')]).toEqual([2, words]);
  });

  test.each([
    [500, 'answered 500'],
    [302, 'answered 302'],
    [0, 'gave no answer'],
  ])('that answers %i has not delivered, and its URL stays secret', async (status, cause) => {
    const { url } = await endpoint(status);
    const box = await overdue({ notify: { webhook: `${url}/secret-path`, timeoutSeconds: 1 } });
    const result = await tick(box, '02T09:00');
    expect(result.json.alerts).toMatchObject({ sent: 0, pending: 1, errors: [expect.stringContaining(cause)] });
    expect(result.stderr + box.read('state/alerts.jsonl')).not.toContain('secret-path');
    expect((await box.run('loopkeeper alerts test')).code).toBe(3);
  });
});

test('the heartbeat is pinged on each tick, with /fail while alerts cannot be delivered', async () => {
  const { url, requests } = await endpoint();
  const box = await overdue({ watchdog: { heartbeat: `${url}/ping` } });
  await tick(box, '02T07:30');
  await tick(box, '02T07:45', ' --check-only');
  box.write('down', '');
  await tick(box, '02T09:00');
  expect(requests.map((request) => request.url)).toEqual(['/ping', '/ping/fail']);
});
