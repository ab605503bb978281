import { type Device, DTypeError, scope, type Tensor, tensor, type Variable, variable, zeros } from '@tensorloom/core';
import { isNarrowFloat, type LossScaleStore } from '@tensorloom/core/toolkit';
import { loadState } from '../state-dict.js';
import { workingType } from './gradients.js';

/** What rounding a float16 or bfloat16 parameter has left over. */
export const REMAINDER = 'remainder';

const LOSS_SCALE = 'loss_scale';

/** The variables that an optimizer keeps on the device. A slot is one of them with the shape of its parameter. */
export class OptimizerState {
  /** The learning rate, where a compiled step finds it at each call. */
  readonly lr: Variable;
  /** How many updates each parameter has had, in the order of their sorted names. */
  readonly counts: Variable;
  /** It is no part of the state dict, which a skipped step leaves as it was. */
  readonly skippedSteps: Variable;
  /** `valueAndGrad` reads and writes it. It is part of the state dict once that has happened. */
  readonly lossScale: LossScaleStore;
  /** The value of a key that says everything itself. */
  readonly #nothing: Variable;
  /** By parameter and kind. All exist from the start, as a trace cannot make one, but take no memory until used. */
  readonly #slots = new Map<string, Map<string, Variable>>();
  readonly #used = new Set<Variable>();
  readonly #owned: Variable[] = [];

  constructor(parameters: ReadonlyMap<string, Variable>, kinds: readonly string[], device: Device) {
    const own = (initial: () => Tensor) => {
      const made = scope(() => variable(initial()));
      this.#owned.push(made);
      return made;
    };
    try {
      const isWide = [...parameters.values()].some(({ dtype }) => dtype === 'float64');
      this.lr = own(() => zeros([], { dtype: isWide ? 'float64' : 'float32', device }));
      this.counts = own(() => zeros([parameters.size], { dtype: 'int32', device }));
      this.skippedSteps = own(() => zeros([], { dtype: 'int32', device }));
      this.lossScale = { state: own(() => zeros([2], { device })), isUsed: false };
      this.#nothing = own(() => zeros([0], { device }));
      for (const [name, parameter] of parameters) {
        const blank = () => zeros([], { dtype: workingType(parameter), device }).broadcastTo(parameter.shape);
        const all = isNarrowFloat(parameter.dtype) ? [...kinds, REMAINDER] : kinds;
        this.#slots.set(name, new Map(all.map((kind) => [kind, own(blank)])));
      }
    } catch (error) {
      this.dispose();
      throw error;
    }
  }

  /** A slot, which from now on is part of the state dict. */
  use(name: string, kind: string): Variable {
    const slot = this.#slots.get(name)?.get(kind) as Variable;
    this.#used.add(slot);
    return slot;
  }

  /** Gives a slot its memory now. Otherwise its layout changes in the first step, and the second is traced anew. */
  reserve(name: string, kind: string): void {
    const slot = this.use(name, kind);
    scope(() => slot.assign(zerosLike(slot)));
  }

  toDict(settingKeys: readonly string[]): Map<string, Variable> {
    return this.#dictOf(settingKeys, this.lossScale.isUsed, (_name, _kind, slot) => this.#used.has(slot));
  }

  /** All of `dict`, or on any fault none. A parameter whose moments it lacks starts afresh, and so does a missing loss scale. */
  load(dict: ReadonlyMap<string, Tensor>, settingKeys: readonly string[], keepsMoments: boolean): void {
    const has = (name: string, kind: string) => dict.has(`${name}.${kind}`);
    const hasMoments = (name: string) => this.#hasMoment(name, (kind) => has(name, kind));
    const expected = this.#dictOf(settingKeys, dict.has(LOSS_SCALE), (name, kind) =>
      kind === REMAINDER ? has(name, kind) : hasMoments(name),
    );
    // Most squared gradients would come back as 0, and the next step would then be huge.
    const narrowed = [...expected].find(
      ([key, { size }]) => size > 0 && isNarrowFloat(dict.get(key)?.dtype ?? 'float32'),
    );
    if (narrowed) {
      throw new DTypeError(
        `loadStateDict: ${narrowed[0]} was rounded to ${dict.get(narrowed[0])?.dtype}; load an optimizer's file with no dtype`,
      );
    }
    const stale = [...this.toDict(settingKeys)].filter(([key]) => !expected.has(key));
    const goesOn = (name: string) => !keepsMoments || hasMoments(name);
    scope(() => {
      const keepsCount = this.#byParameter(goesOn);
      const fresh = stale.map(([key, slot]) => [key, zerosLike(slot)] as const);
      loadState(new Map([...expected, ...stale]), new Map([...dict, ...fresh]), true, 'optimizer');
      // With the old count, moments that start from zero would lack their correction, and the next steps be too long.
      if (![...this.#slots.keys()].every(goesOn)) this.counts.assign(this.counts.mul(keepsCount));
    });
    for (const slot of expected.values()) this.#used.add(slot);
    this.lossScale.isUsed ||= dict.has(LOSS_SCALE);
  }

  /** For when moments are switched on: a parameter that has none yet counts its updates from there. */
  restartCountsWithoutMoments(): void {
    const goesOn = (name: string) => this.#hasMoment(name, (_kind, slot) => this.#used.has(slot));
    scope(() => this.counts.assign(this.counts.mul(this.#byParameter(goesOn))));
  }

  dispose(): void {
    for (const owned of this.#owned) owned.dispose();
  }

  #hasMoment(name: string, holds: (kind: string, slot: Variable) => boolean): boolean {
    return [...(this.#slots.get(name) ?? [])].some(([kind, slot]) => kind !== REMAINDER && holds(kind, slot));
  }

  /** A bool for each parameter, in the order of `counts`. */
  #byParameter(holds: (name: string) => boolean): Tensor {
    return tensor([...this.#slots.keys()].sort().map(holds), { device: this.counts.device });
  }

  #dictOf(
    settingKeys: readonly string[],
    hasLossScale: boolean,
    includes: (name: string, kind: string, slot: Variable) => boolean,
  ) {
    const dict = new Map([['step', this.counts]]);
    if (hasLossScale) dict.set(LOSS_SCALE, this.lossScale.state);
    for (const [name, slots] of this.#slots) {
      for (const [kind, slot] of slots) if (includes(name, kind, slot)) dict.set(`${name}.${kind}`, slot);
    }
    for (const key of settingKeys) dict.set(key, this.#nothing);
    return dict;
  }
}

function zerosLike({ shape, dtype, device }: Tensor): Tensor {
  return zeros(shape, { dtype, device });
}
