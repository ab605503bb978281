import type { Repository } from '@tensorloom/io';
import type { LayerOptions, Module } from '@tensorloom/nn';
import type { Config } from './config.js';

/** A family of models. `Kind` is what `loadModel`'s option of that name asks for, and `Model` what it then gives. */
export interface Architecture<Kind extends string, Model extends Module> {
  readonly kind: Kind;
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
  /** The model's name for the weight of its embedding of tokens. Of its `Embedding`s, only that one is ever packed. */
  readonly embedding: string;
  /**
   * The model's name for the weight of its output head, and whether the config ties it to the embedding. A checkpoint may
   * hold tied weights under either name; one in which the two differ is taken at its word. The head is a field of the
   * model, which is null while it is tied.
   */
  readonly head?: { readonly weight: string; readonly tied: boolean };
  /** Makes the model, for the checkpoint to fill. If `tied`, its head is the embedding. A language model heeds `layers`. */
  build(options: LayerOptions, form: { tied: boolean; layers?: number }): Model;
}
