import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

/** A safetensors file with any header, true or not. */
export function rawFile(header, data = new Uint8Array()) {
  const json = Buffer.from(typeof header === 'string' ? header : JSON.stringify(header));
  return Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(json.length)).buffer), json, data]);
}

/** A well-formed file from `[name, dtype, shape, typed array]` rows, with no padding, so that offsets are unaligned. */
export function fileOf(...rows) {
  let end = 0;
  const fields = rows.map(([name, dtype, shape, values]) => {
    end += values.byteLength;
    return [name, { dtype, shape, data_offsets: [end - values.byteLength, end] }];
  });
  return rawFile(Object.fromEntries(fields), Buffer.concat(rows.map((row) => Buffer.from(row[3].buffer))));
}

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'tensorloom-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** A loopback server for one test. `handle` also gets how many requests came before. */
export async function serve(handle) {
  const requests = [];
  const server = createServer((request, response) => handle(request, response, requests.push(request) - 1));
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => new Promise((resolve) => server.close(resolve).closeAllConnections()));
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    /** From now on every connection is dropped. The port stays ours, so no other program can answer in our place. */
    goOffline() {
      server.closeAllConnections();
      server.on('connection', (socket) => socket.destroy());
    },
  };
}
