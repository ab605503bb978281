import { ArgumentError, CheckError, type Device, FormatError, ShapeError, type Tensor, tensor } from '@tensorloom/core';
import type { Repository, TensorReceiver } from '@tensorloom/io';
import type { LayerOptions, Module } from '@tensorloom/nn';
import type { Blueprint } from './architecture.js';
import { packersOf, type Quantization } from './quantization.js';

interface WeightOptions {
  /** What messages call the model. */
  source: string;
  device: Device;
  dtype: LayerOptions['dtype'];
  quantize?: Quantization;
}

/** Makes the model of a blueprint and fills it. On failure nothing stays allocated. */
export async function loadWeights(repository: Repository, blueprint: Blueprint<Module>, options: WeightOptions) {
  const { device, dtype } = options;
  const filter = (name: string) => blueprint.rename(name) !== undefined;
  let assembly: Assembly | undefined;
  const receiver: TensorReceiver = {
    begin(names) {
      assembly = new Assembly(blueprint, names, options);
    },
    add: (name, tensor) => assembly?.add(name, tensor),
  };
  try {
    await repository.readWeights(receiver, { device, dtype, filter });
    const model = (assembly as Assembly).finish();
    if (options.quantize) await requirePacked(options);
    return model;
  } catch (error) {
    assembly?.model.dispose();
    throw error;
  } finally {
    assembly?.release();
  }
}

/** Packing checks its weights on the device. The verdict comes with the next read, which should not be the user's. */
async function requirePacked({ device, source }: WeightOptions): Promise<void> {
  const probe = tensor(0, { device });
  try {
    await probe.item();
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
  /** The model's names, by the checkpoint's. */
  readonly #names: Map<string, string>;
  readonly #wanted: ReadonlyMap<string, Tensor>;
  readonly #packers: ReturnType<typeof packersOf>;
  readonly #arrived = new Map<string, Tensor>();

  constructor(blueprint: Blueprint<Module>, stored: readonly string[], options: WeightOptions) {
    const { source, device, dtype, quantize } = options;
    const { names, tied } = matchNames(blueprint, stored, source);
    this.#source = source;
    this.#names = names;
    this.model = blueprint.build({ device, dtype, initialize: false }, { tied });
    this.#wanted = this.model.stateDict();
    this.#packers = quantize ? packersOf(this.model, quantize) : new Map();
    if (blueprint.head) this.#packers.delete(blueprint.head.weight);
  }

  /** A projection is packed at once, so that the floats of only one are ever held. */
  add(stored: string, tensor: Tensor): void {
    const name = this.#names.get(stored) ?? stored;
    this.#arrived.set(name, tensor);
    const [pack, wanted] = [this.#packers.get(name), this.#wanted.get(name)];
    // One that does not fit waits for `finish`, which reports all faults together.
    if (!pack || tensor.dtype !== wanted?.dtype || tensor.shape.join() !== wanted.shape.join()) return;
    pack(tensor);
    this.#arrived.delete(name);
  }

  finish(): Module {
    const packed = [...this.model.stateDict()].filter(([name]) => !this.#wanted.has(name));
    try {
      this.model.loadStateDict(new Map([...packed, ...this.#arrived]));
    } catch (cause) {
      if (!(cause instanceof ShapeError || cause instanceof ArgumentError)) throw cause;
      throw new FormatError(`The weights of ${this.#source} do not match its config.json. ${cause.message}`, { cause });
    }
    return this.model.eval();
  }

  release(): void {
    for (const tensor of this.#arrived.values()) tensor.dispose();
  }
}

/** The model's name for each tensor that it needs, and whether its head is the embedding. */
function matchNames({ rename, head }: Blueprint<Module>, stored: readonly string[], source: string) {
  const origins = new Map<string, string>();
  for (const origin of stored) {
    const name = rename(origin);
    if (name === undefined) continue;
    if (origins.has(name)) throw new FormatError(`The weights of ${source} hold ${name} under two names`);
    origins.set(name, origin);
  }
  const shared = head && origins.get(head.weight);
  if (shared && head.tiedTo && !origins.has(head.tiedTo)) origins.set(head.tiedTo, shared).delete(head.weight);
  return {
    names: new Map([...origins].map(([name, origin]) => [origin, name])),
    tied: head?.tiedTo !== undefined && !origins.has(head.weight),
  };
}
