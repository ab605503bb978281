// A worker whose tasks name what it should do in a turn. Its result is the number of turns that the process has had.
import { inTurns, serve } from '../dist/worker/serve.js';

let turns = 0;

await serve(async () =>
  inTurns({ version: '1', boundsChecks: true }, async (task) => ({
    async take() {
      if (task === 'throw') throw new Error('out of memory');
      if (task === 'crash') process.exit(7);
      turns++;
    },
    close: async () => turns,
  })),
);
