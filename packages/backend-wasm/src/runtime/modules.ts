import { BoundedCache } from '@tensorloom/core/backend';
import { encodeModule } from '../assembler/binary.js';
import { type Routine, type Target, writeRoutines } from '../assembler/code.js';
import { Int } from '../assembler/int.js';
import { listRoutine } from '../assembler/listing.js';
import type { Stage } from '../plan/plan.js';
import { outlineOf } from '../task/frame.js';
import { Task } from '../task/task.js';
import { type Entry, instantiate } from './engine.js';

export const MOST_MODULES = 512;

/** A stage's code. Workers know it by its id, and make their own instances of its bytes. */
export interface StageModule {
  readonly id: number;
  readonly bytes: Uint8Array<ArrayBuffer>;
}

/** Writes and compiles a module for each structure of stage. */
export class Modules {
  compiledCount = 0;
  readonly #cache = new BoundedCache<string, StageModule>(MOST_MODULES);
  /** Not in the modules themselves, since an entry holds the memory, and a compiled function may outlive its device. */
  readonly #entries = new WeakMap<StageModule, Entry>();

  constructor(
    private readonly target: Target,
    private readonly memory: WebAssembly.Memory,
  ) {}

  obtain(stage: Stage): StageModule {
    return this.#cache.obtain(JSON.stringify([stage.name, stage.structure, outlineOf(stage)]), () => {
      const module = { bytes: encodeModule(this.#write(stage), this.target), id: this.compiledCount++ };
      this.#entries.set(module, instantiate(module.bytes, this.memory));
      return module;
    });
  }

  entryOf(module: StageModule): Entry {
    return this.#entries.get(module) as Entry;
  }

  listing(stage: Stage): string {
    return this.#write(stage).map(listRoutine).join('\n\n');
  }

  #write(stage: Stage): Routine[] {
    return writeRoutines(this.target, stage.name, 2, ([index, seat]) =>
      stage.write(new Task(outlineOf(stage), new Int(index), new Int(seat)), stage.structure),
    );
  }
}
