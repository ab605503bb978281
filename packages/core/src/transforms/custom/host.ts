import { bytesPerElement } from '../../data/dtype.js';
import { ArgumentError } from '../../data/errors.js';
import { decode, encode, type HostArray } from '../../data/host-array.js';
import { type Shape, sizeOf } from '../../data/shape.js';
import type { Launch } from '../../device/interface.js';
import type { CustomKernel, Operand } from '../../kernel/kernel.js';
import type { KernelImplementation, KernelParams, TensorSpec } from './definition.js';

// Custom kernels in JavaScript, for any backend whose buffers are in the host's memory.

/** What a host kernel is told beside its values. */
export interface HostKernelShapes {
  readonly inputs: readonly TensorSpec[];
  readonly outputs: readonly TensorSpec[];
}

/** Inputs and outputs are flat row-major arrays, as `data()` gives them. The outputs start as zeros. */
export type HostKernelFunction<Params extends KernelParams = KernelParams> = (
  inputs: readonly HostArray[],
  outputs: readonly HostArray[],
  params: Params,
  shapes: HostKernelShapes,
) => void;

/** An implementation for backends of that kind, which run it with `runHostKernel`. */
export function hostKernel<Params extends KernelParams>(
  kind: string,
  run: HostKernelFunction<Params>,
): KernelImplementation {
  if (typeof run !== 'function') {
    throw new ArgumentError(`${kind}Kernel: expected a function (inputs, outputs, params) => void`);
  }
  return { kind, specialize: () => run };
}

/** The function only sees copies, so whatever it does or keeps, no tensor changes. */
export function runHostKernel<Buffer>(
  kernel: CustomKernel,
  launch: Launch<Buffer>,
  bytesOf: (buffer: Buffer) => Uint8Array,
): void {
  const specsOf = (operands: readonly Operand[], shapes: readonly Shape[]) =>
    operands.map(({ dtype }, index) => ({ shape: shapes[index], dtype }));
  const lengthOf = ({ shape, dtype }: TensorSpec) => sizeOf(shape) * bytesPerElement(dtype);
  const inputs = specsOf(kernel.inputs, kernel.inputShapes);
  const outputs = specsOf(kernel.outputs, kernel.outputShapes);
  const results = outputs.map((output) => decode(new Uint8Array(lengthOf(output)), output.dtype));
  const returned: unknown = (kernel.code as HostKernelFunction)(
    inputs.map((input, index) => decode(bytesOf(launch.inputs[index]).slice(0, lengthOf(input)), input.dtype)),
    results,
    Object.fromEntries(kernel.paramNames.map((name, index) => [name, launch.scalars[index]])),
    { inputs, outputs },
  );
  if (returned instanceof Promise)
    throw new ArgumentError(`${kernel.name}: a kernel in JavaScript must be synchronous`);
  for (const [index, { dtype }] of kernel.outputs.entries()) {
    bytesOf(launch.outputs[index]).set(encode(results[index], dtype));
  }
}
