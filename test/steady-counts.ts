// Runs before each test file. Finalizers free forgotten tensors at any `await`, so a test that counts live tensors would see
// those of earlier tests vanish, and one of its own leaks might be hidden. They therefore wait until the test has ended.
import { afterEach } from 'vitest';

const waiting = [];
let isHolding = true;

/** For a test that needs its forgotten tensors to be freed while it runs. */
export function letFinalizersRun() {
  globalThis.FinalizationRegistry.release();
}

// A test that imports this file may get another copy of it.
if (!('release' in FinalizationRegistry)) {
  globalThis.FinalizationRegistry = class extends FinalizationRegistry {
    static release() {
      isHolding = false;
    }

    constructor(finalize) {
      // Only the registry of tensors holds objects. The others guard against crashes, and must not wait.
      super((held) => (isHolding && typeof held === 'object' ? waiting.push(() => finalize(held)) : finalize(held)));
    }
  };

  afterEach(() => {
    isHolding = true;
    for (const finalize of waiting.splice(0)) finalize();
  });
}
