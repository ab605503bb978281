import { MOST_MODULES } from '../runtime/modules.js';
import { BOARD, BOARD_BYTES, LOOKS_PER_CLOCK, SPIN_MILLISECONDS } from './board.js';

/** A function of a `Briefing`, which never returns. It is text so that no bundler has to know of it. */
export const WORKER_SOURCE = /* js */ `({ board, memory, thread }) => {
  const words = new Int32Array(board);
  const entries = new Map();

  // The engine knows the bytes, and shares the code that it compiled for the calling thread.
  const entryOf = (id) => {
    if (!entries.has(id)) {
      if (entries.size === ${MOST_MODULES}) entries.delete(entries.keys().next().value);
      const bytes = new Uint8Array(board, ${BOARD_BYTES}, words[${BOARD.moduleLength}]).slice();
      entries.set(id, new WebAssembly.Instance(new WebAssembly.Module(bytes), { Math, device: { memory } }).exports.run);
    }
    return entries.get(id);
  };

  const awaitWork = () => {
    const bedtime = performance.now() + ${SPIN_MILLISECONDS};
    for (let looks = 1, seen; (seen = Atomics.load(words, ${BOARD.untaken})) <= 0; looks++) {
      if (looks % ${LOOKS_PER_CLOCK} === 0 && performance.now() > bedtime) return Atomics.wait(words, ${BOARD.untaken}, seen);
    }
  };

  const take = () => Atomics.sub(words, ${BOARD.untaken}, 1);

  for (;;) {
    Atomics.add(words, ${BOARD.busy}, 1);
    for (let untaken = take(); untaken > 0; untaken = take()) {
      const task = words[${BOARD.tasks}] - untaken;
      try {
        entryOf(words[${BOARD.module}])(task, words[${BOARD.tasks}] === words[${BOARD.seats}] ? task : thread);
      } catch {
        Atomics.store(words, ${BOARD.failed}, 1);
      }
      if (Atomics.sub(words, ${BOARD.unfinished}, 1) === 1) Atomics.notify(words, ${BOARD.unfinished});
    }
    Atomics.sub(words, ${BOARD.busy}, 1);
    awaitWork();
  }
}`;
