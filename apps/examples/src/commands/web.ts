import { fileURLToPath } from 'node:url';
import { CommandError, defineCommand, integer, text, UsageError } from '../command.js';

const PLAYGROUND = fileURLToPath(new URL('../../playground', import.meta.url));
const [USUAL_PORT, LAST_PORT] = [4173, 65_535];

export const command = defineCommand({
  summary: 'Serve the playground: attention, generation, training and the conformance suite, in a browser.',
  flags: {
    port: { type: integer({ min: 0 }), help: `0 takes any (default: ${USUAL_PORT}, or the next that is free)` },
    host: { type: text('ADDRESS'), default: '127.0.0.1', help: 'Where to listen; 0.0.0.0 lets other machines in' },
  },
  async run({ port, host }) {
    if (port !== undefined && port > LAST_PORT) throw new UsageError(`--port is ${LAST_PORT} at most; got '${port}'.`);
    // Imported late, since `--help` loads every command.
    const { preview } = await import('vite');
    const listening = { host, port: port ?? USUAL_PORT, strictPort: port !== undefined };
    const server = await preview({ root: PLAYGROUND, logLevel: 'warn', preview: listening }).catch((error: Error) => {
      throw new CommandError(`Cannot serve the playground on ${host}: ${error.message}`);
    });

    const { local = [], network = [] } = server.resolvedUrls ?? {};
    console.log(`The playground is at ${[...local, ...network].join(' and ')}\nCtrl-C stops it.`);
    if (network.length > 0)
      console.log('Browsers allow WebGPU, threads and the cache only on localhost or over https.');
  },
});
