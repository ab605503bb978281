import { type BufferSlot, bufferAt, type Launch, LimitError, sizeOf } from '@tensorloom/core/backend';
import { type Plan, roundUp, type Stage, TASK_CYCLES } from '../plan/plan.js';
import { FrameLayout, frameWords, outlineOf, taskCount } from '../task/frame.js';
import { ALIGNMENT, type Heap, type Region } from './heap.js';
import type { Modules, StageModule } from './modules.js';

/** Less work than this is over before another thread could help. */
const LEAST_SHARED_CYCLES = 1.5 * TASK_CYCLES;
/** Counters are 32-bit, and a loop's must be able to step past its end. */
const MOST_STEPS = 2 ** 32 - 2 ** 16;
const MOST_TASKS = 2 ** 31 - 1;

/** A stage that is ready to run. */
export interface Pass {
  readonly stage: Stage;
  readonly module: StageModule;
  readonly tasks: number;
  /** How many threads may work on it at once. */
  readonly seats: number;
  readonly words: Int32Array;
  /** The words that hold an address, and the buffer whose own address each must be moved by. */
  readonly relocations: readonly { readonly word: number; readonly slot: BufferSlot }[];
}

/** Compiles a plan's stages, and adds their workspace to its scratch. */
export function preparePasses(plan: Plan, modules: Modules): Pass[] {
  const rooms = plan.stages.map((stage) => {
    const tasks = taskCount(stage);
    const { shape } = stage.nest;
    if (tasks > MOST_TASKS || shape.some((length) => length > MOST_STEPS)) {
      throw new LimitError(
        `A kernel's loops, ${shape.join(' × ')}, are longer than the ${MOST_STEPS} steps that Wasm can count. Split the tensor.`,
      );
    }
    const seats = sizeOf(shape) * stage.cycles < LEAST_SHARED_CYCLES ? 1 : Math.min(tasks, plan.threads);
    return { stage, tasks, seats, stride: roundUp(stage.workspace ?? 0, ALIGNMENT) };
  });
  const workspaceBytes = Math.max(...rooms.map(({ seats, stride }) => seats * stride));
  const workspace = workspaceBytes > 0 ? plan.reserve(workspaceBytes) : undefined;

  return rooms.map(({ stage, tasks, seats, stride }) => {
    const layout = new FrameLayout(outlineOf(stage));
    const operands = [...stage.nest.inputs, ...stage.nest.outputs];
    const relocations = operands.map(({ slot }, index) => ({ word: layout.operand(index), slot }));
    if (workspace) relocations.push({ word: layout.workspace, slot: workspace });
    return { stage, tasks, seats, relocations, module: modules.obtain(stage), words: frameWords(stage, stride) };
  });
}

export function writeFrame(heap: Heap, pass: Pass, launch: Launch<Region>): void {
  const { scalars } = launch;
  const { words, floats } = heap;
  const fixed = pass.words;
  // `set` would call into the engine, which for so few words takes longer.
  for (let word = 0; word < fixed.length; word++) words[word] = fixed[word];
  for (const { word, slot } of pass.relocations) words[word] += bufferAt(slot, launch).address;
  for (let index = 0, word = fixed.length; index < scalars.length; index++, word += 2) {
    words[word] = scalars[index];
    floats[word + 1] = scalars[index];
  }
}
