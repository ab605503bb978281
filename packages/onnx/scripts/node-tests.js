// Runs ONNX's own node tests, which write-node-tests.py puts in a folder, on one backend, and prints the counts.
//
// Usage: node node-tests.js FOLDER [--backend cpu|wasm|webgpu] [--filter REGEX] [--shard INDEX/COUNT] [--refusals]

import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { cpu } from '@tensorloom/backend-cpu';
import { wasm } from '@tensorloom/backend-wasm';
import { webgpu } from '@tensorloom/backend-webgpu';
import { getDevice, registerBackend } from '@tensorloom/core';
import { runNodeTest } from './node-test.js';

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    backend: { type: 'string', default: 'cpu' },
    filter: { type: 'string', default: '' },
    shard: { type: 'string', default: '0/1' },
    refusals: { type: 'boolean', default: false },
  },
});
const [folder] = positionals;
const [shard, shards] = options.shard.split('/').map(Number);
for (const backend of [cpu(), wasm(), webgpu()]) registerBackend(backend);
const device = await getDevice(options.backend);

const names = (await readdir(folder)).filter((name) => new RegExp(options.filter).test(name)).sort();
if (names.length === 0) throw new Error(`${folder} has no such tests`);
/** @type {Record<string, Record<string, number>>} */
const counts = {};
for (const name of names.filter((_, i) => i % shards === shard)) {
  const { types, outcome, reason } = await runNodeTest(join(folder, name), device);
  counts[types] ??= { passed: 0, random: 0, refused: 0, failed: 0, wrong: 0 };
  counts[types][outcome]++;
  if (outcome === 'failed' || outcome === 'wrong') process.exitCode = 1;
  if (reason && (outcome !== 'refused' || (options.refusals && types !== 'other types'))) {
    console.log(`${outcome} ${name}: ${reason.replace(/\s+/g, ' ').slice(0, 200)}`);
  }
}
for (const [types, row] of Object.entries(counts).sort()) {
  const total = Object.values(row).reduce((a, b) => a + b);
  const parts = Object.entries(row).map(([outcome, count]) => `${count} ${outcome}`);
  console.log(
    `${device.name}, ${types}: of ${total}, ${parts.join(', ')} (${((100 * row.passed) / total).toFixed(1)}% pass)`,
  );
}
process.exit();
