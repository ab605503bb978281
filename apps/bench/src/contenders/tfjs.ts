import { createRequire } from 'node:module';
import type * as Tf from '@tensorflow/tfjs-core';
import type { Workload } from '../rows/workload.js';
import { describeAdapter, installWebGpu, requestDevice, watchErrors } from '../worker/dawn.js';
import { type Library, type Program, unknownOperation } from './library.js';
import { loadDecoder } from './tfjs-gpt2.js';
import { causalMask, differentiableLayers } from './tfjs-gradients.js';
import { loadTrainer } from './tfjs-training.js';

/** TF.js has no compiler, so composite rows run op by op, with their constants made beforehand. */
function programOf(tf: typeof Tf, workload: Workload): Program<Tf.Tensor> {
  const { operation, inputs } = workload;
  const composite = (constants: Tf.Tensor[], fn: (inputs: Tf.Tensor[]) => Tf.Tensor): Program<Tf.Tensor> => ({
    call: (tensors) => tf.tidy(() => fn(tensors)),
    dispose: () => tf.dispose(constants),
  });
  switch (operation.kind) {
    case 'matmul':
      return { call: ([a, b]) => tf.matMul(a, b, false, operation.transposeRight) };
    case 'add':
      return { call: ([a, b]) => tf.add(a, b) };
    case 'chain': {
      const scalars = operation.steps.map(({ operand }) => tf.scalar(typeof operand === 'number' ? operand : 0));
      return composite(scalars, (tensors) =>
        operation.steps.reduce(
          (x, { op, operand }, i) => tf[op](x, typeof operand === 'number' ? scalars[i] : tensors[operand.input]),
          tensors[0],
        ),
      );
    }
    case 'sum':
      return { call: ([x]) => tf.sum(x, operation.axis ?? undefined) };
    case 'softmax':
      return { call: ([x]) => tf.softmax(x) };
    case 'layerNorm':
      return composite([], ([x, weight, bias]) => {
        const { mean, variance } = tf.moments(x, -1, true);
        return tf.batchNorm(x, mean, variance, tf.expandDims(bias), tf.expandDims(weight), operation.eps);
      });
    case 'transpose':
      return { call: ([x]) => tf.transpose(x) };
    case 'attention': {
      const [, length, dim] = inputs[0];
      const scale = tf.scalar(dim ** -0.5);
      const mask = causalMask(tf, length);
      return composite([scale, mask], ([q, k, v]) => {
        const scores = tf.matMul(tf.mul(q, scale), k, false, true);
        return tf.matMul(tf.softmax(operation.causal ? tf.add(scores, mask) : scores), v);
      });
    }
    case 'attentionGradients': {
      const { attention, dispose } = differentiableLayers(tf, inputs[0][1]);
      return { call: ([q, k, v, cotangent]) => tf.grads(attention)([q, k, v], cotangent), dispose };
    }
    default:
      throw unknownOperation(workload);
  }
}

export async function start(): Promise<Library<Tf.Tensor>> {
  // TF.js requires Node's own modules, which in a bundle of ES modules works only with this global.
  globalThis.require ??= createRequire(import.meta.url);
  const tf = await import('@tensorflow/tfjs-core');
  // On Node the core comes without the gradients of its ops, which this registers.
  await import('@tensorflow/tfjs-layers');
  // Loaded before `navigator.gpu` exists, it registers its kernels but leaves the device to us.
  const { WebGPUBackend } = await import('@tensorflow/tfjs-backend-webgpu');
  await installWebGpu();
  const device = await requestDevice();
  const throwIfFaulted = watchErrors(device);
  const backend = new WebGPUBackend(device, device.adapterInfo);
  tf.registerBackend('webgpu', () => backend);
  // Otherwise small tensors never reach the GPU.
  tf.env().set('WEBGPU_CPU_FORWARD', false);
  if (!(await tf.setBackend('webgpu'))) throw new Error('TF.js did not start its WebGPU backend');

  const finish = async () => {
    backend.ensureCommandEncoderReady();
    backend.endComputePassEncoder();
    backend.submitQueue();
    await device.queue.onSubmittedWorkDone();
    throwIfFaulted();
  };
  return {
    identity: { version: tf.version_core, ...describeAdapter(device), boundsChecks: true },
    dtypes: ['float32'],
    gpu: device,
    prepare: (workload) => programOf(tf, workload),
    loadDecoder: (decoding) => loadDecoder(tf, decoding),
    loadTrainer: (training) => loadTrainer(tf, training),
    upload: (values, shape) => tf.tensor(values, [...shape]),
    duplicate: (x) => tf.tidy(() => tf.neg(tf.neg(x))),
    free: (x) => x.dispose(),
    finish,
    async readRows(x, width, rows) {
      const picked = tf.tidy(() => tf.gather(tf.reshape(x, [-1, width]), tf.tensor1d([...rows], 'int32')));
      return picked.data().finally(() => picked.dispose());
    },
    async trim() {
      await finish();
      // Its pool never shrinks by itself.
      backend.bufferManager.dispose();
    },
  };
}
