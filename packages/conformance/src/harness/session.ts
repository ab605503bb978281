import { cpu } from '@tensorloom/backend-cpu';
import {
  type BackendPlugin,
  type Device,
  getDevice,
  registerBackend,
  Scope,
  unregisterBackend,
} from '@tensorloom/core';
import type { Backend } from '@tensorloom/core/backend';
import type { Failure } from '../report.js';
import type { Case } from './case.js';
import { demand, Mismatch } from './compare.js';
import { dirty } from './dirty.js';
import { randomFor } from './random.js';
import { describeError } from './trial.js';

export type Outcome = { status: 'passed' | 'skipped' } | { status: 'failed'; failure: Failure };

const METHODS = [
  'allocate',
  'free',
  'write',
  'read',
  'supports',
  'prepare',
  'launch',
  'synchronize',
  'dispose',
] as const;

let sessions = 0;

/**
 * A device of the backend under test, and one of the reference. Both are started afresh under names of their own, so the
 * caller's devices are never touched, not even those of the same plugin.
 */
export class Session {
  readonly #plugin: BackendPlugin;
  readonly #seed: number;
  readonly #name: string;
  readonly #referenceName: string;
  #soiling = true;
  #lastPause = 0;

  constructor(plugin: BackendPlugin, seed: number) {
    this.#plugin = plugin;
    this.#seed = seed;
    this.#name = `${plugin.name} (conformance ${++sessions})`;
    this.#referenceName = `reference (conformance ${sessions})`;
  }

  /** Rejects with the reason if the backend cannot start. `close` is due either way. */
  async open(): Promise<Device> {
    const plugin = this.#plugin;
    const { kind, apiVersion, memoryLimit } = plugin;
    const start = async () => dirty(checkMembers(await plugin.start()), () => this.#soiling);
    registerBackend({ kind, name: this.#name, apiVersion, memoryLimit, start });
    registerBackend(cpu({ name: this.#referenceName }));
    return getDevice(this.#name);
  }

  async run(name: string, testCase: Case): Promise<Outcome> {
    await this.#letOthersRun();
    try {
      // Asked for each time, since an earlier case may have lost the device.
      const [device, reference] = [await getDevice(this.#name), await getDevice(this.#referenceName)];
      if (testCase.needs.some((dtype) => !device.info.dtypes.includes(dtype))) return { status: 'skipped' };
      this.#soiling = !testCase.undisturbed;
      const before = device.stats();
      const scope = new Scope();
      await testCase
        .run({ device, reference, scope, random: randomFor(this.#seed, name) })
        .finally(() => scope.dispose());
      await device.synchronize();
      const after = device.stats();
      const [tensors, bytes] = [after.liveTensors - before.liveTensors, after.liveBytes - before.liveBytes];
      demand(tensors <= 0 && bytes <= 0, `${tensors} tensors and ${bytes} bytes leaked`);
      return { status: 'passed' };
    } catch (error) {
      const { inputs, worst } = error instanceof Mismatch ? error : { inputs: [], worst: undefined };
      return { status: 'failed', failure: { message: describeError(error), inputs, ...(worst && { worst }) } };
    }
  }

  async close(): Promise<void> {
    await Promise.all([unregisterBackend(this.#name), unregisterBackend(this.#referenceName)]);
  }

  /** A synchronous backend would never let a page paint or a signal arrive. */
  async #letOthersRun(): Promise<void> {
    if (performance.now() - this.#lastPause < 100) return;
    await new Promise((resolve) => setTimeout(resolve));
    this.#lastPause = performance.now();
  }
}

/** A backend that is being written lacks some members, and its author should learn which. */
function checkMembers(backend: Backend): Backend {
  const missing = METHODS.filter((method) => typeof backend?.[method] !== 'function').map((method) => `${method}()`);
  if (typeof backend?.info?.adapter !== 'string') missing.push('info.adapter');
  demand(missing.length === 0, `the backend that start() gave lacks ${missing.join(', ')}`);
  return backend;
}
