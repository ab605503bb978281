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
  readonly run: Entry;
}

/** Writes and compiles a module for each structure of stage. */
export class Modules {
  compiledCount = 0;
  readonly #cache = new BoundedCache<string, StageModule>(MOST_MODULES);

  constructor(
    private readonly target: Target,
    private readonly memory: WebAssembly.Memory,
  ) {}

  obtain(stage: Stage): StageModule {
    return this.#cache.obtain(JSON.stringify([stage.name, stage.structure, outlineOf(stage)]), () => {
      const bytes = encodeModule(this.#write(stage), this.target);
      return { bytes, run: instantiate(bytes, this.memory), id: this.compiledCount++ };
    });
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
