import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { wasm } from '@tensorloom/backend-wasm';
import { type Device, getDevice, registerBackend } from '@tensorloom/core';
import { dequantize } from '@tensorloom/core/fused';
import { mapPacked } from '@tensorloom/core/toolkit';
import { loadGguf, openGguf } from '@tensorloom/io';
import { beforeEach, expect, test } from 'vitest';
import { fixture, freshDevice, rawFile, scratchFolder, serve } from './files.js';
import { expectTypesUnpack } from './gguf.suite.js';
import { ggufOf, patched, ranged, uint32, uint64 } from './gguf-files.js';

const read = (name) => readFileSync(fixture(`gguf/${name}`));
const TYPES = read('types.gguf');
const PARTS = [1, 2, 3].map((part) => `split-0000${part}-of-00003.gguf`);
const SPLIT = Object.fromEntries(PARTS.map((name) => [name, read(name)]));
const LARGE = ggufOf([['x', 0, [2 ** 20], Buffer.alloc(2 ** 22)]]);
const refusal = (name, message) => ({ name, message: expect.stringMatching(message) });

let device: Device;
beforeEach(async (context) => {
  device = await freshDevice(context);
});

async function freshWasm(name) {
  registerBackend(wasm({ name, threads: 1 }));
  return getDevice(name);
}

async function readAll(file) {
  const names = [];
  for await (const [name, tensor] of file.read()) {
    names.push(name);
    tensor.dispose();
  }
  return names;
}

test('each type unpacks as in Python, on the CPU and on Wasm', async () => {
  await expectTypesUnpack(device);
  await expectTypesUnpack(await freshWasm('types'));
  expect(device.stats().liveTensors).toBe(0);
});

test('metadata has every kind of value, and a quantised tensor stays packed', async () => {
  const { metadata, tensors } = await loadGguf(new Blob([TYPES]), { filter: (name) => name === 'Q5_0' });
  expect(metadata).toEqual({
    'general.architecture': 'test',
    ...{ uint8: 200, int8: -3, uint16: 60000, int16: -300, uint32: 2 ** 31, int32: -7 },
    ...{ uint64: 2n ** 63n + 1n, int64: -(2 ** 40), float32: 0.5, float64: 0.1, bool: true },
    texts: ['warp', '\ufeffwéft', '', '🧵'],
    lists: [[1, 2], [3]],
  });
  expect([...tensors]).toMatchObject([['Q5_0', { bits: 5, groupSize: 32, shape: [2, 1, 96] }]]);
  expect(device.stats().liveBytes).toBe(6 * 22);
  tensors.get('Q5_0').dispose();
  expect(device.stats().liveTensors).toBe(0);
});

test('a tensor of several parts has each block in its place, and takes the memory of its file', async () => {
  const fast = await freshWasm('parts');
  const { tensors: small } = await loadGguf(TYPES, {
    device: fast,
    dtype: 'float32',
    filter: (name) => name === 'Q6_K',
  });
  const blocks = await small.get('Q6_K').reshape([4, 256]).array();
  // That tensor is the file's last. Three of its blocks repeat, so that the second part does not start as the first.
  const rows = 2 ** 14 + 5;
  const file = ggufOf([['x', 14, [rows, 256], Buffer.alloc(rows * 210, TYPES.subarray(-864, -864 + 3 * 210))]]);
  const weight = (await loadGguf(file, { device: fast })).tensors.get('x');
  const { liveBytes, pooledBytes } = fast.stats();
  expect((liveBytes + pooledBytes) / file.length).toBeLessThan(1.01);
  const picked = [0, 2 ** 14 - 1, 2 ** 14, rows - 1];
  for (const row of picked) {
    const values = dequantize(mapPacked(weight, (part) => part.slice([row, row + 1])));
    expect(await values.array()).toEqual([blocks[row % 3]]);
  }
});

test('a split file is read from its first part, from disk and from a server', async () => {
  await expectTypesUnpack(device, fixture(`gguf/${PARTS[0]}`));
  const { url } = await serve(ranged(SPLIT));
  const reports = [];
  const { tensors } = await loadGguf(`${url}/${PARTS[0]}?download=1`, { onProgress: (each) => reports.push(each) });
  const total = Buffer.concat(Object.values(SPLIT)).length;
  expect([tensors.size, reports.at(-1)]).toEqual([11, { file: PARTS[0], loaded: total, total }]);
  expect(reports).toEqual(reports.toSorted((a, b) => a.loaded - b.loaded));
});

test('a split file that is not whole is refused before any tensor is read', async () => {
  const open = (change, file = PARTS[0]) => {
    const files = Object.entries({ ...SPLIT, ...change }).filter(([, bytes]) => bytes);
    return openGguf(new Map(files.map(([name, bytes]) => [name, new Blob([bytes])])), { file });
  };
  await expect(open({}, PARTS[1])).rejects.toMatchObject(refusal('FormatError', /part 2 of 3; name the first/));
  await expect(open({ [PARTS[2]]: undefined })).rejects.toMatchObject(refusal('FileError', /has no split-00003/));
  await expect(open({ [PARTS[2]]: SPLIT[PARTS[1]] })).rejects.toMatchObject(refusal('FormatError', /not its part 3/));
  await expect(open({ [PARTS[2]]: SPLIT[PARTS[2]].subarray(0, -99) })).rejects.toThrow(/00003-of.*truncated/);
  await expect(loadGguf(SPLIT[PARTS[0]])).rejects.toThrow(/first of 3 parts.*-00001-of-00003\.gguf/);
});

const overwritten = (at, patch) => Buffer.from(TYPES).fill(patch, at, at + patch.length);

// After a matrix's name come the number of axes, two lengths, the type and the offset.
test.each([
  ['no bytes', new Uint8Array(), /is empty/],
  ['a safetensors file', rawFile({}), /a safetensors file/],
  ['version 1', overwritten(4, uint32(1)), /version 1,/],
  ['big-endian numbers', overwritten(4, uint32(3 << 24)), /big-endian/],
  ['too many tensors', overwritten(8, uint64(2n ** 62n)), /claims \d+ tensors/],
  ['a tensor too few', overwritten(8, uint64(10)), /goes on past its last tensor/],
  ['too many settings', overwritten(16, uint64(2 ** 30)), /claims 1073741824 settings/],
  ['a long list', patched(TYPES, 'texts', 8, uint64(2 ** 40)), /"texts" claims \d+ items/],
  ['a long text', patched(TYPES, 'warp', 0, uint64(2 ** 31)), /"texts" claims \d+ bytes/],
  ['an unknown kind of value', patched(TYPES, 'bool', 0, uint32(13)), /"bool" has a value of the unknown type 13/],
  ['five axes', patched(TYPES, 'Q4_K', 0, uint32(5)), /5 axes/],
  ['a broken block', patched(TYPES, 'Q4_K', 4, uint64(500)), /"Q4_K" has rows of 500/],
  ['an absurd shape', patched(TYPES, 'Q4_K', 12, uint64(2n ** 63n)), /impossible shape/],
  ['an unknown type', patched(TYPES, 'Q4_K', 20, uint32(99)), /"Q4_K" has the unknown type 99/],
  ['an overlap', patched(TYPES, 'Q6_K', 24, uint64(32)), /"Q6_K", 32, overlaps/],
  ['an offset past the end', patched(TYPES, 'Q6_K', 24, uint64(2 ** 40)), /"Q6_K", \d+, leaves a gap/],
  ['an odd alignment', ggufOf([], { 'general.alignment': 24 }), /no power of two/],
  ['a name twice', ggufOf(Array(2).fill(['x', 0, [1], Buffer.alloc(4)])), /"x" twice/],
])('a file with %s is refused', async (_, file, message) => {
  await expect(loadGguf(file)).rejects.toMatchObject(refusal('FormatError', message));
  expect(device.stats().uploadedBytes).toBe(0);
});

test('a file that is cut anywhere is refused, though its last padding may be missing', async () => {
  for (let length = 1; length < TYPES.length - 24; length += 13) {
    await expect(loadGguf(TYPES.subarray(0, length))).rejects.toMatchObject(refusal('FormatError', /truncated/));
  }
  expect(device.stats().uploadedBytes).toBe(0);
  expect((await openGguf(TYPES.subarray(0, -24))).tensors.size).toBe(11);
});

test('a server that hides the size gives a whole file, and of a truncated one nothing stays', async () => {
  const { url } = await serve((request, response) => {
    response.write(request.url === '/cut' ? TYPES.subarray(0, -100) : TYPES);
    response.end();
  });
  await expect(loadGguf(`${url}/cut`)).rejects.toMatchObject(refusal('FormatError', /truncated/));
  expect(device.stats().liveTensors).toBe(0);
  expect((await loadGguf(`${url}/whole`)).tensors.size).toBe(11);
});

test('another type, or a truncated file, costs only its header, from a server and from the hub', async () => {
  const other = ggufOf([
    ['x', 0, [2 ** 20], Buffer.alloc(2 ** 22)],
    ['y', 10, [256], Buffer.alloc(84)],
  ]);
  const handle = ranged({ 'other.gguf': other, 'cut.gguf': LARGE.subarray(0, -1) });
  const { url } = await serve(handle);
  const hub = { endpoint: url, cacheDir: scratchFolder() };
  for (const [file, message] of Object.entries({ 'other.gguf': /"y".*type Q2_K.*Q4_0/, 'cut.gguf': /truncated/ })) {
    await expect(loadGguf(`${url}/${file}`)).rejects.toMatchObject(refusal('FormatError', message));
    await expect(openGguf('a/b', { ...hub, file }).then(readAll)).rejects.toMatchObject(
      refusal('FormatError', message),
    );
  }
  expect(handle.sent).toBe(4 * 2 ** 16);
  expect([...(await loadGguf(other, { filter: (name) => name === 'x' })).tensors.keys()]).toEqual(['x']);
});

test("the hub's file opens offline once its tensors have been read", async () => {
  const server = await serve(ranged(SPLIT));
  const options = { endpoint: server.url, cacheDir: scratchFolder(), file: PARTS[0], retries: 0 };
  await expect(openGguf('a/b', { ...options, file: 'none.gguf' })).rejects.toThrow(/404.*none\.gguf/);
  const names = await readAll(await openGguf('a/b', options));
  server.goOffline();
  expect(await readAll(await openGguf('a/b', options))).toEqual(names);
  expect(names).toHaveLength(11);
});

test('a file that is replaced after its header was read is refused', async () => {
  const path = join(scratchFolder(), 'model.gguf');
  writeFileSync(path, TYPES);
  const file = await openGguf(path);
  writeFileSync(path, patched(TYPES, 'int32', 4, uint32(8)));
  await expect(readAll(file)).rejects.toMatchObject(refusal('FileError', /changed while/));
});

test('a value that is too large for float16 is refused, and fits float32', async () => {
  // A scale of 2¹⁵, and codes of 2.
  const file = ggufOf([['x', 8, [32], Buffer.alloc(34, 2).fill(Buffer.of(0, 0x78), 0, 2)]]);
  await expect(loadGguf(file, { dtype: 'float16' })).rejects.toMatchObject(refusal('FormatError', /"x".*wider dtype/));
  expect(device.stats().liveTensors).toBe(0);
  expect(await (await loadGguf(file, { dtype: 'float32' })).tensors.get('x').array()).toEqual(Array(32).fill(65536));
  expect((await loadGguf(TYPES, { dtype: 'float16' })).tensors.get('Q6_K').dtype).toBe('float16');
});

test('after an abort nothing stays allocated', async () => {
  const controller = new AbortController();
  const onProgress = ({ loaded }) => loaded > 2000 && controller.abort();
  await expect(loadGguf(TYPES, { signal: controller.signal, onProgress })).rejects.toMatchObject({
    name: 'AbortError',
  });
  expect(device.stats()).toMatchObject({ liveTensors: 0, liveBytes: 0 });
});
