import { readFileSync } from 'node:fs';
import { loadNpy, loadSafetensors, serializeNpy, serializeSafetensors } from '@tensorloom/io';
import { beforeEach, expect, test } from 'vitest';
import { fixture, freshDevice } from './files.js';

// scripts/make-fixtures.py wrote these files.

beforeEach(freshDevice);

const expected = JSON.parse(readFileSync(fixture('expected.json'), 'utf8'));
const contentsOf = async (tensor) => ({ dtype: tensor.dtype, shape: tensor.shape, values: [...(await tensor.data())] });

test("we read Python's safetensors, and write the bytes that it has read back", async () => {
  const { tensors, metadata } = await loadSafetensors(fixture('theirs.safetensors'));
  expect(metadata).toEqual(expected.metadata);
  expect(tensors.size).toBe(expected.tensors.length);
  for (const [name, contents] of expected.tensors) expect(await contentsOf(tensors.get(name))).toEqual(contents);
  const written = await serializeSafetensors(tensors, { metadata });
  expect(Buffer.from(written)).toEqual(readFileSync(fixture('ours.safetensors')));
});

test.each(expected.arrays)("we read NumPy's %s", async (name, contents) => {
  expect(await contentsOf(await loadNpy(fixture(name)))).toEqual(contents);
});

test.each(['float64', 'float32', 'float16', 'int32', 'uint32', 'uint8', 'bool', 'scalar', 'vector', 'empty'])(
  "we write NumPy's very bytes for %s",
  async (name) => {
    const file = readFileSync(fixture(`${name}.npy`));
    expect(Buffer.from(await serializeNpy(await loadNpy(file)))).toEqual(file);
  },
);
