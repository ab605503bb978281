import {
  ArgumentError,
  bytesPerElement,
  type CustomKernel,
  decode,
  encode,
  type HostArray,
  type KernelImplementation,
  type KernelParams,
  type Launch,
  type Operand,
  type Shape,
  sizeOf,
  type TensorSpec,
} from '@tensorloom/core/backend';

/** What a `cpuKernel` is told beside its values. */
export interface CpuKernelShapes {
  readonly inputs: readonly TensorSpec[];
  readonly outputs: readonly TensorSpec[];
}

/** Inputs and outputs are flat row-major arrays, as `data()` gives them. The outputs start as zeros. */
export type CpuKernelFunction<Params extends KernelParams = KernelParams> = (
  inputs: readonly HostArray[],
  outputs: readonly HostArray[],
  params: Params,
  shapes: CpuKernelShapes,
) => void;

/** The CPU implementation of a kernel, for `defineKernel`. */
export function cpuKernel<Params extends KernelParams = KernelParams>(
  run: CpuKernelFunction<Params>,
): KernelImplementation {
  if (typeof run !== 'function')
    throw new ArgumentError('cpuKernel: expected a function (inputs, outputs, params) => void');
  return { kind: 'cpu', specialize: () => run };
}

export function custom(kernel: CustomKernel, launch: Launch<Uint8Array>): void {
  const inputs = tensorsOf(kernel.inputs, kernel.inputShapes, launch.inputs);
  const outputs = tensorsOf(kernel.outputs, kernel.outputShapes, launch.outputs);
  const results = outputs.map(({ bytes, dtype }) => decode(bytes.fill(0), dtype));
  const specs = (tensors: TensorSpec[]) => tensors.map(({ shape, dtype }) => ({ shape, dtype }));
  const returned: unknown = (kernel.code as CpuKernelFunction)(
    // Copies, since tensors are immutable whatever the function does.
    inputs.map(({ bytes, dtype }) => decode(bytes.slice(), dtype)),
    results,
    Object.fromEntries(kernel.paramNames.map((name, index) => [name, launch.scalars[index]])),
    { inputs: specs(inputs), outputs: specs(outputs) },
  );
  if (returned instanceof Promise) throw new ArgumentError(`${kernel.name}: a cpuKernel must be synchronous`);
  for (const [index, { bytes, dtype }] of outputs.entries()) {
    // The other dtypes were written in place.
    if (dtype === 'float16' || dtype === 'bool') bytes.set(encode(results[index], dtype));
  }
}

function tensorsOf(operands: readonly Operand[], shapes: readonly Shape[], buffers: readonly Uint8Array[]) {
  return operands.map(({ dtype }, index) => ({
    dtype,
    shape: shapes[index],
    bytes: buffers[index].subarray(0, sizeOf(shapes[index]) * bytesPerElement(dtype)),
  }));
}
