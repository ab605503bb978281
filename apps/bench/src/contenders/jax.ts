import { defaultDevice, getWebGPUDevice, grad, init, type Array as JaxArray, jit, nn, numpy as np } from '@jax-js/jax';
import manifest from '../../package.json' with { type: 'json' };
import { bytesOf, type Workload } from '../rows/workload.js';
import { describeAdapter, installWebGpu, watchErrors } from '../worker/dawn.js';
import { loadDecoder } from './jax-gpt2.js';
import { loadTrainer } from './jax-training.js';
import { type Library, unknownOperation } from './library.js';

/** Enough calls in flight to hide the wait for each, as long as their results fit in memory. */
const MOST_IN_FLIGHT = 64;
const MOST_BYTES_IN_FLIGHT = 2 ** 30;

const DTYPES = { float32: np.float32, float16: np.float16 };
const STEP_FUNCTIONS = { add: np.add, sub: np.subtract, mul: np.multiply, maximum: np.maximum, minimum: np.minimum };

/** It wants the sequence before the heads. `jit` folds the swaps into the kernels' indexing. */
function attend([q, k, v]: JaxArray[], isCausal: boolean): JaxArray {
  const swap = (x: JaxArray) => x.transpose([1, 0, 2]);
  return swap(nn.dotProductAttention(swap(q), swap(k), swap(v), { isCausal }));
}

/** As everywhere in jax-js, a function consumes its arguments, and `.ref` lends one. */
function functionOf(workload: Workload): (inputs: JaxArray[]) => JaxArray | JaxArray[] {
  const { operation } = workload;
  switch (operation.kind) {
    case 'matmul':
      return ([a, b]) => np.matmul(a, operation.transposeRight ? np.matrixTranspose(b) : b);
    case 'linear':
      return ([x, weight]) => np.matmul(x, np.matrixTranspose(weight));
    case 'add':
      return ([a, b]) => a.add(b);
    case 'chain':
      return (inputs) =>
        operation.steps.reduce(
          (x, { op, operand }) =>
            STEP_FUNCTIONS[op](x, typeof operand === 'number' ? operand : inputs[operand.input].ref),
          inputs[0].ref,
        );
    case 'sum':
      return ([x]) => x.sum(operation.axis);
    case 'softmax':
      return ([x]) => nn.softmax(x, -1);
    case 'layerNorm':
      return ([x, weight, bias]) => nn.standardize(x, -1, { epsilon: operation.eps }).mul(weight).add(bias);
    case 'transpose':
      return ([x]) => x.transpose().reshape([-1]);
    case 'attention':
      return (inputs) => attend(inputs, operation.causal);
    case 'attentionGradients':
      return ([q, k, v, cotangent]) =>
        grad((inputs: JaxArray[]) => attend(inputs, true).mul(cotangent).sum())([q, k, v]);
    case 'cachedAttention':
      // The heads that share keys go in as one head's queries, which spares it from repeating the cache.
      return ([q, k, v]) => {
        const swap = (x: JaxArray) => x.transpose([0, 2, 1, 3]);
        const grouped = q.reshape([1, k.shape[1], -1, k.shape[3]]);
        return swap(nn.dotProductAttention(swap(grouped), swap(k), swap(v)));
      };
    default:
      throw unknownOperation(workload);
  }
}

export async function start(): Promise<Library<JaxArray>> {
  await installWebGpu();
  // It asks for the adapter's limits and for f16 by itself.
  if (!(await init('webgpu')).includes('webgpu')) throw new Error('jax-js found no WebGPU device');
  defaultDevice('webgpu');
  const device = getWebGPUDevice();
  const throwIfFaulted = watchErrors(device);
  const inFlight: Promise<void>[] = [];
  return {
    identity: { version: manifest.dependencies['@jax-js/jax'], ...describeAdapter(device), boundsChecks: true },
    dtypes: device.features.has('shader-f16') ? ['float32', 'float16'] : ['float32'],
    lacks: ({ operation }) => (operation.kind === 'linear' && operation.quantization ? 'quantised product' : undefined),
    gpu: device,
    loadDecoder,
    loadTrainer,
    prepare(workload) {
      const jitted = jit(functionOf(workload));
      const depth = Math.min(MOST_IN_FLIGHT, MOST_BYTES_IN_FLIGHT / bytesOf([workload.output], workload.dtype));
      return {
        async call(inputs) {
          if (inFlight.length >= depth) await inFlight.shift();
          const result = jitted(inputs.map((input) => input.ref));
          // It drops work that nobody waits for. One result of a `jit` brings all its kernels along.
          inFlight.push(
            (Array.isArray(result) ? result[0] : result).ref.blockUntilReady().then((ready) => ready.dispose()),
          );
          return result;
        },
        dispose: () => jitted.dispose(),
      };
    },
    upload: (values, shape, dtype) =>
      np
        .array(values, { shape: [...shape] })
        .astype(DTYPES[dtype])
        .blockUntilReady(),
    duplicate: (x) => x.ref.neg().neg().blockUntilReady(),
    free: (x) => x.dispose(),
    async finish() {
      await Promise.all(inFlight.splice(0));
      await device.queue.onSubmittedWorkDone();
      throwIfFaulted();
    },
    readRows: (x, width, rows) =>
      np
        .take(x.ref.reshape([-1, width]), np.array(Int32Array.from(rows)), 0)
        .astype(np.float32)
        .data(),
  };
}
