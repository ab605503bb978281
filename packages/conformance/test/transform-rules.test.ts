import { cpu } from '@tensorloom/backend-cpu';
import { wasm } from '@tensorloom/backend-wasm';
import { getDevice, registerBackend, setDefaultDevice } from '@tensorloom/core';
import { beforeAll, describe } from 'vitest';
import { itKnowsEveryOp, itTransformsEveryOp } from './transform-rules.js';

itKnowsEveryOp();

// The reference runs most fused ops as their decompositions, and Wasm has kernels for them.
describe.each([cpu(), wasm({ threads: 1 })])('on $name', (plugin) => {
  beforeAll(async () => {
    registerBackend(plugin);
    setDefaultDevice(await getDevice(plugin.name));
  });
  itTransformsEveryOp();
});
