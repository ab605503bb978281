import { wasm } from '@tensorloom/backend-wasm';
import { itTransformsEveryOp } from './transform-rules.js';

// The reference runs most fused ops as their decompositions, and Wasm has kernels for them.
itTransformsEveryOp(wasm({ threads: 1 }));
