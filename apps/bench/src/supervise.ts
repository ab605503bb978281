// Runs a worker process, so that a crash or a hang costs one task and no more.
import type { Identity, Job, Outcome } from './worker/protocol.js';
import { WorkerProcess } from './worker-process.js';

/** In seconds. */
export interface TimeLimits {
  readonly start: number;
  readonly task: number;
  /** No task begins after this. */
  readonly total: number;
}

/** Reports every task once, in order. The identity is absent if the worker never started. */
export async function supervise<Task, Result>(
  command: readonly string[],
  job: Job<Task>,
  limits: TimeLimits,
  report: (task: Task, outcome: Outcome<Result>) => void,
): Promise<Identity | undefined> {
  const deadline = performance.now() + limits.total * 1000;
  const waiting = [...job.tasks];
  const settle = (count: number, outcome: Outcome<Result>) => {
    for (const task of waiting.splice(0, count)) report(task, outcome);
  };
  const hasWork = () => waiting.length > 0 && performance.now() < deadline;
  let identity: Identity | undefined;
  while (hasWork()) {
    const worker = new WorkerProcess<Task, Result>(command, { ...job, tasks: waiting });
    worker.endTasks();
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
