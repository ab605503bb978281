import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { type Absence, type Job, MESSAGE_DESCRIPTOR, type Message } from './worker/protocol.js';

const KEPT_OUTPUT = 400;

/** The host's side of the protocol. */
export class WorkerProcess<Task, Result> {
  readonly #child;
  readonly #lines: AsyncIterator<string>;
  /** Says why it ended. */
  readonly #ended: Promise<string>;

  constructor([program, ...args]: readonly string[], job: Job<Task>) {
    const child = spawn(program, args, {
      stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
      env: { ...process.env, ...job.environment },
    });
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
    child.stdin.on('error', () => {}).write(`${JSON.stringify(job)}\n`);
    this.#lines = createInterface(child.stdio[MESSAGE_DESCRIPTOR] as Readable)[Symbol.asyncIterator]();
    this.#child = child;
  }

  addTask(task: Task): void {
    this.#child.stdin.write(`${JSON.stringify(task)}\n`);
  }

  endTasks(): void {
    this.#child.stdin.end();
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
