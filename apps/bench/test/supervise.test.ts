import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { supervise } from '../src/supervise.js';

const worker = [process.execPath, fileURLToPath(new URL('unreliable-worker.js', import.meta.url))];

async function outcomesOf(command: string[], tasks: string[], total = 100) {
  const outcomes: unknown[] = [];
  const settings = { batchMilliseconds: 1, boundsChecks: true };
  await supervise(command, { settings, tasks }, { start: 60, task: 3, total }, (_, outcome) => outcomes.push(outcome));
  return outcomes;
}

test('an error, a crash and a hang each cost one task', async () => {
  expect(await outcomesOf(worker, ['first', 'throw', 'crash', 'hang', 'last'])).toEqual([
    { status: 'done', result: 'first' },
    { status: 'failed', reason: 'out of memory' },
    { status: 'crashed', reason: 'exit code 7' },
    { status: 'hung', reason: 'no answer in 3 s' },
    { status: 'done', result: 'last' },
  ]);
});

test('a program that is not there fails every task with the reason', async () => {
  const outcome = { status: 'crashed', reason: expect.stringContaining('ENOENT') };
  expect(await outcomesOf(['no-such-python'], ['first', 'last'])).toEqual([outcome, outcome]);
});

test('no task begins once the time is used', async () => {
  expect(await outcomesOf(worker, ['first'], 0)).toMatchObject([{ status: 'not run' }]);
});
