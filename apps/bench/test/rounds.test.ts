import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { enter, Player, playRounds } from '../src/rounds.js';
import { ROUNDS } from '../src/worker/protocol.js';

function newPlayer() {
  const command = [process.execPath, fileURLToPath(new URL('turn-worker.js', import.meta.url))];
  const player = new Player(command, { batchMilliseconds: 1, boundsChecks: true }, { start: 60, task: 60, total: 60 });
  onTestFinished(() => player.stop());
  return player;
}

/** Plays the task of each player, and gives what was reported. */
async function play(players, tasks) {
  const outcomes = [];
  await playRounds(players.map((player, i) => enter(player, tasks[i], (outcome) => outcomes.push([i, outcome]))));
  return outcomes;
}

test('all are opened first, and then take turns in alternating order', async () => {
  const steps = [];
  const entry = (name) => async (step) => steps.push(`${step} ${name}`) > 0;
  await playRounds([entry('a'), entry('b')]);
  expect(steps.slice(0, 6)).toEqual(['open a', 'open b', 'turn a', 'turn b', 'turn b', 'turn a']);
  expect(steps.slice(2 + 2 * ROUNDS)).toEqual(['close a', 'close b']);
});

test('a failure in a turn costs one cell, and the next row gets a new process', async () => {
  const players = [newPlayer(), newPlayer(), newPlayer()];
  const done = (turns) => ({ status: 'done', result: turns });
  expect(await play(players, ['crash', 'throw', 'work'])).toEqual([
    [0, { status: 'crashed', reason: 'exit code 7' }],
    [1, { status: 'failed', reason: 'out of memory' }],
    [2, done(ROUNDS)],
  ]);
  expect(await play(players, ['work', 'work', 'work'])).toEqual([
    [0, done(ROUNDS)],
    [1, done(ROUNDS)],
    [2, done(2 * ROUNDS)],
  ]);
});
