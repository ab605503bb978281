// The models that outlive their jobs: the last that was loaded for Chat, for a task, and the last that was trained.
import type { ChatTokenizer, LanguageModel } from '@tensorloom/models';
import type { Trainer } from '../../src/training/trainer.js';
import type { BackendName, Models } from '../protocol.js';
import { tell } from './job.js';

interface Item<Place extends keyof Models> {
  summary: NonNullable<Models[Place]>;
  dispose(): void;
}

/** A `key` is the choice that a model was loaded for. */
interface Shelf {
  loaded?: Item<'loaded'> & { key: string; model: LanguageModel; tokenizer: ChatTokenizer };
  pipeline?: Item<'pipeline'> & { key: string; call(...args: unknown[]): Promise<unknown> };
  trained?: Item<'trained'> & { trainer: Trainer };
}

const items: Shelf = {};
export const shelf: Readonly<Shelf> = items;

export function fromShelf<Place extends keyof Shelf>(place: Place): NonNullable<Shelf[Place]> {
  const item = items[place];
  if (!item) throw new Error(place === 'trained' ? 'No model has been trained.' : 'No model is loaded.');
  return item;
}

/** Frees what was in that place, and tells the page. */
export function shelve<Place extends keyof Shelf>(place: Place, item: Shelf[Place]): void {
  items[place]?.dispose();
  items[place] = item;
  const { loaded, pipeline, trained } = items;
  tell({ type: 'models', models: { loaded: loaded?.summary, pipeline: pipeline?.summary, trained: trained?.summary } });
}

export function releaseAllOn(backend: BackendName): void {
  for (const place of Object.keys(items) as (keyof Shelf)[]) {
    if (items[place]?.summary.backend === backend) shelve(place, undefined);
  }
}
