// Streams a folder's weights through the device, and prints the last byte of each and how far its memory grew.
import { cpu } from '@tensorloom/backend-cpu';
import { init, registerBackend, scope } from '@tensorloom/core';
import { openRepository } from '@tensorloom/io';

registerBackend(cpu());
await init();
const before = process.resourceUsage().maxRSS;
const lastBytes = [];
await (await openRepository(process.argv[2])).readWeights({
  add(_, tensor) {
    lastBytes.push(scope(() => tensor.slice(-1).dataSync()[0]));
    tensor.dispose();
  },
});
console.log(JSON.stringify({ lastBytes, growth: 1024 * (process.resourceUsage().maxRSS - before) }));
