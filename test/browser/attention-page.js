// Runs in the browser, as a user's own module would.
import { cpu } from '@tensorloom/backend-cpu';
import { webgpu } from '@tensorloom/backend-webgpu';
import { getDevice, randn, registerBackend } from '@tensorloom/core';
import { multiHeadAttention } from '@tensorloom/nn';

registerBackend(webgpu());
registerBackend(cpu());

/** Multi-head attention on one backend, over inputs that are the same on all. */
export async function attend(backend, shape, heads, options) {
  const [host, device] = await Promise.all([getDevice('cpu'), getDevice(backend)]);
  const [q, k, v] = await Promise.all([1, 2, 3].map((seed) => randn(shape, { seed, device: host }).to(device)));
  const output = multiHeadAttention(q, k, v, heads, options);
  return { shape: [...output.shape], values: Array.from(await output.data()) };
}
