import { type CpuKernelFunction, cpuKernel } from '@tensorloom/backend-cpu';
import { wasmKernel } from '@tensorloom/backend-wasm';
import { wgslKernel } from '@tensorloom/backend-webgpu';
import { defineKernel, ShapeError } from '@tensorloom/core';

const addOnHost: CpuKernelFunction = ([a, b], [sum]) => {
  for (let i = 0; i < sum.length; i++) sum[i] = a[i] + b[i];
};

/** The smallest useful kernel. The library declares the bindings, and runs `main` once for each element of the output. */
export const vectorAdd = defineKernel({
  name: 'vectorAdd',
  outputs([a, b]) {
    if (String(a.shape) !== String(b.shape)) throw new ShapeError(`vectorAdd: [${a.shape}] and [${b.shape}] differ`);
    return [a];
  },
  gradient: ({ cotangents: [cotangent] }) => [cotangent, cotangent],
  implementations: [
    wgslKernel({
      source: /* wgsl */ `
        fn main(index: u32) {
          output0[index] = input0[index] + input1[index];
        }`,
    }),
    wasmKernel(addOnHost),
    cpuKernel(addOnHost),
  ],
});
