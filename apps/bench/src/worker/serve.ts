import { writeSync } from 'node:fs';
import { createInterface } from 'node:readline';
import {
  type Identity,
  type Job,
  MESSAGE_DESCRIPTOR,
  type Message,
  type Outcome,
  type Settings,
  type Step,
} from './protocol.js';

export interface Service<Task, Result> {
  readonly identity: Identity;
  perform(task: Task): Promise<Outcome<Result>>;
}

/** A task that is warm, and ready to be timed. */
export interface Turns<Result> {
  take(): Promise<void>;
  close(): Promise<Result>;
}

/** Serves tasks whose turns the host calls, one task at a time. */
export function inTurns<Task, Result>(
  identity: Identity,
  open: (task: Task) => Promise<Turns<Result>>,
): Service<Step<Task>, Result | undefined> {
  let turns: Turns<Result> | undefined;
  return {
    identity,
    async perform(step) {
      if (step === 'turn') await turns?.take();
      else if (step !== 'close') turns = await open(step.open);
      return { status: 'done', result: step === 'close' ? await turns?.close() : undefined };
    },
  };
}

/** The worker's side of the protocol. */
export async function serve<Task, Result>(
  start: (settings: Settings, tasks: readonly Task[]) => Promise<Service<Task, Result>>,
): Promise<never> {
  const send = (message: Message<Result>) => writeSync(MESSAGE_DESCRIPTOR, `${JSON.stringify(message)}\n`);
  try {
    const lines = createInterface(process.stdin)[Symbol.asyncIterator]();
    const { settings, tasks } = JSON.parse((await lines.next()).value) as Job<Task>;
    const service = await start(settings, tasks);
    send({ status: 'ready', identity: service.identity });
    for (const task of tasks) send(await service.perform(task));
    for await (const line of lines) send(await service.perform(JSON.parse(line)));
  } catch (error) {
    send({ status: 'failed', reason: error instanceof Error ? error.message : String(error) });
  }
  process.exit();
}
