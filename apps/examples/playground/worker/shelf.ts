// The models that outlive their jobs: the one that was loaded last, and the one that was trained last.
import type { ChatTokenizer, LanguageModel } from '@tensorloom/models';
import type { Trainer } from '../../src/training/trainer.js';
import type { BackendName, Models } from '../protocol.js';
import { tell } from './job.js';

interface Item<Summary> {
  summary: Summary;
  dispose(): void;
}

interface Loaded extends Item<NonNullable<Models['loaded']>> {
  /** The choice that it was loaded for. */
  key: string;
  model: LanguageModel;
  tokenizer: ChatTokenizer;
}

interface Shelf {
  loaded?: Loaded;
  trained?: Item<NonNullable<Models['trained']>> & { trainer: Trainer };
}

const items: Shelf = {};
export const shelf: Readonly<Shelf> = items;

export function loadedModel(): Loaded {
  if (!items.loaded) throw new Error('No model is loaded.');
  return items.loaded;
}

/** Frees what was in that place, and tells the page. */
export function shelve<Place extends keyof Shelf>(place: Place, item: Shelf[Place]): void {
  items[place]?.dispose();
  items[place] = item;
  tell({ type: 'models', models: { loaded: items.loaded?.summary, trained: items.trained?.summary } });
}

export function releaseAllOn(backend: BackendName): void {
  for (const place of ['loaded', 'trained'] as const) {
    if (items[place]?.summary.backend === backend) shelve(place, undefined);
  }
}
