import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

export const filesOf = (folder) =>
  Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name))]));

/** A hub on loopback with one model, `test/tiny`. While `stalls` is set, it sends half of the weights and then waits. */
export async function serveHub(files) {
  const hub = { stalls: false, sent: [] };
  const server = createServer(({ url }, response) => {
    const name = url.replace('/test/tiny/resolve/main/', '');
    response.setHeader('access-control-allow-origin', '*').setHeader('cache-control', 'no-store');
    // As the real one does, it will not tell an unknown model from a private one.
    if (name === url) return response.writeHead(401).end();
    if (!Object.hasOwn(files, name)) return response.writeHead(404).end();
    const bytes = files[name];
    hub.sent.push(name);
    response.writeHead(200, { 'content-length': bytes.length });
    if (hub.stalls && name.endsWith('.safetensors')) response.write(bytes.subarray(0, bytes.length / 2));
    else response.end(bytes);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return Object.assign(hub, { url: `http://127.0.0.1:${server.address().port}` });
}
