import {
  ArgumentError,
  CheckError,
  type Device,
  DTypeError,
  FormatError,
  keep,
  ShapeError,
  scope,
  stack,
  type Tensor,
} from '@tensorloom/core';
import { DownloadError, FileError, type Repository, type TensorReceiver } from '@tensorloom/io';
import type { LayerOptions, Module } from '@tensorloom/nn';
import type { Blueprint, ModelForm } from '../model/architecture.js';
import type { EncoderBlueprint } from '../model/encoder-blueprint.js';
import { Joiner } from './joining.js';
import { BITS, PackableLayer, type Quantization, WEIGHT_PARTS } from './quantization.js';
import { isScales, type PartLayouts, ScaledWeights } from './scaled.js';

export interface WeightOptions {
  /** What messages call the model. */
  source: string;
  device: Device;
  dtype: LayerOptions['dtype'];
  quantize?: Quantization;
  /** Is called once, as soon as that is known. */
  onLayout?: (layout: WeightLayout) => void;
}

/** What decides the kernels of a model, besides its config. */
export interface WeightLayout extends Pick<WeightOptions, 'device' | 'dtype' | 'quantize'>, ModelForm {
  /** The weights with scales, by name, as far as they are known. */
  readonly scaled: ReadonlyMap<string, PartLayouts>;
}

/** The formats in a file vary from weight to weight, and those of the first two layers stand for the rest. */
const IN_FIRST_LAYERS = /\.[01]\./;

/** Makes the model of a blueprint and fills it. On failure nothing stays allocated. */
export async function loadWeights(repository: Repository, blueprint: EncoderBlueprint<Module>, options: WeightOptions) {
  const { device, dtype } = options;
  const filter = (name: string) => blueprint.rename(name) !== undefined;
  let assembly: Assembly | undefined;
  const receiver: TensorReceiver = {
    begin(names) {
      requireHead(blueprint, names, options.source);
      assembly = new Assembly(blueprint, names, options);
    },
    add: (name, tensor) => assembly?.add(name, tensor),
  };
  const joiner = new Joiner(receiver, blueprint, options.source);
  try {
    await repository.readWeights(joiner, { device, dtype, filter, keepsType: isScales });
    await (assembly as Assembly).addSubfolders(repository, blueprint);
    const model = (assembly as Assembly).finish();
    if (options.quantize) await requirePacked(model, options);
    await tieCopiedHead(model, blueprint);
    return model;
  } catch (error) {
    assembly?.model.dispose();
    throw error;
  } finally {
    joiner.release();
    assembly?.release();
  }
}

/** An encoder's own weights are often saved beside the config of the classifier that they came from. */
export class MissingHeadError extends FormatError {}

function requireHead({ output, rename }: EncoderBlueprint<Module>, stored: readonly string[], source: string): void {
  if (output === undefined || stored.some((name) => rename(name) === `${output}.weight`)) return;
  throw new MissingHeadError(
    `The weights of ${source} hold no head, though its config.json names one. Load the rest with kind: 'encoder'`,
  );
}

/** Many files hold a tied head as a second copy of the embedding. Kept apart, the two would drift in training. */
async function tieCopiedHead(model: Module, { embedding, head }: Blueprint<Module>): Promise<void> {
  if (!head?.tied) return;
  const state = model.stateDict();
  const copies = WEIGHT_PARTS.filter((part) => state.has(head.weight + part));
  if (copies.length === 0) return;
  for (const part of copies) {
    if (!(await areEqual(state.get(head.weight + part), state.get(embedding + part)))) return;
  }
  Object.assign(model, { [head.weight.replace(/\.weight$/, '')]: null });
  for (const part of copies) state.get(head.weight + part)?.dispose();
}

async function areEqual(one?: Tensor, other?: Tensor): Promise<boolean> {
  if (!one || !other || one.shape.join() !== other.shape.join()) return false;
  const verdict = keep(scope(() => one.equal(other).all()));
  return Boolean(await verdict.item().finally(() => verdict.dispose()));
}

/** Packing checks its weights on the device. Without this read, a failure would only show in the model's first result. */
async function requirePacked(model: Module, { source }: WeightOptions): Promise<void> {
  const ranges = [...model.stateDict()].filter(([name]) => name.endsWith('.ranges'));
  if (ranges.length === 0) return;
  const probe = keep(scope(() => stack(ranges.map(([, each]) => each.slice(0, 0, 0)))));
  try {
    await probe.data();
  } catch (cause) {
    if (!(cause instanceof CheckError)) throw cause;
    throw new FormatError(`The weights of ${source} cannot be packed. ${cause.message}`, { cause });
  } finally {
    probe.dispose();
  }
}

/** A model whose weights are arriving. It starts without memory of its own, and then shares theirs. */
class Assembly {
  readonly model: Module;
  readonly #source: string;
  readonly #placement: LayerOptions;
  /** The model's names, by the checkpoint's. */
  readonly #names: Map<string, string>;
  readonly #wanted: ReadonlyMap<string, Tensor>;
  readonly #quantization: Quantization | undefined;
  /** Those that are not packed yet. */
  readonly #packable: Map<string, PackableLayer>;
  /** A model that was saved packed loads as it is, so what it holds in floats stays so. */
  readonly #wasSavedPacked: boolean;
  readonly #scaled: ScaledWeights;
  readonly #arrived = new Map<string, Tensor>();
  #announceLayout?: (quantize: Quantization | undefined) => void;

  constructor(blueprint: Blueprint<Module>, stored: readonly string[], options: WeightOptions) {
    const { source, device, dtype, quantize } = options;
    const { names, tied } = matchNames(blueprint, stored, source);
    this.#source = source;
    this.#placement = { device, dtype };
    this.#names = names;
    const ours = [...names.values()];
    const form = {
      tied,
      splitsExperts: ours.some((name) => /\.experts\.gate_proj(\.|$)/.test(name)),
      hasPooler: ours.some((name) => name.startsWith('pooler.dense.')),
    };
    this.#scaled = new ScaledWeights(ours);
    if (quantize && this.#scaled.waiting.length > 0) {
      throw new ArgumentError(`The weights of ${source} are packed already, so leave quantize out`);
    }
    this.model = blueprint.build({ device, dtype, initialize: false }, form);
    this.#wanted = this.model.stateDict();
    this.#quantization = quantize;
    this.#packable = PackableLayer.allIn(this.model, blueprint);
    this.#wasSavedPacked = stored.some((name) => name.endsWith('.codes'));
    this.#announceLayout = (packedAs) => {
      this.#announceLayout = undefined;
      options.onLayout?.({ device, dtype, quantize: packedAs, ...form, scaled: this.#scaled.layouts });
    };
    if (!this.#wasSavedPacked) this.#announceLayout(quantize);
  }

  /** A weight is packed at once, so that the floats of only one are ever held. */
  add(stored: string, tensor: Tensor): void {
    const name = this.#names.get(stored) ?? stored;
    this.#arrived.set(name, tensor);
    // One that does not fit waits for `finish`, which reports all faults together.
    if (this.#quantization && !this.#wasSavedPacked && this.#packable.get(name)?.pack(tensor, this.#quantization)) {
      this.#packable.delete(name);
      this.#arrived.delete(name);
    }
    this.#adoptPacked(name.replace(/\.(codes|ranges)$/, ''));
    this.#adoptScaled(name);
  }

  /** Reads the weights in each subfolder, unless the main file had them, as one that was saved from `stateDict()` does. */
  async addSubfolders(repository: Repository, { subfolders = [], dropSubfolder }: EncoderBlueprint<Module>) {
    for (const folder of subfolders) {
      if ([...this.#arrived.keys()].some((name) => name.startsWith(`${folder}.`))) continue;
      try {
        const { tensors } = await repository.loadSafetensors(`${folder}/model.safetensors`, this.#placement);
        for (const [name, tensor] of tensors) this.#arrived.set(`${folder}.${name}`, tensor);
      } catch (error) {
        const isMissing = error instanceof FileError || (error instanceof DownloadError && error.status === 404);
        if (!isMissing || !dropSubfolder) throw error;
        dropSubfolder(this.model, folder, error.message);
      }
    }
  }

  finish(): Module {
    const packed = [...this.model.stateDict()].filter(([name]) => !this.#wanted.has(name));
    // As in transformers, a batch norm whose checkpoint has no count of batches starts from 0.
    const counts = [...this.#wanted].filter(([name]) => name.endsWith('.num_batches_tracked'));
    try {
      this.model.loadStateDict(new Map([...packed, ...counts, ...this.#arrived]));
    } catch (cause) {
      if (!(cause instanceof ShapeError || cause instanceof ArgumentError)) throw cause;
      throw this.#mismatch(cause.message, { cause });
    }
    return this.model.eval();
  }

  release(): void {
    for (const tensor of this.#arrived.values()) tensor.dispose();
  }

  /** Gives a layer the weight that was saved packed, once both its parts are here. */
  #adoptPacked(weight: string): void {
    const names = [`${weight}.codes`, `${weight}.ranges`];
    const [codes, ranges] = names.map((name) => this.#arrived.get(name));
    const layer = this.#packable.get(weight);
    if (!layer || !codes || !ranges) return;

    const format = layer.formatOf(codes, ranges);
    if (!format) {
      const [first, second] = [codes, ranges].map(({ dtype, shape }) => `${dtype} [${shape.join(', ')}]`);
      throw this.#mismatch(`Codes of ${first} and ranges of ${second} are no packed form of ${weight}`);
    }
    if (this.#quantization && !layer.isVocabulary && BITS[this.#quantization] !== format.bits) {
      throw new ArgumentError(`The weights of ${this.#source} are int${format.bits} already, so leave quantize out`);
    }
    layer.adopt(codes, ranges, format);
    if (!layer.isVocabulary) this.#announceLayout?.(format.bits === 4 ? 'int4' : 'int8');
    this.#packable.delete(weight);
    for (const name of names) {
      this.#arrived.get(name)?.dispose();
      this.#arrived.delete(name);
    }
  }

  /** Gives a layer its weight with scales, if this is the last of its parts. */
  #adoptScaled(name: string): void {
    const { weight = '', parts = {} } = this.#scaled.completedBy(name, this.#arrived) ?? {};
    const layer = this.#packable.get(weight);
    if (!layer) return;
    try {
      layer.adoptScaled(parts);
    } catch (cause) {
      if (!(cause instanceof ShapeError || cause instanceof ArgumentError || cause instanceof DTypeError)) throw cause;
      const found = Object.entries(parts).map(
        ([part, { dtype, shape }]) => `${part} of ${dtype} [${shape.join(', ')}]`,
      );
      const wanted = this.#wanted.get(weight)?.shape.join(', ');
      throw this.#mismatch(`${weight} must be [${wanted}], and ${found.join(' and ')} are no packed form of that`, {
        cause,
      });
    }
    this.#packable.delete(weight);
    for (const [part, tensor] of Object.entries(parts)) {
      tensor.dispose();
      this.#arrived.delete(`${weight}.${part}`);
    }
    if (this.#announceLayout && !this.#scaled.waiting.some((each) => IN_FIRST_LAYERS.test(each))) {
      this.#announceLayout(undefined);
    }
  }

  #mismatch(fault: string, options?: ErrorOptions): FormatError {
    return new FormatError(`The weights of ${this.#source} do not match its config.json. ${fault}`, options);
  }
}

/** The model's name for each tensor that it needs, and whether its head is the embedding. */
function matchNames({ rename, embedding, head }: Blueprint<Module>, stored: readonly string[], source: string) {
  const origins = new Map<string, string>();
  for (const origin of stored) {
    const name = rename(origin);
    if (name === undefined) continue;
    if (origins.has(name)) throw new FormatError(`The weights of ${source} hold ${name} under two names`);
    origins.set(name, origin);
  }
  const holds = (weight: string) => WEIGHT_PARTS.some((part) => origins.has(weight + part));
  if (head?.tied && !holds(embedding)) {
    for (const part of WEIGHT_PARTS) {
      const shared = origins.get(head.weight + part);
      if (shared) origins.set(embedding + part, shared).delete(head.weight + part);
    }
  }
  return {
    names: new Map([...origins].map(([name, origin]) => [origin, name])),
    tied: head?.tied === true && !holds(head.weight),
  };
}
