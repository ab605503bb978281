// Lets worker processes take turns, so that a machine whose speed drifts treats them all alike.
import type { TimeLimits } from './supervise.js';
import { type Identity, type Outcome, ROUNDS, type Settings, type Step } from './worker/protocol.js';
import { WorkerProcess } from './worker-process.js';

/** A worker that sleeps between its turns. After a failure, its next step gets a new process. */
export class Player<Task, Result> {
  /** Absent if the worker never started. */
  identity?: Identity;
  /** The time that its steps have taken. */
  seconds = 0;
  #worker?: WorkerProcess<Step<Task>, Result>;

  constructor(
    private readonly command: readonly string[],
    private readonly settings: Settings,
    private readonly limits: TimeLimits,
  ) {}

  /** Only `'close'` has a result. */
  async take(step: Step<Task>): Promise<Outcome<Result>> {
    const started = performance.now();
    const outcome = await this.#ask(step);
    if (outcome.status !== 'done') await this.stop();
    this.seconds += (performance.now() - started) / 1000;
    return outcome;
  }

  async stop(): Promise<void> {
    await this.#worker?.stop(this.limits.task);
    this.#worker = undefined;
  }

  async #ask(step: Step<Task>): Promise<Outcome<Result>> {
    if (!this.#worker) {
      this.#worker = new WorkerProcess(this.command, { settings: this.settings, tasks: [] });
      const greeting = await this.#worker.next(this.limits.start);
      if (greeting.status !== 'ready') return greeting;
      this.identity = greeting.identity;
    }
    this.#worker.addTask(step);
    return (await this.#worker.next(this.limits.task)) as Outcome<Result>;
  }
}

/** Takes one step of a player's task, and tells whether it has more to take. */
export type Entry = (step: 'open' | 'turn' | 'close') => Promise<boolean>;

/** `report` is called once: with the result, or with the first failure. */
export function enter<Task, Result>(
  player: Player<Task, Result>,
  task: Task,
  report: (outcome: Outcome<Result>) => void,
): Entry {
  return async (step) => {
    const outcome = await player.take(step === 'open' ? { open: task } : step);
    const isOver = step === 'close' || outcome.status !== 'done';
    if (isOver) report(outcome);
    return !isOver;
  };
}

/** One entry runs at a time. Every other round goes backwards, so that none always follows the same one. */
export async function playRounds(entries: readonly Entry[]): Promise<void> {
  const playing = new Set(entries);
  const play = async (order: readonly Entry[], step: Parameters<Entry>[0]) => {
    for (const entry of order) if (playing.has(entry) && !(await entry(step))) playing.delete(entry);
  };
  await play(entries, 'open');
  for (let round = 0; round < ROUNDS; round++) await play(round % 2 ? entries.toReversed() : entries, 'turn');
  await play(entries, 'close');
}
