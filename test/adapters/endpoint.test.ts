import { once } from 'node:events';
import http from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { request } from '../../src/adapters/endpoint.ts';

test('a login in the URL is sent as Basic, whether or not its percent signs are escapes', async () => {
  const logins = [];
  const server = http.createServer(({ headers }, response) => {
    logins.push(atob(headers.authorization.replace('Basic ', '')));
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  for (const login of ['me:a%40b', 'me:100%sure'])
    await request(new URL(`http://${login}@127.0.0.1:${server.address().port}/`), {}, 30_000);
  expect(logins).toEqual(['me:a@b', 'me:100%sure']);
});
