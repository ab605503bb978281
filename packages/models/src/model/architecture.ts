import type { Repository } from '@tensorloom/io';
import type { LayerOptions, Module } from '@tensorloom/nn';
import type { Config } from './config.js';

/** A family of models. `Kind` is what `loadModel`'s option of that name asks for, and `Model` what it then gives. */
export interface Architecture<Kind extends string, Model extends Module> {
  readonly kind: Kind;
  /** Whether its activations outgrow float16. `loadModel` then refuses that dtype, and names the others. */
  readonly overflowsFloat16?: boolean;
  /** Whether it does what the Python code in a folder's `auto_map` does. Otherwise such a folder is refused. */
  readonly replacesCustomCode?: boolean;
  /** Whether a folder of its family holds a model of this kind. Default: every one does. */
  suits?(config: Config): boolean;
  /** Reads `config.json` and any other settings, and throws at one that it cannot honour. No weights are downloaded yet. */
  plan(config: Config, folder: ModelFolder): Promise<Blueprint<Model>>;
}

/** The files beside `config.json`. */
export interface ModelFolder {
  readonly repository: Repository;
  /** The settings in a JSON file, which must be there. */
  config(file: string): Promise<Config>;
  /** The settings in a JSON file, or none if there is no such file. */
  optionalConfig(file: string): Promise<Config>;
  /** The settings of each object in a JSON file that lists them, or an empty list if there is no such file. */
  optionalConfigs(file: string): Promise<Config[]>;
}

/** How to make a model from a checkpoint. */
export interface Blueprint<Model extends Module> {
  /** The model's name for a tensor of the checkpoint, or `undefined` for one that it does not need. */
  rename(name: string): string | undefined;
  /** Where a tensor of the checkpoint belongs, by its stored name, if it is only a part of a weight. The parts are joined. */
  partOf?(name: string): WeightPart | undefined;
  /** The model's name for the weight of its embedding of tokens. Of its `Embedding`s, only that one is ever packed. */
  readonly embedding: string;
  /**
   * The model's name for the weight of its output head, and whether the config ties it to the embedding. A checkpoint may
   * hold tied weights under either name; one in which the two differ is taken at its word. The head is a field of the
   * model, which is null while it is tied.
   */
  readonly head?: { readonly weight: string; readonly tied: boolean };
  /** Makes the model, for the checkpoint to fill. */
  build(options: LayerOptions, form: ModelForm): Model;
}

/** What the loader decides about a model, and not its config. */
export interface ModelForm {
  /** Whether its head is the embedding. */
  readonly tied: boolean;
  /** A language model has only this many layers. Such a copy serves to compile the kernels while the weights load. */
  readonly layers?: number;
  /** Whether experts have the stacks `gate_proj` and `up_proj`, as in a GGUF file, in place of `gate_up_proj`. */
  readonly splitsExperts?: boolean;
  /** Whether the checkpoint has the layer `pooler.dense`, which no config tells. */
  readonly hasPooler?: boolean;
}

/** One of `count` matrices of the same shape, whose rows follow each other in a weight. */
export interface WeightPart {
  /** The name that a checkpoint with the whole weight has for it. */
  readonly weight: string;
  /** Of the whole weight. */
  readonly shape: readonly number[];
  readonly index: number;
  readonly count: number;
}

/** What `loadModel` adds to any model. */
export interface Configured {
  /** The settings of its `config.json`. Changing them does not change the model. */
  readonly config: Readonly<Record<string, unknown>>;
}
