import { writeSync } from 'node:fs';
import { json } from 'node:stream/consumers';
import { type Identity, type Job, MESSAGE_DESCRIPTOR, type Message, type Outcome, type Settings } from './protocol.js';

export interface Service<Task, Result> {
  readonly identity: Identity;
  perform(task: Task): Promise<Outcome<Result>>;
}

/** The worker's side of the protocol. */
export async function serve<Task, Result>(
  start: (settings: Settings) => Promise<Service<Task, Result>>,
): Promise<never> {
  const send = (message: Message<Result>) => writeSync(MESSAGE_DESCRIPTOR, `${JSON.stringify(message)}\n`);
  try {
    const { settings, tasks } = (await json(process.stdin)) as Job<Task>;
    const service = await start(settings);
    send({ status: 'ready', identity: service.identity });
    for (const task of tasks) send(await service.perform(task));
  } catch (error) {
    send({ status: 'failed', reason: error instanceof Error ? error.message : String(error) });
  }
  process.exit();
}
