// A worker whose tasks name what it should do.
import { serve } from '../dist/worker/serve.js';

await serve(async () => ({
  identity: { version: '1', boundsChecks: true },
  async perform(task) {
    if (task === 'throw') throw new Error('out of memory');
    if (task === 'crash') process.exit(7);
    if (task === 'hang') await new Promise(() => setInterval(() => {}, 1000));
    return { status: 'done', result: task };
  },
}));
