import { loadGguf } from '@tensorloom/io';
import { expect } from 'vitest';
import { fixture } from './files.js';

/** Every type must unpack to what Python's gguf gives. */
export async function expectTypesUnpack(device, source = fixture('gguf/types.gguf')) {
  const { tensors } = await loadGguf(source, { device, dtype: 'float32' });
  const { tensors: expected } = await loadGguf(fixture('gguf/unpacked.gguf'), { device });
  expect([...tensors.keys()]).toEqual([...expected.keys()]);
  for (const [name, theirs] of expected) {
    const ours = tensors.get(name);
    // Adding zero makes the two zeros one.
    const [found, wanted] = await Promise.all(
      [ours, theirs].map(async (each) => (await each.data()).map((x) => x + 0)),
    );
    expect([name, ours.shape, found]).toEqual([name, theirs.shape, wanted]);
    for (const each of [ours, theirs]) each.dispose();
  }
}
