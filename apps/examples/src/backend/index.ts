import {
  type Backend,
  type BackendPlugin,
  DeviceError,
  type DeviceInfo,
  type Kernel,
  type Launch,
  type PluginOptions,
  PRIORITY,
  type Program,
  storedElements,
} from '@tensorloom/core/backend';
import { sourceOf } from './kernels.js';
import { RUNTIME } from './runtime.js';

/** A backend that writes each kernel as JavaScript, sizes and strides included, and lets the engine compile it. */
export function jit({ name = 'jit', memoryLimit }: PluginOptions = {}): BackendPlugin {
  return { kind: 'jit', name, apiVersion: 2, memoryLimit, start: () => new JitBackend() };
}

interface JitProgram extends Program {
  run(launch: Launch<Uint8Array>): void;
}

class JitBackend implements Backend<Uint8Array, JitProgram> {
  readonly info: DeviceInfo = {
    adapter: 'generated JavaScript',
    features: [],
    limits: { maxBufferSize: 2 ** 31, maxKernelInputs: 16 },
    dtypes: ['bool', 'uint8', 'int32', 'uint32', 'float16', 'float32'],
    priority: PRIORITY.reference + 1,
  };

  /** Besides the primitives in their plain form. */
  readonly offers = { matmul: ['epilogue'], softmax: ['log'] };

  allocate(bytes: number): Uint8Array {
    return new Uint8Array(bytes);
  }

  /** The garbage collector frees buffers, here and in `dispose`. */
  free(): void {}

  write(buffer: Uint8Array, bytes: Uint8Array): void {
    buffer.set(bytes);
  }

  async read(buffer: Uint8Array, byteOffset: number, byteLength: number): Promise<Uint8Array> {
    return this.readSync(buffer, byteOffset, byteLength);
  }

  readSync(buffer: Uint8Array, byteOffset: number, byteLength: number): Uint8Array {
    return buffer.slice(byteOffset, byteOffset + byteLength);
  }

  /** It takes all that it offers, whatever the sizes. */
  supports(): boolean {
    return true;
  }

  prepare(kernel: Kernel): JitProgram {
    const source = sourceOf(kernel);
    if (source === undefined) throw new DeviceError(`The jit backend has no ${kernel.kind} kernel`);
    const operands = [...kernel.inputs, ...kernel.outputs];
    const names = [...kernel.inputs.map((_, index) => `in${index}`), 'out'];
    const compiled = new Function(...Object.keys(RUNTIME), `return (scalars, ${names}) => {\n${source}\n}`)(
      ...Object.values(RUNTIME),
    );
    return {
      run({ inputs, outputs, scalars }) {
        compiled(scalars, ...[...inputs, ...outputs].map((bytes, i) => storedElements(bytes, operands[i].dtype)));
      },
    };
  }

  launch(program: JitProgram, launch: Launch<Uint8Array>): void {
    program.run(launch);
  }

  /** Every launch is done by the time it returns. */
  async synchronize(): Promise<void> {}

  dispose(): void {}
}
