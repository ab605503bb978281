// Runs a worker process, so that a crash or a hang costs one task and no more.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import {
  type Absence,
  type Identity,
  type Job,
  MESSAGE_DESCRIPTOR,
  type Message,
  type Outcome,
} from './worker/protocol.js';

const KEPT_OUTPUT = 400;

/** In seconds. */
export interface TimeLimits {
  readonly start: number;
  readonly task: number;
  /** No task begins after this. */
  readonly total: number;
}

class WorkerProcess<Result> {
  readonly #child;
  readonly #lines: AsyncIterator<string>;
  /** Says why it ended. */
  readonly #ended: Promise<string>;

  constructor([program, ...args]: readonly string[], job: Job<unknown>) {
    const child = spawn(program, args, { stdio: ['pipe', 'pipe', 'pipe', 'pipe'] });
    let output = '';
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding('utf8').on('data', (text) => {
        output = (output + text).slice(-KEPT_OUTPUT);
      });
    }
    this.#ended = new Promise((resolve) => {
      child.on('error', (error) => resolve(error.message));
      child.on('close', (code, signal) => resolve(`${signal ?? `exit code ${code}`} ${output}`.trim()));
    });
    // A worker that dies before it has read its job is reported by its exit.
    child.stdin.on('error', () => {}).end(JSON.stringify(job));
    this.#lines = createInterface(child.stdio[MESSAGE_DESCRIPTOR] as Readable)[Symbol.asyncIterator]();
    this.#child = child;
  }

  async next(seconds: number): Promise<Message<Result>> {
    let timer: NodeJS.Timeout | undefined;
    const silence = new Promise<Absence>((resolve) => {
      timer = setTimeout(() => resolve({ status: 'hung', reason: `no answer in ${seconds} s` }), seconds * 1000);
    });
    const message = this.#lines.next().then(async ({ done, value }) => {
      return (done ? { status: 'crashed', reason: await this.#ended } : JSON.parse(value)) as Message<Result>;
    });
    return Promise.race([message, silence]).finally(() => clearTimeout(timer));
  }

  /** Waits for the end, so that the next worker has the card to itself. A process stuck in a driver is left behind. */
  async stop(seconds: number): Promise<void> {
    this.#child.kill('SIGKILL');
    await Promise.race([this.#ended, new Promise((resolve) => setTimeout(resolve, seconds * 1000).unref())]);
    for (const stream of this.#child.stdio) stream?.destroy();
    this.#child.unref();
  }
}

/** Reports every task once, in order. The identity is absent if the worker never started. */
export async function supervise<Task, Result>(
  command: readonly string[],
  { settings, tasks }: Job<Task>,
  limits: TimeLimits,
  report: (task: Task, outcome: Outcome<Result>) => void,
): Promise<Identity | undefined> {
  const deadline = performance.now() + limits.total * 1000;
  const waiting = [...tasks];
  const settle = (count: number, outcome: Outcome<Result>) => {
    for (const task of waiting.splice(0, count)) report(task, outcome);
  };
  const hasWork = () => waiting.length > 0 && performance.now() < deadline;
  let identity: Identity | undefined;
  while (hasWork()) {
    const worker = new WorkerProcess<Result>(command, { settings, tasks: waiting });
    try {
      const greeting = await worker.next(limits.start);
      if (greeting.status === 'ready') identity = greeting.identity;
      else settle(waiting.length, greeting);
      while (hasWork()) {
        const outcome = (await worker.next(limits.task)) as Outcome<Result>;
        settle(1, outcome);
        // Its device may be in any state now, so the other tasks get a new process.
        if (outcome.status !== 'done' && outcome.status !== 'unsupported') break;
      }
    } finally {
      await worker.stop(limits.task);
    }
  }
  settle(waiting.length, { status: 'not run', reason: `the contender had used its ${limits.total} s` });
  return identity;
}
