import type { FromWorker, Jobs, News, ToWorker } from '../protocol.js';

export interface JobOptions<Name extends keyof Jobs> {
  onEvent?(event: Jobs[Name]['event']): void;
  /** Asks the job to stop. Once it has, the promise rejects with the signal's reason. */
  signal?: AbortSignal;
}

/** The page's end of the worker. */
export class WorkerClient {
  readonly #worker = new Worker(new URL('../worker/main.ts', import.meta.url), { type: 'module' });
  readonly #jobs = new Map<number, (message: Exclude<FromWorker, News>) => void>();
  #lastId = 0;
  #failure: string | undefined;

  constructor(onNews: (news: News) => void) {
    this.#worker.onmessage = ({ data }: MessageEvent<FromWorker>) =>
      'id' in data ? this.#jobs.get(data.id)?.(data) : onNews(data);
    this.#worker.onerror = (event) => {
      const message = `The playground's worker failed (${event.message ?? 'it could not be loaded'}). Reload the page.`;
      this.#failure = message;
      for (const [id, receive] of this.#jobs) receive({ type: 'failure', id, message });
    };
  }

  run<Name extends keyof Jobs>(
    job: Name,
    request: Jobs[Name]['request'],
    { onEvent, signal }: JobOptions<Name> = {},
  ): Promise<Jobs[Name]['result']> {
    return new Promise((resolve, reject) => {
      if (this.#failure) throw new Error(this.#failure);
      signal?.throwIfAborted();
      const id = ++this.#lastId;
      const stop = () => this.#send({ id, stop: true });
      signal?.addEventListener('abort', stop);
      this.#jobs.set(id, (message) => {
        if (message.type === 'event') return onEvent?.(message.event as Jobs[Name]['event']);
        this.#jobs.delete(id);
        signal?.removeEventListener('abort', stop);
        if (message.type === 'result') resolve(message.result as Jobs[Name]['result']);
        else reject(message.type === 'stopped' ? signal?.reason : new Error(message.message));
      });
      this.#send({ id, job, request });
    });
  }

  #send(message: ToWorker): void {
    this.#worker.postMessage(message);
  }
}
