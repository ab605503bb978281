import { webgpu } from '@tensorloom/backend-webgpu';
import { getDevice, registerBackend } from '@tensorloom/core';
import { test } from 'vitest';
import { THOROUGH } from '../../../test/thorough.js';
import { expected, expectLogits } from './gguf.suite.js';

registerBackend(webgpu());
const device = await getDevice('webgpu');

for (const name of Object.keys(expected.logits)) {
  test(`${name} has transformers' logits`, name === 'llama' ? {} : THOROUGH, () => expectLogits(name, device));
}
