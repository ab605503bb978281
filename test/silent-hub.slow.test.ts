// What the tests of published models do when the hub does not answer and nothing is in the cache.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { root } from '../scripts/programs.js';
import { tool } from '../scripts/workspace.js';

async function runWithSilentHub(CI: string) {
  const hub = createServer((socket) => socket.once('data', () => socket.destroy())).listen(0, '127.0.0.1');
  await once(hub, 'listening');
  const cache = mkdtempSync(join(tmpdir(), 'silent-hub-'));
  onTestFinished(() => {
    hub.close();
    rmSync(cache, { recursive: true });
  });
  const HF_ENDPOINT = `http://127.0.0.1:${(hub.address() as AddressInfo).port}`;
  const env = { ...process.env, CI, HF_ENDPOINT, XDG_CACHE_HOME: cache };
  const [node, vitest] = tool('vitest');
  const args = [vitest, 'run', 'models/test/published.test.ts', '-t', 'gpt2 tokenizes'];
  return promisify(execFile)(node, args, { cwd: root, env });
}

test('they are skipped aloud', async () => {
  expect((await runWithSilentHub('')).stderr).toContain('THE HUB DOES NOT ANSWER');
});

test('with CI=true they fail', async () => {
  await expect(runWithSilentHub('true')).rejects.toMatchObject({
    code: 1,
    stderr: expect.stringContaining('The hub does not answer, and with CI=true that is a failure'),
  });
});
