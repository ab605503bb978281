// A user's program that touches all that depends on the runtime or the bundler: the addon, workers, files, HTTP, and each
// library that is loaded on demand. It prints what each stop gave, or why it failed. CommonJS has no top-level await.
import { EventEmitter, once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { wasm } from '@tensorloom/backend-wasm';
import { webgpu } from '@tensorloom/backend-webgpu';
import { webgpuSync } from '@tensorloom/backend-webgpu/sync';
import { getDevice, ones, registerBackend, setDefaultDevice, tensor } from '@tensorloom/core';
import { loadSafetensors, openRepository, readBytes, saveSafetensors, serializeSafetensors } from '@tensorloom/io';
import { chat, Engine, generate, loadAudio, loadImage, loadModel, loadTokenizer, pipeline } from '@tensorloom/models';
import { serve } from '@tensorloom/serve/server';

const [fixtures, ...wanted] = process.argv.slice(2);
const llama = join(fixtures, 'tiny-llama');
const scratch = mkdtempSync(join(tmpdir(), 'tensorloom-tour-'));
const messages = [{ role: 'user', content: 'Warp?' }];

function start(plugin) {
  registerBackend(plugin);
  return getDevice(plugin.name);
}

function product(device, side) {
  const x = ones([side, side], { device });
  return x.matmul(x).mean();
}

async function greedyIds(model) {
  const ids = [];
  for await (const id of generate(model, [1, 2, 3], { maxTokens: 4, temperature: 0, stopTokens: [] })) ids.push(id);
  return ids;
}

const stops = {
  webgpu: async () => product(await start(webgpu()), 8).item(),

  webgpuSync: async () => product(await start(webgpuSync()), 8).dataSync()[0],

  async threads() {
    const device = await start(wasm({ threads: 2 }));
    setDefaultDevice(device);
    return [device.info.limits.threads, await product(device, 256).item()];
  },

  async files() {
    const path = join(scratch, 'saved.safetensors');
    await saveSafetensors({ x: tensor([1, 2, 3]) }, path);
    const { tensors } = await loadSafetensors(path);
    writeFileSync(join(scratch, 'config.json'), '\ufeff{ "weave": "sergé" }', 'utf16le');
    return [[...(await tensors.get('x').data())], await (await openRepository(scratch)).readJson('config.json')];
  },

  blob: async () => (await readBytes(new Blob(['warp']))).name,

  /** A range of a compressed answer cannot be unpacked, so a request for one must decline compression. */
  async range() {
    const file = await serializeSafetensors({ x: tensor([1]) });
    let encodings;
    const server = createServer(({ headers }, response) => {
      if (headers.range) encodings = headers['accept-encoding'];
      response.end(file);
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const url = `http://127.0.0.1:${server.address().port}/`;
    await loadSafetensors(url, { filter: () => true }).finally(() => server.close());
    return encodings;
  },

  async hub() {
    const hub = createServer(({ url }, response) => {
      const file = join(llama, basename(url));
      const headers = { 'x-repo-commit': 'a'.repeat(40), etag: `"${basename(url)}"` };
      if (existsSync(file)) response.writeHead(200, headers).end(readFileSync(file));
      else response.writeHead(404, { ...headers, 'x-error-code': 'EntryNotFound' }).end();
    });
    await once(hub.listen(0, '127.0.0.1'), 'listening');
    const options = { endpoint: `http://127.0.0.1:${hub.address().port}`, cacheDir: join(scratch, 'cache') };
    return greedyIds(await loadModel('weaver/tiny', options).finally(() => hub.close()));
  },

  gguf: async () => greedyIds(await loadModel(join(fixtures, 'gguf/llama.gguf'))),

  async schema() {
    const reply = chat(await loadModel(llama), await loadTokenizer(llama), messages, { jsonSchema: { const: 'weft' } });
    return JSON.parse((await reply.result).text);
  },

  async pipeline() {
    const classify = await pipeline('text-classification', join(fixtures, 'tiny-bert-sequence'));
    return (await classify('The weaver sings.')).map(({ label, score }) => [label, score.toFixed(4)]);
  },

  async audio() {
    const lengths = [];
    for (const file of ['stereo.flac', 'stereo.mp3', 'stereo.ogg', 'stereo.opus'])
      lengths.push((await loadAudio(join(fixtures, 'audio', file))).samples.length);
    return lengths;
  },

  /** Interlaced pixels of less than a byte also need the runtime's compression streams. */
  async images() {
    const sums = [];
    for (const file of ['420.jpg', 'rgba-8.png', 'palette-4-interlaced.png']) {
      const { data } = await loadImage(join(fixtures, 'images', file));
      sums.push(data.reduce((sum, level) => sum + level, 0));
    }
    return sums;
  },

  async serve() {
    const language = {
      name: 'tiny',
      engine: new Engine(await loadModel(llama)),
      tokenizer: await loadTokenizer(llama),
    };
    const server = await serve({ language, port: 0 });
    const ask = (stream) => {
      const body = JSON.stringify({ model: 'tiny', messages, max_tokens: 4, temperature: 0, stream });
      return fetch(`${server.url}/chat/completions`, { method: 'POST', body });
    };
    try {
      return [(await (await ask(false)).json()).choices[0].message, (await (await ask(true)).text()).trim().slice(-6)];
    } finally {
      await server.close();
    }
  },

  /** A client that stalls is refused and cut off, and one that hangs up ends its reply. */
  async clients() {
    const replies = new EventEmitter();
    async function* endless(_ids, { signal, maxTokens }) {
      if (maxTokens === 0) return;
      replies.emit('start');
      await once(signal, 'abort');
      replies.emit('end');
      yield* [];
    }
    const engine = { model: await loadModel(llama), generate: endless };
    const language = { name: 'tiny', engine, tokenizer: await loadTokenizer(llama) };
    const post = ({ url }, body, length = body.length) => {
      const socket = connect(Number(new URL(url).port), '127.0.0.1');
      socket.write(`POST /v1/completions HTTP/1.1\r\nHost: localhost\r\nContent-Length: ${length}\r\n\r\n${body}`);
      return socket;
    };

    const patient = await serve({ language, port: 0 });
    const leaving = post(patient, '{ "prompt": "Warp" }');
    await once(replies, 'start');
    leaving.destroy();
    await once(replies, 'end');
    await patient.close();

    const impatient = await serve({ language, port: 0, clientTimeout: 50 });
    const stalled = post(impatient, '{', 9);
    const [refusal] = await once(stalled, 'data');
    await once(stalled, 'close');
    await impatient.close();
    return String(refusal).split(' ')[1];
  },
};

async function tour() {
  const results = {};
  for (const name of wanted.length > 0 ? wanted : Object.keys(stops))
    results[name] = await stops[name]().catch((error) => `FAILED: ${error.message}`);
  rmSync(scratch, { recursive: true });
  console.log(JSON.stringify(results));
}

tour();
