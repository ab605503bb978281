import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
const fixture = (name) => path(`../../models/test/fixtures/${name}`);
const BIN = [path('../bin/tensorloom-serve.js')];
const NPM_START = [path('../../../apps/examples/dist/main.js'), 'serve'];
const TINY = ['--model', fixture('tiny-llama'), '--backend', 'wasm', '--port', '0'];

function run(args, env = {}) {
  const child = spawn(process.execPath, args, { env: { ...process.env, TENSORLOOM_API_KEY: undefined, ...env } });
  onTestFinished(() => void child.kill('SIGKILL'));
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  const ended = once(child, 'close').then(([code]) => ({ code, ...output }));
  const listening = async () => {
    await Promise.race([once(child.stdout, 'data'), ended]);
    expect(output.stdout, output.stderr).toMatch(/^Serving at http:\/\/127\.0\.0\.1:\d+\/v1\n$/);
    return output.stdout.trim().split(' ').at(-1);
  };
  return { child, ended, listening };
}

test('serves both models behind the key from the environment, logs no prompt, and finishes a reply after SIGTERM', async () => {
  const flags = ['--name', 'llama', '--embedding-model', fixture('tiny-bert'), '--embedding-name', 'bert'];
  const { child, ended, listening } = run([...BIN, ...TINY, ...flags, '--max-sequences', '1'], {
    TENSORLOOM_API_KEY: 'secret',
  });
  const url = await listening();
  const headers = { authorization: 'Bearer secret' };
  const post = (route, body) => fetch(`${url}/${route}`, { method: 'POST', headers, body: JSON.stringify(body) });
  expect((await fetch(`${url}/models`)).status).toBe(401);
  expect((await post('embeddings', { model: 'bert', input: 'confidential' })).status).toBe(200);
  expect((await post('completions', { model: 'llama', prompt: 'confidential', max_tokens: 1000 })).status).toBe(400);

  const fields = { model: 'llama', prompt: 'confidential', n: 16, max_tokens: 25, logit_bias: { 70: 100 } };
  const running = await post('completions', { ...fields, stream: true, stream_options: { include_usage: true } });
  child.kill('SIGTERM');
  expect(await running.text()).toMatch(/"completion_tokens":400.*\n\ndata: \[DONE\]\n\n$/);
  const { code, stdout, stderr } = await ended;
  expect(code).toBe(0);
  expect(stdout + stderr).not.toMatch(/confidential|secret|Warning/);
}, 25_000);

test('npm start -- serve passes its flags on, and serves a GGUF file', async () => {
  const file = fixture('gguf/qwen2.gguf');
  const { listening } = run([...NPM_START, ...TINY, '--model', file]);
  const body = JSON.stringify({ model: file, messages: [{ role: 'user', content: 'abc' }], max_tokens: 3 });
  const response = await fetch(`${await listening()}/chat/completions`, { method: 'POST', body });
  expect((await response.json()).usage.completion_tokens).toBe(3);
  expect(await run([...NPM_START, '--help']).ended).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('--api-key'),
  });
});

test('a port in use is reported before any model loads', async () => {
  const other = createServer().listen(0, '127.0.0.1');
  onTestFinished(() => void other.close());
  await once(other, 'listening');
  const { code, stderr } = await run([...BIN, ...TINY, '--port', String(other.address().port)]).ended;
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(/^error: Cannot listen.*in use.*\n$/) });
});

test.each([
  [[], 2, /^error: name a model/],
  [[...TINY, '--host', '0.0.0.0'], 2, /^error: .*needs an API key\n$/],
  [[...TINY, '--port', '70000'], 2, /^error: .*--port.*from 0 to 65535/],
  [[...TINY, '--model', fixture('tiny-bert')], 1, /\nerror: .*'language' is needed\n$/],
])('mistake %# ends it with a line that names the cause', async (args, code, message) => {
  expect(await run([...BIN, ...args]).ended).toEqual({ code, stdout: '', stderr: expect.stringMatching(message) });
});
