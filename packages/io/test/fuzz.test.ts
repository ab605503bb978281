import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { defaultDevice } from '@tensorloom/core';
import { loadNpy, loadSafetensors, openRepository } from '@tensorloom/io';
import fc from 'fast-check';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { damagedBytes, damagedJson, fuzz } from './damage.js';
import { fileOf, fixture, freshDevice, rawFile, scratchFolder } from './files.js';

beforeEach(freshDevice);
afterEach(() => expect(defaultDevice().stats()).toMatchObject({ liveTensors: 0, liveBytes: 0 }));

async function use(tensor) {
  expect((await tensor.data()).length).toBe(tensor.size);
  tensor.dispose();
}

test('a damaged safetensors file gives tensors or a FormatError', async () => {
  const header = {
    __metadata__: { k: 'v' },
    a: { dtype: 'I64', shape: [1, 2], data_offsets: [0, 16] },
    b: { dtype: 'BF16', shape: [], data_offsets: [16, 18] },
    c: { dtype: 'BOOL', shape: [0, 3], data_offsets: [18, 18] },
  };
  const withData = (fields) => rawFile(fields, new Uint8Array(18));
  await fuzz(fc.oneof(damagedBytes(withData(header)), damagedJson(header).map(withData)), 3000, async (file) => {
    for (const tensor of (await loadSafetensors(file)).tensors.values()) await use(tensor);
  });
});

test('a damaged npy file gives a tensor or a FormatError', async () => {
  const files = ['fortran-big-endian', 'version-2', 'int64', 'empty'].map((name) =>
    readFileSync(fixture(`${name}.npy`)),
  );
  await fuzz(fc.oneof(...files.map(damagedBytes)), 3000, async (file) => use(await loadNpy(file)));
});

test('a damaged shard index gives all tensors, a FormatError or the name of a missing file', async () => {
  const folder = scratchFolder();
  for (const name of 'ab') writeFileSync(join(folder, name), fileOf([name, 'U8', [1], Uint8Array.of(1)]));
  const index = { metadata: { total_size: 2 }, weight_map: { a: 'a', b: 'b' } };
  const repository = await openRepository(folder);
  const read = async (text) => {
    writeFileSync(join(folder, 'model.safetensors.index.json'), text);
    const waiting = [];
    await repository.readWeights({
      begin: (names) => waiting.push(...names),
      add(name, tensor) {
        tensor.dispose();
        expect(name).toBe(waiting.shift());
      },
    });
    expect(waiting).toEqual([]);
  };
  const indexes = fc.oneof(damagedJson(index), damagedBytes(Buffer.from(JSON.stringify(index))));
  await fuzz(indexes, 200, read, ['FormatError', 'FileError']);
});
