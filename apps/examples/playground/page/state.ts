// What the views share.
import { BACKENDS, type Backend, type BackendName, type Models } from '../protocol.js';
import { WorkerClient } from './client.js';

/** A value that tells its watchers what it is: at once, and whenever it is set. */
class Cell<Value> {
  readonly #watchers: ((value: Value) => void)[] = [];
  #value: Value;

  constructor(value: Value) {
    this.#value = value;
  }

  get value(): Value {
    return this.#value;
  }

  set value(value: Value) {
    this.#value = value;
    for (const watcher of this.#watchers) watcher(value);
  }

  watch(watcher: (value: Value) => void): void {
    this.#watchers.push(watcher);
    watcher(this.#value);
  }
}

export const backends = new Cell<Backend[]>([]);
export const chosenBackend = new Cell<BackendName>('cpu');
export const models = new Cell<Models>({});
export const lastLoss = new Cell<{ backend: BackendName; message: string } | undefined>(undefined);
/** Long work runs one job at a time, so that none frees another's model or spoils its timing. */
export const activity = new Cell<{ name: string; controller: AbortController } | undefined>(undefined);

export const worker = new WorkerClient((news) => {
  if (news.type === 'models') models.value = news.models;
  else lastLoss.value = news;
});

/** Starts the backends, and chooses the best unless the chosen one is to stay. */
export async function findBackends({ keepChoice = false } = {}): Promise<void> {
  const found = await worker.run('backends', undefined);
  const ready = found.flatMap(({ name, info }) => (info ? [{ name, priority: info.priority }] : []));
  const kept = keepChoice ? ready.find(({ name }) => name === chosenBackend.value) : undefined;
  backends.value = found;
  chosenBackend.value = (kept ?? ready.sort((a, b) => b.priority - a.priority)[0]).name;
}

/** Names a backend, so that a software adapter's speed is never taken for a GPU's. */
export function backendLabel(name: BackendName): string {
  const isSoftware = backends.value.find((each) => each.name === name)?.isSoftwareGpu;
  return isSoftware ? `${BACKENDS[name]} (software)` : BACKENDS[name];
}
