import type { Architecture } from '../model/architecture.js';
import { bert } from './bert.js';
import { gpt2 } from './gpt2.js';
import { llama } from './llama.js';
import { whisper } from './whisper.js';

/** By the `model_type` of `config.json`. */
export const ARCHITECTURES = {
  gpt2,
  llama,
  bert,
  whisper,
};

type Known = (typeof ARCHITECTURES)[keyof typeof ARCHITECTURES];
type Built<Family, Kind extends string> = Family extends Architecture<Kind, infer Model> ? Model : never;

/** What a model is for. */
export type ModelKind = Known['kind'];

/** What `loadModel` gives for a kind. */
export type ModelOfKind<Kind extends ModelKind> = Built<Known, Kind>;
