import { webgpu } from '@tensorloom/backend-webgpu';
import { compile, randn, tensor, zeros } from '@tensorloom/core';
import { pagedAttention } from '@tensorloom/core/fused';
import { afterAll, expect, test } from 'vitest';
import { THOROUGH } from '../../../test/thorough.js';
import { start, startReference, stopAll } from './devices.js';

const cpu = await startReference();
// A page of all four heads takes 2 KiB.
const small = await start(webgpu({ name: 'small', limits: { maxStorageBufferBindingSize: 16384 } }));
await start();
afterAll(stopAll);

const attend = compile(pagedAttention);
const kernelsOf = (...args) => attend.source(...args).match(/(?<=^\/\/ )(paged \w+|attention parts)/gm) ?? [];

test.each([
  ['decoding on a narrow table', 3, 3, 128, ['paged singles']],
  ['decoding on a wide one', 3, 3, 129, ['paged singles', 'attention parts']],
  ['one prompt', 40, 1, 64, ['paged all']],
  ['a ragged batch', 40, 3, 64, ['paged prompts', 'paged singles']],
  ['a chunk after many keys', 48, 1, 128, ['paged all', 'attention parts']],
])('%s reads the pool in place', (_, tokens, sequences, width, expected) => {
  const ints = (...shape) => zeros(shape, { dtype: 'int32' }).contiguous();
  const pool = randn([2, 5, 16, 64]);
  const queryStarts = tokens > sequences ? ints(sequences + 1) : undefined;
  const options = { pageTable: ints(sequences, width), keyLengths: ints(sequences), queryStarts };
  expect(kernelsOf(randn([tokens, 4, 64]), pool, pool, options)).toEqual(expected);
});

/** Gives the kernels that a prompt takes on a pool of so many pages. */
async function expectAgreement(pages) {
  const [args, reference] = [small, cpu].map((device) => {
    const ints = (values) => tensor(values, { dtype: 'int32', device });
    const floats = [[20, 8, 8], ...Array(2).fill([4, pages, 16, 8])].map((shape, seed) =>
      randn(shape, { seed, device }),
    );
    return [...floats, { pageTable: ints([[pages - 1, 0, 7]]), keyLengths: ints([45]), queryStarts: ints([0, 20]) }];
  });
  const found = await attend(...args).data();
  const error = pagedAttention(...reference)
    .reshape([-1])
    .sub(tensor(found, { device: cpu }));
  expect(await error.abs().max().item()).toBeLessThan(1e-5);
  return kernelsOf(...args);
}

test('a pool that is larger than a binding goes a few heads at a time', async () => {
  expect(await expectAgreement(14)).toEqual(['paged all', 'paged all']);
});

test('one whose heads are each too large is copied from', THOROUGH, async () => {
  expect(await expectAgreement(40)).toEqual([]);
});
