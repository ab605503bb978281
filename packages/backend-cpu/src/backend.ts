import {
  type Backend,
  type DeviceInfo,
  DTYPES,
  type Kernel,
  type KernelOffers,
  type Launch,
  PRIORITY,
  type Program,
  runHostKernel,
  takeHostMemory,
  WEIGHT_OPERANDS,
} from '@tensorloom/core/backend';
import { Elements, type Operands } from './elements.js';
import { attention } from './kernels/attention.js';
import { gatherMatmul } from './kernels/gather-matmul.js';
import { gather, scatter } from './kernels/indexing.js';
import { map } from './kernels/map.js';
import { matmul } from './kernels/matmul.js';
import { scan, sort } from './kernels/order.js';
import { quantizedMatmul } from './kernels/quantized-matmul.js';
import { reduce } from './kernels/reduce.js';

const KERNELS = { map, reduce, matmul, scan, sort, gather, scatter, quantizedMatmul, gatherMatmul, attention };

interface CpuProgram extends Program {
  readonly kernel: Kernel;
}

/**
 * Runs each kernel as it is launched, in plain loops. Fused ops run as their specification, but for quantised and gathering
 * products and attention, which would copy a whole weight or a whole cache for every token.
 */
export class CpuBackend implements Backend<Uint8Array, CpuProgram> {
  readonly info: DeviceInfo = {
    adapter: 'JavaScript reference',
    features: [],
    limits: { maxBufferSize: 2 ** 32, maxKernelInputs: 64 },
    dtypes: DTYPES,
    priority: PRIORITY.reference,
  };

  readonly offers: KernelOffers = {
    map: ['sideOutputs'],
    matmul: ['epilogue'],
    quantizedMatmul: ['epilogue', ...WEIGHT_OPERANDS],
    gatherMatmul: ['epilogue', ...WEIGHT_OPERANDS],
    attention: ['mask', 'keyLengths', 'softcap', 'window', 'topLeft', 'bottomRight'],
  };

  allocate(bytes: number): Uint8Array {
    return takeHostMemory(bytes, () => new Uint8Array(bytes));
  }

  /** The garbage collector does it. */
  free(): void {}

  write(buffer: Uint8Array, bytes: Uint8Array): void {
    buffer.set(bytes);
  }

  writeAt(buffer: Uint8Array, byteOffset: number, bytes: Uint8Array): void {
    buffer.set(bytes, byteOffset);
  }

  async read(buffer: Uint8Array, byteOffset: number, byteLength: number): Promise<Uint8Array> {
    return this.readSync(buffer, byteOffset, byteLength);
  }

  readSync(buffer: Uint8Array, byteOffset: number, byteLength: number): Uint8Array {
    return takeHostMemory(byteLength, () => buffer.slice(byteOffset, byteOffset + byteLength));
  }

  supports(): boolean {
    return true;
  }

  prepare(kernel: Kernel): CpuProgram {
    return { kernel };
  }

  launch({ kernel }: CpuProgram, launch: Launch<Uint8Array>): void {
    if (kernel.kind === 'custom') {
      runHostKernel(kernel, launch, (bytes) => bytes);
      return;
    }
    const run = KERNELS[kernel.kind as keyof typeof KERNELS] as (kernel: Kernel, operands: Operands) => void;
    const [inputs, outputs] = (['inputs', 'outputs'] as const).map((list) =>
      launch[list].map((buffer, index) => new Elements(buffer, kernel[list][index].dtype)),
    );
    run(kernel, { inputs, outputs, output: outputs[0], scalars: launch.scalars });
  }

  async synchronize(): Promise<void> {}

  dispose(): void {}
}
