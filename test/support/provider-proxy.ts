// The mock provider under the real providers' host names, behind an HTTPS proxy on loopback.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import http from 'node:http';
import net from 'node:net';
import path from 'node:path';
import { onTestFinished } from 'vitest';

const HOSTS = ['api.anthropic.com', 'api.openai.com', 'generativelanguage.googleapis.com'];

/** Gives `tls` for the server and `authority`, the file to trust. Codex refuses a certificate that is its own issuer. */
export function makeCertificate(folder) {
  const at = (file) => path.join(folder, file);
  // An empty config keeps out the extensions that the system's adds.
  fs.writeFileSync(at('openssl.cnf'), '[req]\ndistinguished_name = name\n[name]\n');
  const make = (name, ...more) => {
    const request = 'req -x509 -config openssl.cnf -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'.split(
      ' ',
    );
    const files = ['-subj', `/CN=Test ${name}`, '-keyout', `${name}.key`, '-out', `${name}.pem`];
    execFileSync('openssl', [...request, ...files, ...more], { cwd: folder, stdio: 'pipe' });
  };
  make('authority', '-addext', 'basicConstraints=critical,CA:TRUE', '-addext', 'keyUsage=keyCertSign');
  const names = `subjectAltName=${HOSTS.map((host) => `DNS:${host}`)}`;
  make('server', '-CA', 'authority.pem', '-CAkey', 'authority.key', '-addext', names);
  return {
    tls: { key: fs.readFileSync(at('server.key')), cert: fs.readFileSync(at('server.pem')) },
    authority: at('authority.pem'),
  };
}

/** Tunnels the providers' hosts to `provider`, and lists in `refused` whatever else it is asked for. */
export async function startProxy(provider) {
  const refused = [];
  const sockets = [];
  const server = http.createServer((request, response) => {
    refused.push(request.url);
    response.writeHead(403).end();
  });
  server.on('connection', (socket) => sockets.push(socket));
  server.on('connect', (request, client, head) => {
    client.on('error', () => {});
    if (!HOSTS.some((host) => request.url === `${host}:443`)) {
      refused.push(request.url);
      client.end('HTTP/1.1 403 Forbidden\r\n\r\n');
      return;
    }
    const upstream = net.connect(Number(new URL(provider.url).port), '127.0.0.1', () => {
      client.write('HTTP/1.1 200 Connection Established\r\n\r\n');
      upstream.write(head);
      client.pipe(upstream).pipe(client);
    });
    upstream.on('error', () => client.destroy());
    client.on('close', () => upstream.destroy());
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return { url: `http://127.0.0.1:${server.address().port}`, refused };
}
