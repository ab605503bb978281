import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker } from 'node:worker_threads';
import { DeviceLostError, messageOf } from '@tensorloom/core/backend';
import { type Reply, type Request, SIGNAL, unpackReply, type WorkerSetup } from './protocol.js';
import type { Service } from './service.js';

type Answer<Method extends keyof Service> = Awaited<ReturnType<Service[Method]>>;

/** Requests go over in groups, so that the worker can put their dispatches into one submit. */
const GROUP_SIZE = 256;
/** How many requests, and bytes of uploads, may be on their way to the worker. */
const LONGEST_LEAD = { requests: 2 ** 14, bytes: 2 ** 28 };

/** Calls the service in a worker: without waiting, with a promise, or blocking. Calls take effect in order. */
export class Connection {
  /** Resolves, with the cause, when the worker is gone. */
  readonly ended: Promise<string>;
  readonly #worker: Worker;
  readonly #blockingPort: MessagePort;
  readonly #signal = new Int32Array(new SharedArrayBuffer(4));
  readonly #waiting = new Map<number, (reply: Reply) => void>();
  #unsent: Request[] = [];
  /** What was sent since the worker last answered a blocking call. */
  #lead = { requests: 0, bytes: 0 };
  #lastId = 0;
  #awaited = 0;
  #end?: string;

  constructor(workerFile: URL) {
    const { port1, port2 } = new MessageChannel();
    const workerData: WorkerSetup = { blockingPort: port2, signal: this.#signal };
    this.#blockingPort = port1;
    // The parent's flags, such as --input-type, may make no sense for a file.
    this.#worker = new Worker(workerFile, { workerData, transferList: [port2], execArgv: [] });
    process.on('exit', this.#windDown);
    this.#worker.on('message', (reply: Reply) => this.#waiting.get(reply.id as number)?.(reply));
    this.ended = new Promise<string>((resolve) => {
      this.#worker.once('error', (error) => resolve(`its worker failed: ${messageOf(error)}`));
      this.#worker.once('exit', () => resolve('its worker ended'));
    }).then((cause) => {
      this.#end = cause;
      for (const [id, answer] of this.#waiting) answer({ id, error: this.#lossReport() });
      return cause;
    });
  }

  get isOpen(): boolean {
    return this.#end === undefined && Atomics.load(this.#signal, 0) !== SIGNAL.exited;
  }

  /** Whether the worker may have many messages to catch up with. */
  get isFarAhead(): boolean {
    return this.#lead.requests > LONGEST_LEAD.requests || this.#lead.bytes > LONGEST_LEAD.bytes;
  }

  tell<Method extends keyof Service>(method: Method, ...args: Parameters<Service[Method]>): void {
    const count = this.#unsent.push({ method, args });
    this.#lead.requests++;
    for (const arg of args) if (arg instanceof Uint8Array) this.#lead.bytes += arg.length;
    if (count === 1) queueMicrotask(() => this.#flush());
    if (count === GROUP_SIZE) this.#flush();
  }

  /** The worker keeps the process alive only while such a call waits. */
  async ask<Method extends keyof Service>(
    method: Method,
    ...args: Parameters<Service[Method]>
  ): Promise<Answer<Method>> {
    if (this.#awaited++ === 0) this.#worker.ref();
    try {
      return await this.listen(method, ...args);
    } finally {
      if (--this.#awaited === 0) this.#worker.unref();
    }
  }

  /** As `ask`, for an answer that may never come. */
  async listen<Method extends keyof Service>(
    method: Method,
    ...args: Parameters<Service[Method]>
  ): Promise<Answer<Method>> {
    const id = ++this.#lastId;
    const reply = await new Promise<Reply>((resolve) => {
      if (this.#end !== undefined) resolve({ id, error: this.#lossReport() });
      this.#waiting.set(id, resolve);
      this.#unsent.push({ method, args, replyTo: id });
      this.#flush();
    });
    this.#waiting.delete(id);
    return unpackReply(reply) as Answer<Method>;
  }

  block<Method extends keyof Service>(method: Method, ...args: Parameters<Service[Method]>): Answer<Method> {
    Atomics.compareExchange(this.#signal, 0, SIGNAL.replied, SIGNAL.waiting);
    this.#unsent.push({ method, args, replyTo: 'blocking' });
    this.#flush();
    // The wake-up for the previous reply may arrive late, so a wake-up alone proves nothing.
    while (this.isOpen && Atomics.load(this.#signal, 0) === SIGNAL.waiting)
      Atomics.wait(this.#signal, 0, SIGNAL.waiting);
    this.#lead = { requests: 0, bytes: 0 };
    const reply = receiveMessageOnPort(this.#blockingPort)?.message as Reply | undefined;
    if (!reply) throw new DeviceLostError(this.#lossReport().message);
    return unpackReply(reply) as Answer<Method>;
  }

  /** Disposes of the backend, if it has started, and ends the worker. */
  async close(): Promise<void> {
    if (this.isOpen) await this.ask('dispose');
    process.off('exit', this.#windDown);
    this.#blockingPort.close();
    await this.#worker.terminate();
  }

  /** Dawn must be idle when the worker ends, also if the process exits with a device that is in use or still starting. */
  readonly #windDown = (): void => {
    Atomics.compareExchange(this.#signal, 0, SIGNAL.loading, SIGNAL.exited);
    if (this.isOpen) this.block('dispose');
  };

  #flush(): void {
    if (this.#unsent.length === 0) return;
    const requests = this.#unsent;
    this.#unsent = [];
    const uploads = requests.flatMap(({ args }) => args.filter((arg) => arg instanceof Uint8Array));
    this.#worker.postMessage(
      requests,
      uploads.map(({ buffer }) => buffer as ArrayBuffer),
    );
  }

  #lossReport() {
    return { name: 'DeviceLostError', message: `The GPU was lost: ${this.#end ?? 'its worker ended'}` };
  }
}
