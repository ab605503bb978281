import { fileURLToPath } from 'node:url';
import { Command } from '@commander-js/extra-typings';
import { CommandError } from '../errors.js';
import { nonEmpty, numeric } from '../flag-values.js';

const PLAYGROUND = fileURLToPath(new URL('../../playground', import.meta.url));
const [USUAL_PORT, LAST_PORT] = [4173, 65_535];
const portNumber = numeric(
  `a whole number from 0 to ${LAST_PORT}`,
  (n) => Number.isInteger(n) && n >= 0 && n <= LAST_PORT,
);

export const webCommand = new Command('web')
  .description('Serve the playground: chat, tasks, attention, training and the conformance suite, in a browser.')
  .option('--port <n>', `0 takes any (default: ${USUAL_PORT}, or the next that is free)`, portNumber)
  .option('--host <address>', 'Where to listen; 0.0.0.0 lets other machines in', nonEmpty, '127.0.0.1')
  .action(async ({ port, host }) => {
    // Imported late, or every other command would wait for it.
    const { preview } = await import('vite');
    const listening = { host, port: port ?? USUAL_PORT, strictPort: port !== undefined };
    const server = await preview({ root: PLAYGROUND, logLevel: 'warn', preview: listening }).catch((error: Error) => {
      throw new CommandError(`Cannot serve the playground on ${host}: ${error.message}`);
    });

    const { local = [], network = [] } = server.resolvedUrls ?? {};
    console.log(`The playground is at ${[...local, ...network].join(' and ')}\nCtrl-C stops it.`);
    if (network.length > 0)
      console.log('Browsers allow WebGPU, threads and the cache only on localhost or over https.');
  });
