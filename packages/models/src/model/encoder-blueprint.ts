import type { Module } from '@tensorloom/nn';
import type { Blueprint } from './architecture.js';

/** The blueprint of a model that has small layers after its blocks: a task's head, or the `Dense` modules of a sentence model. */
export interface EncoderBlueprint<Model extends Module> extends Blueprint<Model> {
  /** The model's names for those layers. They are never packed, as that would save little and round every result. */
  readonly floatLayers?: readonly string[];
  /** The name of the layer that gives a task's logits. */
  readonly output?: string;
  /** What transformers calls a layer once it is loaded, and so PEFT too, if that is not its name in a checkpoint. */
  nameInPeft?(layer: string): string;
  /** Folders with a `model.safetensors` of their own. Each holds the weights of the model's field of its name. */
  readonly subfolders?: readonly string[];
  /** Takes a subfolder's field out of the model, when that file is missing. Older folders have only a pickle. */
  dropSubfolder?(model: Model, subfolder: string, reason: string): void;
}
