import { wasm } from '@tensorloom/backend-wasm';
import { describeConformance } from '@tensorloom/conformance/vitest';
import { describe } from 'vitest';
import { onlyIfThorough } from '../../../test/thorough.js';

describeConformance(wasm({ name: 'wasm on one thread', threads: 1 }), { seed: 1 });

describe('with a worker', () => {
  // The browser's test runs every case on two threads.
  onlyIfThorough(/^(?!large|queue|compile|pytorch)/);
  describeConformance(wasm({ name: 'wasm on two threads', threads: 2 }), { seed: 2 });
});
