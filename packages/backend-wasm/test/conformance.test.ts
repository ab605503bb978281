import { wasm } from '@tensorloom/backend-wasm';
import { describeConformance } from '@tensorloom/conformance/vitest';

describeConformance(wasm({ name: 'wasm on one thread', threads: 1 }), { seed: 1 });
describeConformance(wasm({ name: 'wasm on two threads', threads: 2 }), { seed: 2 });
