import type { Architecture } from './architecture.js';
import { gpt2 } from './gpt2.js';

/** By the `model_type` of `config.json`. */
export const ARCHITECTURES = {
  gpt2,
};

type Known = (typeof ARCHITECTURES)[keyof typeof ARCHITECTURES];
type Built<Family, Kind extends string> = Family extends Architecture<Kind, infer Model> ? Model : never;

/** What a model is for. */
export type ModelKind = Known['kind'];

/** What `loadModel` gives for a kind. */
export type ModelOfKind<Kind extends ModelKind> = Built<Known, Kind>;
