import { wasm } from '@tensorloom/backend-wasm';
import { describeConformance } from '@tensorloom/conformance/vitest';
import { describeUsualCases } from '../../conformance/test/describe-cases.js';

describeConformance(wasm({ name: 'wasm on one thread', threads: 1 }), { seed: 1 });

// The browser's test runs every case on two threads.
const GROUPS = ['large', 'queue', 'compile', 'pytorch'];
describeUsualCases(wasm({ name: 'wasm on two threads', threads: 2 }), ({ group }) => GROUPS.includes(group), 2);
