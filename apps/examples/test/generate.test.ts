import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { finish, greedyExample, runCli, startCli, tinyModel } from './cli.js';

const { prompt, count, text } = await greedyExample();
const flags = ['generate', '--backend', 'cpu', '--prompt', prompt, '--max-tokens', String(count)];
const local = [...flags, '--model', tinyModel];

test("stdout holds PyTorch's greedy text and nothing else, and stderr the speed", async () => {
  const { code, stdout, stderr } = await runCli([...flags, '--model', basename(tinyModel)], {
    cwd: dirname(tinyModel),
  });
  expect({ code, stdout }).toEqual({ code: 0, stdout: `${text}\n` });
  expect(stderr).toMatch(new RegExp(`^${count} tokens: .* [\\d.]+ tokens/s, on cpu`, 'm'));
});

test('without --max-tokens it stops where a short context ends', async () => {
  const { code, stdout } = await runCli(['generate', '--backend', 'cpu', '--model', tinyModel, '--prompt', prompt]);
  expect(code).toBe(0);
  expect(stdout.slice(0, text.length)).toBe(text);
});

test('a seed repeats a sample, and another seed gives another', async () => {
  const sample = async (seed) => (await runCli([...local, '--temperature', '1.5', '--seed', seed])).stdout;
  const first = await sample('1');
  expect(first.startsWith(prompt)).toBe(true);
  expect(await sample('1')).toBe(first);
  expect(await sample('2')).not.toBe(first);
});

test('a prompt may begin with a dash, and hold any character', async () => {
  const { code, stdout } = await runCli([...local, '--prompt', '- 織機 🧵']);
  expect(code).toBe(0);
  expect(stdout).toMatch(/^- 織機 🧵/);
});

test('a reader that leaves early causes no error', async () => {
  const child = startCli(local);
  child.stdout.destroy();
  const { code, stderr } = await finish(child);
  expect(code).toBe(0);
  expect(stderr).not.toMatch(/EPIPE|error/i);
});

test.each([
  ['a missing folder', ['--model', './no/such/folder'], /no\/such\/folder/],
  ['a folder with no model', ['--model', dirname(tinyModel)], /has no \w+\.json/],
  ['a backend that cannot start', ['--backend', 'absent'], /no such hardware/],
])('%s is one line and exit code 1', async (_, args, message) => {
  const { code, stdout, stderr } = await runCli([...local, ...args], { preload: 'backends/absent.js' });
  expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
  expect(stderr).toMatch(/^error: .*\n$/);
  expect(stderr).toMatch(message);
});

test('more tokens than fit is an error before any text', async () => {
  const { code, stdout, stderr } = await runCli([...local, '--max-tokens', '1000']);
  expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
  expect(stderr).toMatch(/^error: .*do not fit.*\n$/m);
});

describe('from a hub', () => {
  const env = { HF_ENDPOINT: '', HF_TOKEN: '', XDG_CACHE_HOME: '' };
  const hub = createServer((request, response) => {
    const [, name] = /^\/test\/tiny\/resolve\/main\/([\w.]+)$/.exec(request.url) ?? [];
    if (name && existsSync(join(tinyModel, name))) response.end(readFileSync(join(tinyModel, name)));
    else response.writeHead(404).end();
  });

  beforeAll(async () => {
    await once(hub.listen(0, '127.0.0.1'), 'listening');
    env.HF_ENDPOINT = `http://127.0.0.1:${hub.address().port}`;
    env.XDG_CACHE_HOME = mkdtempSync(join(tmpdir(), 'tensorloom-cache-'));
  });

  afterAll(() => {
    hub.close();
    rmSync(env.XDG_CACHE_HOME, { recursive: true });
  });

  test('the download shows on stderr, in plain lines when that is no terminal', async () => {
    const { code, stdout, stderr } = await runCli([...flags, '--model', 'test/tiny'], { env });
    expect({ code, stdout }).toEqual({ code: 0, stdout: `${text}\n` });
    expect(stderr).toMatch(/^\[#{20}\] 100% of .* model\.safetensors$/m);
    expect(stderr).not.toContain('\r');
  });

  test('an unknown model is one line and exit code 1', async () => {
    const { code, stdout, stderr } = await runCli([...flags, '--model', 'test/unknown'], { env });
    expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
    expect(stderr).toMatch(/^error: .*test\/unknown.*\n$/);
  });
});
