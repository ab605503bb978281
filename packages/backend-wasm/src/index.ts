import {
  ArgumentError,
  type BackendPlugin,
  checkOptions,
  describe,
  type HostKernelFunction,
  hostKernel,
  type KernelImplementation,
  type KernelParams,
  type PluginOptions,
  PRIORITY,
} from '@tensorloom/core/backend';
import { platform } from '#threads';
import { WasmBackend } from './backend.js';
import { hasFusedMultiplyAdd, requireSimd } from './runtime/engine.js';
import { createMemory, createSharedMemory } from './runtime/heap.js';
import { Team } from './threads/team.js';

/** Options of `wasm`. */
export interface WasmOptions extends PluginOptions {
  /**
   * How many threads share a large op, the calling one included. The default is one for each core. Where memory cannot be
   * shared there is only one, and `device.info.limits.threads` tells.
   */
  readonly threads?: number;
  /** `false` keeps to instructions that round alike on every machine. By default fused multiply-add is used where there is one. */
  readonly relaxedSimd?: boolean;
}

const MOST_THREADS = 256;

/** The fast backend for machines without a GPU: Wasm SIMD, on all cores. */
export function wasm(options: WasmOptions = {}): BackendPlugin {
  const { name = 'wasm', memoryLimit, threads, relaxedSimd = true } = checkWasmOptions(options);
  return {
    kind: 'wasm',
    name,
    apiVersion: 2,
    memoryLimit,
    options: { threads, relaxedSimd },
    async probe() {
      requireSimd();
      return PRIORITY.fastCpu;
    },
    async start() {
      requireSimd();
      const wanted = threads ?? Math.min(platform.coreCount(), MOST_THREADS);
      const shared = wanted > 1 && platform.canShareMemory() ? createSharedMemory() : undefined;
      const team = shared && (await Team.start(shared, wanted));
      const target = { sharedMemory: shared !== undefined, fusedMultiplyAdd: relaxedSimd && hasFusedMultiplyAdd() };
      return new WasmBackend(target, shared ?? createMemory(), team);
    },
  };
}

function checkWasmOptions(options: WasmOptions): WasmOptions {
  const { threads, relaxedSimd } = checkOptions('wasm', options, ['name', 'memoryLimit', 'threads', 'relaxedSimd']);
  if (threads !== undefined && !(Number.isInteger(threads) && threads >= 1 && threads <= MOST_THREADS)) {
    throw new ArgumentError(`wasm: threads must be an integer from 1 to ${MOST_THREADS}, not ${describe(threads)}`);
  }
  if (relaxedSimd !== undefined && typeof relaxedSimd !== 'boolean') {
    throw new ArgumentError(`wasm: relaxedSimd must be true or false, not ${describe(relaxedSimd)}`);
  }
  return options;
}

/** A custom kernel's implementation for this backend: JavaScript on the calling thread, just as `cpuKernel` takes it. */
export function wasmKernel<Params extends KernelParams = KernelParams>(
  run: HostKernelFunction<Params>,
): KernelImplementation {
  return hostKernel('wasm', run);
}
