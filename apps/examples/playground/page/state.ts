// What the views share.
import { BACKENDS, type Backend, type BackendName, type ModelName, type Models } from '../protocol.js';
import { Cell } from './cell.js';
import { WorkerClient } from './client.js';
import { keptCell } from './kept.js';

export const backends = new Cell<Backend[]>([]);
export const chosenBackend = new Cell<BackendName>('cpu');
/** The one that the visitor has picked. It is chosen whenever it can start. */
export const preferredBackend = keptCell<BackendName | undefined>('backend', undefined);
export const models = new Cell<Models>({});
/** The one whose attention is drawn. */
export const shownModel = new Cell<ModelName>('untrained');
export const lastLoss = new Cell<{ backend: BackendName; message: string } | undefined>(undefined);

export const worker = new WorkerClient((news) => {
  if (news.type === 'models') models.value = news.models;
  else lastLoss.value = news;
});

/** Starts the backends, and chooses the best unless the visitor prefers another. */
export async function findBackends(): Promise<void> {
  const found = await worker.run('backends', undefined);
  const ready = found.flatMap(({ name, info }) => (info ? [{ name, priority: info.priority }] : []));
  const preferred = ready.find(({ name }) => name === preferredBackend.value);
  backends.value = found;
  chosenBackend.value = (preferred ?? ready.sort((a, b) => b.priority - a.priority)[0]).name;
}

export function isSoftwareGpu(name: BackendName): boolean {
  return backends.value.some((each) => each.name === name && each.isSoftwareGpu);
}

/** Names a backend, so that a software adapter's speed is never taken for a GPU's. */
export function backendLabel(name: BackendName): string {
  return isSoftwareGpu(name) ? `${BACKENDS[name]} (software)` : BACKENDS[name];
}
