// Asks Dawn for a device, and prints the outcome as JSON on a marked line, apart from whatever the drivers print.
// It is a process of its own because Vulkan reads its environment once, and a bad driver can crash its host.

/** @returns {Promise<import('./adapter.js').Probe>} */
async function probe() {
  let dawn;
  try {
    dawn = await import('webgpu');
  } catch (error) {
    return { problem: `The webgpu package does not load: ${error}`, hopeless: true };
  }
  // Dawn aborts if this object is collected while a device is in use.
  const { gpu } = Object.assign(globalThis, { gpu: dawn.create([]) });
  const adapter = await gpu.requestAdapter({ powerPreference: 'high-performance' });
  if (!adapter) return { problem: 'Dawn finds no adapter.' };
  (await adapter.requestDevice()).destroy();
  const { device, description, isFallbackAdapter } = adapter.info;
  return { name: [device, description].filter(Boolean).join(', '), software: isFallbackAdapter };
}

const outcome = await probe().catch((error) => ({ problem: `Dawn gives no device: ${error}` }));
console.log(`\nprobe: ${JSON.stringify(outcome)}`);
