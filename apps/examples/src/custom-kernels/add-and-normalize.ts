import { type CpuKernelFunction, cpuKernel } from '@tensorloom/backend-cpu';
import { wasmKernel } from '@tensorloom/backend-wasm';
import { wgslKernel } from '@tensorloom/backend-webgpu';
import { defineKernel, ShapeError } from '@tensorloom/core';

const THREADS = 64;

const onHost: CpuKernelFunction = ([x, residual], [sums, normalized], { eps }, { inputs }) => {
  const width = inputs[0].shape[1];
  for (let row = 0; row < x.length; row += width) {
    let squares = 0;
    for (let i = row; i < row + width; i++) {
      sums[i] = x[i] + residual[i];
      squares += sums[i] ** 2;
    }
    for (let i = row; i < row + width; i++) normalized[i] = sums[i] / Math.sqrt(squares / width + eps);
  }
};

/**
 * The step between two transformer layers as one kernel: adds a residual to each row, and gives both that sum and its
 * RMS norm. A workgroup takes a row, and its threads join their squares in workgroup memory.
 */
export const addAndNormalize = defineKernel<{ eps: number }>({
  name: 'addAndNormalize',
  outputs([x, residual]) {
    if (x.shape.length === 2 && String(x.shape) === String(residual.shape)) return [x, x];
    throw new ShapeError(`addAndNormalize: expected two equal matrices, not [${x.shape}] and [${residual.shape}]`);
  },
  implementations: [
    wgslKernel({
      workgroupSize: THREADS,
      workgroups: ({ inputs: [x] }) => x.shape[0],
      source: /* wgsl */ `
        var<workgroup> squares: array<f32, ${THREADS}>;

        fn main(group: vec3u, thread: vec3u) {
          let width = params.input0_shape1;
          let row = group.x * width;
          for (var i = row + thread.x; i < row + width; i += ${THREADS}u) {
            let sum = input0[i] + input1[i];
            output0[i] = sum;
            squares[thread.x] += sum * sum;
          }
          for (var half = ${THREADS / 2}u; half > 0u; half /= 2u) {
            workgroupBarrier();
            if (thread.x < half) { squares[thread.x] += squares[thread.x + half]; }
          }
          workgroupBarrier();
          let scale = inverseSqrt(squares[0] / f32(width) + params.eps);
          for (var i = row + thread.x; i < row + width; i += ${THREADS}u) {
            output1[i] = output0[i] * scale;
          }
        }`,
    }),
    wasmKernel(onHost),
    cpuKernel(onHost),
  ],
});
