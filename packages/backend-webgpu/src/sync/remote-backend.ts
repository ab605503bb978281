import {
  type Backend,
  type DeviceInfo,
  type Kernel,
  type KernelOffers,
  type KernelTiming,
  type Launch,
  type Program,
  takeHostMemory,
  type WorkCounters,
} from '@tensorloom/core/backend';
import { findSyncWorker } from '../device/outside-bundle.js';
import type { WebGpuOptions } from '../options.js';
import { Connection } from './connection.js';

interface RemoteProgram extends Program {
  readonly id: number;
}

/** Stands in for a WebGPU backend that runs in a worker. Buffers are numbers. */
export class RemoteBackend implements Backend<number, RemoteProgram> {
  readonly info: DeviceInfo;
  readonly offers: KernelOffers;
  readonly lost: Promise<string>;
  readonly #connection: Connection;
  /** Core drops programs without notice, so the worker hears of it from the garbage collector. */
  readonly #dropped = new FinalizationRegistry<number>((id) => this.#connection.tell('forget', id));
  #lastId = 0;
  #counters: WorkCounters = { dispatches: 0, submits: 0, kernelsCompiled: 0 };

  static async start(options: WebGpuOptions): Promise<RemoteBackend> {
    const connection = new Connection(await findSyncWorker());
    try {
      return new RemoteBackend(connection, await connection.ask('start', options));
    } catch (error) {
      await connection.close();
      throw error;
    }
  }

  private constructor(connection: Connection, { info, offers }: Pick<RemoteBackend, 'info' | 'offers'>) {
    this.info = info;
    this.offers = offers;
    this.lost = connection.listen('whenLost').catch(() => connection.ended);
    this.#connection = connection;
  }

  allocate(bytes: number): number {
    this.#connection.tell('allocate', ++this.#lastId, bytes);
    return this.#lastId;
  }

  free(buffer: number): void {
    this.#connection.tell('free', buffer);
  }

  write(buffer: number, bytes: Uint8Array): void {
    const copy = takeHostMemory(bytes.length, () => new Uint8Array(bytes));
    this.#connection.tell('write', buffer, copy);
  }

  writeAt(buffer: number, byteOffset: number, bytes: Uint8Array): void {
    const copy = takeHostMemory(bytes.length, () => new Uint8Array(bytes));
    this.#connection.tell('writeAt', buffer, byteOffset, copy);
  }

  read(buffer: number, byteOffset: number, byteLength: number): Promise<Uint8Array> {
    return this.#connection.ask('read', buffer, byteOffset, byteLength);
  }

  readSync(buffer: number, byteOffset: number, byteLength: number): Uint8Array {
    return this.#connection.block('read', buffer, byteOffset, byteLength);
  }

  supports(kernel: Kernel): boolean {
    return this.#connection.block('supports', kernel);
  }

  prepare(kernel: Kernel): RemoteProgram {
    const id = ++this.#lastId;
    const program = { id, scratch: this.#connection.block('prepare', id, kernel) };
    this.#dropped.register(program, id);
    return program;
  }

  sourceOf({ id }: RemoteProgram): string {
    return this.#connection.block('sourceOf', id);
  }

  launch({ id }: RemoteProgram, launch: Launch<number>): void {
    this.#connection.tell('launch', id, launch);
  }

  /** It does not keep the process alive. */
  precompile({ id }: RemoteProgram): Promise<void> {
    return this.#connection.listen('precompile', id).catch(() => {});
  }

  makeRoom(): void {
    if (this.#connection.isFarAhead) this.#connection.block('catchUp');
  }

  synchronize(): Promise<void> {
    return this.#connection.ask('synchronize');
  }

  hasPendingWork(): boolean {
    return this.#connection.block('hasPendingWork');
  }

  counters(): WorkCounters {
    if (this.#connection.isOpen) this.#counters = this.#connection.block('counters');
    return this.#counters;
  }

  startProfile(): () => Promise<KernelTiming[]> {
    this.#connection.block('startProfile');
    return () => this.#connection.ask('stopProfile');
  }

  async dispose(): Promise<void> {
    this.counters();
    await this.#connection.close();
  }
}
