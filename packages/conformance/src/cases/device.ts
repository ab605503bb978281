import { DTYPES, randn, scope, tensor } from '@tensorloom/core';
import { backendOf } from '@tensorloom/core/backend';
import { PartialTensor } from '@tensorloom/core/toolkit';
import { type Case, comparison, OPTIONAL_DTYPES, procedure } from '../harness/case.js';
import { compare, demand } from '../harness/compare.js';
import { input } from '../harness/inputs.js';
import type { Bench } from '../harness/trial.js';
import { specials, startingWith, typical } from '../harness/values.js';

// What the backend interface promises, apart from kernels.

const MEBIBYTE = 2 ** 20;
/** More than a 32-bit heap holds. */
const CHURNED_BYTES = 5120 * MEBIBYTE;

export function* deviceCases(): Iterable<Case> {
  yield procedure('device', 'uint8', 'info', async ({ device: { info } }) => {
    const missing = DTYPES.filter((dtype) => !OPTIONAL_DTYPES.includes(dtype) && !info.dtypes.includes(dtype));
    demand(missing.length === 0, `info.dtypes lacks ${missing.join(', ')}`);
    demand(
      info.limits.maxKernelInputs >= 5,
      `maxKernelInputs is ${info.limits.maxKernelInputs}, but must be 5 or more`,
    );
    demand(typeof info.adapter === 'string' && info.adapter !== '', 'info.adapter does not name the adapter');
  });

  for (const dtype of DTYPES) {
    const values = startingWith(specials(dtype), typical(dtype));
    const shapes = [[], [0], [1], [2], [3], [5], [255], [70_001]];
    yield comparison(
      'tensor',
      dtype,
      'round-trip',
      shapes.map((shape) => ({ inputs: [input(dtype, shape, values)], run: ([x]) => x })),
    );
    yield comparison('tensor', dtype, 'partial-reads', {
      inputs: [input(dtype, [23])],
      run: ([x]) =>
        [0, 1, 2, 3, 4, 17].flatMap((start) => [1, 2, 3, 6].map((count) => x.slice([start, start + count]))),
    });
  }
  yield procedure('tensor', 'float32', 'copies', copies);
  yield procedure('tensor', 'uint8', 'parts', parts);
  yield procedure('device', 'float32', 'synchronize', async ({ device, scope }) => {
    scope.run(() => tensor([1, 2, 3], { device }).add(1));
    await device.synchronize();
    demand(!device.hasPendingWork, 'hasPendingWork is still true after synchronize');
  });
  yield { ...procedure('device', 'uint8', 'leak-of-buffers', churn), undisturbed: true };
  yield procedure('device', 'float32', 'leak-on-repeat', repeat);
}

/** Neither an upload nor a read may share memory with the device. */
async function copies({ device, scope }: Bench): Promise<void> {
  const source = Float32Array.of(1, 2, 3, 4, 5);
  const expected = { dtype: 'float32', shape: [5], values: source.slice() } as const;
  const x = scope.run(() => tensor(source, { device }));
  source.fill(0);
  const reads = { data: () => x.data(), ...(backendOf('copies', device).readSync && { dataSync: () => x.dataSync() }) };
  for (const [how, read] of Object.entries(reads)) {
    const first = await read();
    compare(`${how}() after the source was overwritten`, { ...expected, values: first }, expected, 'exact', [0]);
    demand(first.buffer.byteLength === first.byteLength, `${how}() gave a view of a larger ArrayBuffer`);
    first.fill(0);
    compare(
      `${how}() after an earlier read was overwritten`,
      { ...expected, values: await read() },
      expected,
      'exact',
      [0],
    );
  }
}

/** `writeAt`, where there is one, changes its own bytes alone, after the work before it. */
async function parts({ device, scope }: Bench): Promise<void> {
  if (!backendOf('parts', device).writeAt) return;
  const values = Uint8Array.from({ length: 103 }, (_, i) => i + 1);
  const partial = new PartialTensor(device, 'uint8', [values.length]);
  const whole = scope.run(() => {
    partial.append(values.subarray(0, 16));
    partial.appendCast(tensor(Int32Array.from(values.subarray(16, 48)), { device }));
    partial.append(values.subarray(48, 64));
    partial.append(values.subarray(64));
    return partial.finish();
  });
  const expected = { dtype: 'uint8', shape: [values.length], values } as const;
  compare('a tensor that was written in parts', { ...expected, values: await whole.data() }, expected, 'exact', [0]);
}

/** A backend that keeps what it is told to free runs out. The buffers are never touched, so this is cheap if it is right. */
async function churn({ device }: Bench): Promise<void> {
  const backend = backendOf('churn', device);
  const bytes = Math.min(64 * MEBIBYTE, 2 ** Math.floor(Math.log2(device.info.limits.maxBufferSize)));
  for (let total = 0; total < CHURNED_BYTES; total += bytes) {
    try {
      backend.free(backend.allocate(bytes));
      await backend.synchronize();
    } catch (error) {
      demand(false, `with ${total / MEBIBYTE} MiB allocated and all of it freed again, it failed: ${error}`);
    }
  }
}

/** The same work again, with other scalars, needs no more memory and no more kernels. */
async function repeat({ device }: Bench): Promise<void> {
  const step = async (seed: number) => {
    const result = scope(() => {
      const x = randn([33, 40], { seed, device });
      return x.matmul(x.transpose()).mul(seed).softmax().sort().cumSum().sum();
    });
    await result.data().finally(() => result.dispose());
    return device.stats();
  };
  await step(2);
  const early = await step(3);
  for (let seed = 4; seed < 12; seed++) {
    const late = await step(seed);
    for (const counter of ['liveBytes', 'pooledBytes', 'kernelsCompiled'] as const) {
      demand(
        late[counter] <= early[counter],
        `${counter} grew from ${early[counter]} to ${late[counter]} on repeated work`,
      );
    }
  }
}
