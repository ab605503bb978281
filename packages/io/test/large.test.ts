import { appendFileSync, closeSync, openAsBlob, openSync, truncateSync, writeFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { cpu } from '@tensorloom/backend-cpu';
import { defaultDevice, getDevice, registerBackend, tensor } from '@tensorloom/core';
import { loadNpy, loadSafetensors, openRepository, readBytes, serializeNpy } from '@tensorloom/io';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { THOROUGH } from '../../../test/thorough.js';
import { fileOf, freshDevice, npyFile, rawFile, scratchFolder, startProgram } from './files.js';

beforeEach(freshDevice);

const MIB = 2 ** 20;
// NTFS would really write these files, which elsewhere are holes.
const withSparseFiles = test.skipIf(process.platform === 'win32');

test('a tensor that lies past 4 GiB is found', async () => {
  const [filler, count] = [new Uint8Array(MIB), 4097];
  const end = count * MIB;
  const header = rawFile({
    filler: { dtype: 'U8', shape: [count, MIB], data_offsets: [0, end] },
    last: { dtype: 'U8', shape: [2], data_offsets: [end, end + 2] },
  });
  const chunks = [header, ...Array(count).fill(filler), Uint8Array.of(7, 8)];
  const headers = { 'content-length': String(header.length + end + 2) };
  vi.stubGlobal('fetch', async () => new Response(ReadableStream.from(chunks), { headers }));
  onTestFinished(() => vi.unstubAllGlobals());
  const { tensors } = await loadSafetensors('https://models.invalid/w', { filter: (name) => name === 'last' });
  expect(await tensors.get('last').array()).toEqual([7, 8]);
});

withSparseFiles("so it is in a file's Blob, whose size Node 20 gets wrong", THOROUGH, async () => {
  const end = 4097 * MIB;
  const header = rawFile({
    filler: { dtype: 'U8', shape: [4097, MIB], data_offsets: [0, end] },
    last: { dtype: 'U8', shape: [2], data_offsets: [end, end + 2] },
  });
  const path = join(scratchFolder(), 'w.safetensors');
  writeFileSync(path, header);
  truncateSync(path, header.length + end);
  appendFileSync(path, Uint8Array.of(7, 8));
  const { tensors } = await loadSafetensors(await openAsBlob(path), { filter: (name) => name === 'last' });
  expect(await tensors.get('last').array()).toEqual([7, 8]);
});

withSparseFiles('a file is streamed with one tensor on the host at a time', async () => {
  const [count, size] = [5, 128 * MIB];
  const numbers = Array.from({ length: count }, (_, i) => i + 1);
  const entries = numbers.map((n) => [
    `t${n}`,
    { dtype: 'U8', shape: [size], data_offsets: [(n - 1) * size, n * size] },
  ]);
  const header = rawFile(Object.fromEntries(entries));
  const folder = scratchFolder();
  const file = openSync(join(folder, 'model.safetensors'), 'w');
  writeSync(file, header);
  for (const n of numbers) writeSync(file, Uint8Array.of(n), 0, 1, header.length + n * size - 1);
  closeSync(file);

  const { lastBytes, growth } = await json(startProgram('stream-weights.js', folder).stdout);
  expect(lastBytes).toEqual(numbers);
  // The CPU device holds one tensor too. A second on the host would make three.
  expect(growth).toBeLessThan(3 * size);
});

withSparseFiles('a file too large to read whole is refused unread', async () => {
  const folder = scratchFolder();
  const path = join(folder, 'config.json');
  writeFileSync(path, '{');
  truncateSync(path, 5000 * MIB);
  const refusal = (limit) => ({ name: 'LimitError', message: expect.stringMatching(`5242880000 bytes.* is ${limit}`) });
  await expect(readBytes(path)).rejects.toMatchObject(refusal(4096 * MIB));
  await expect((await openRepository(folder)).readJson('config.json')).rejects.toMatchObject(refusal(256 * MIB));
});

test("a tensor past the device's limit is refused before any is read", async () => {
  const start = () => {
    const backend = cpu().start();
    backend.info.limits.maxBufferSize = 64;
    return backend;
  };
  registerBackend({ ...cpu({ name: 'narrow' }), start });
  const device = await getDevice('narrow');
  const file = fileOf(['a', 'U8', [1], Uint8Array.of(1)], ['b', 'BF16', [20], new Uint16Array(20)]);
  const array = npyFile("{'descr': '<f4', 'fortran_order': False, 'shape': (20,)}", new Uint8Array(80));
  const refusal = { name: 'LimitError', message: expect.stringMatching(/80 bytes as float32.* at most 64.*dtype/) };
  await expect(loadSafetensors(file, { device })).rejects.toMatchObject(refusal);
  await expect(loadNpy(array, { device })).rejects.toMatchObject(refusal);
  expect(device.stats().uploadedBytes).toBe(0);
  expect((await loadSafetensors(file, { device, dtype: 'float16' })).tensors.size).toBe(2);
});

test('a large tensor is saved in parts', async () => {
  const values = new Int32Array(8 * MIB + 1).map((_, i) => i);
  const read = vi.spyOn(defaultDevice().backend, 'read');
  const file = await serializeNpy(tensor(values));
  expect(read.mock.calls.map(([, , length]) => length)).toEqual([16 * MIB, 16 * MIB, 4]);
  expect(Buffer.compare(file.subarray(128), Buffer.from(values.buffer))).toBe(0);
});

test('long tensors that need converting come out whole, one after the other', async () => {
  const make = (Type, length, offset) => Type.from({ length }, (_, i) => (i % 251) + offset);
  const [brain, small] = [make(Uint16Array, 150_001, 0x4000), make(Int8Array, 70_000, -125)];
  const file = fileOf(['brain', 'BF16', [brain.length], brain], ['small', 'I8', [small.length], small]);
  const { tensors } = await loadSafetensors(file);
  const holds = async (name, expected) => Buffer.from(expected.buffer).equals(await tensors.get(name).bytes());
  expect(
    await holds(
      'brain',
      Uint32Array.from(brain, (bits) => bits << 16),
    ),
  ).toBe(true);
  expect(await holds('small', Int32Array.from(small))).toBe(true);
});
