import { checkInteger, checkOptions } from '../arguments.js';
import { refuseGradient } from '../autograd/tape.js';
import { activeTrace, assertNotTracing } from '../compile/trace.js';
import { assertNoOtherCopyRecords } from '../copies.js';
import { broadcastLayout, isContiguous, narrowLayout } from '../data/layout.js';
import { formatShape, resolveAxis, sameShape, sizeOf } from '../data/shape.js';
import { DTypeError, ShapeError } from '../errors.js';
import { launchMap, launchMapInto } from '../formula/launch.js';
import { indexAlong, load, parameter } from '../formula/term.js';
import { commonDevice, evaluate } from '../ops/evaluate.js';
import { checkIndices, fromFront, type IndexOptions, isChecked, launchScatter, placeAlong } from '../ops/indexing.js';
import { checkFormula } from './check.js';
import { noteWritten } from './coverage.js';
import { launch } from './launch.js';
import { scope } from './scope.js';
import { copyStep } from './step.js';
import { blankValue, Storage, showsWholeStorage, type Value, viewOf } from './storage.js';
import { checkTensor, isTensor, keep, Tensor } from './tensor.js';

const NO_GRADIENT =
  'the loss depends on what was put into a variable, and no gradient flows through one. ' +
  'Use the tensor itself, or store stopGradient of it.';

/** Options of `Variable.write`. */
export interface WriteOptions extends IndexOptions {
  /** By default 0. */
  readonly axis?: number;
  /**
   * Where along the axis the part begins; by default 0, and a negative start counts from the end. A tensor with one
   * integer lets one compiled function write at any place.
   */
  readonly start?: number | Tensor;
}

/**
 * A tensor whose contents can be replaced: a weight, a cache, a counter. Results and views that were made from it
 * earlier keep their values. No scope frees it, and a compiled function reads and writes it at each call.
 */
export class Variable extends Tensor {
  /** Replaces the contents by those of a tensor with the same shape, dtype and device, usually without a copy. */
  assign(tensor: Tensor): void {
    const { value, shape } = this.#checkCompatible('assign', tensor);
    if (!sameShape(shape, this.shape)) {
      throw new ShapeError(`assign: the variable has shape ${formatShape(this.shape)}, not ${formatShape(shape)}`);
    }
    this.#store(detach(value));
  }

  /** Overwrites a stretch of one axis. It is done in place, unless something else can still see the old values. */
  write(part: Tensor, options: WriteOptions = {}): void {
    const { axis = 0, start = 0 } = checkOptions('write', options, ['axis', 'start', 'outOfRange']);
    const mustFit = isChecked('write', options);
    const { value, shape } = this.#checkCompatible('write', part);
    const along = resolveAxis('write', axis, this.shape);
    const length = this.shape[along];
    const misfit = (where: string) =>
      new ShapeError(
        `write: shape ${formatShape(shape)} does not fit ${formatShape(this.shape)} ${where} axis ${axis}`,
      );
    if (part.ndim !== this.ndim || !sameShape(shape.with(along, length), this.shape) || shape[along] > length) {
      throw misfit('along');
    }
    const before = this.value;
    scope(() => {
      // The part may be this variable itself, whose storage must then not count as unshared.
      const source = new Tensor(value).value;
      if (isTensor(start)) return this.#writeFrom(start, source, along, mustFit);
      const first = checkInteger('write', 'start', start) < 0 ? start + length : start;
      if (first < 0 || first + shape[along] > length) throw misfit(`from ${start} on`);
      return this.#writeAt(first, source, along);
    });
    if (this.value !== before) refuseGradient([before, value], [this.value], NO_GRADIENT);
  }

  override dispose(): void {
    assertNotTracing('dispose of a variable');
    super.dispose();
  }

  /** @internal */
  protected override get title(): string {
    return 'Variable';
  }

  /** @internal While `compile` traces, the trace holds the contents, and the real ones stay as they are. */
  override get value(): Value {
    return activeTrace()?.useOf(this, super.value).final ?? super.value;
  }

  /** @internal Swaps the contents for the same under another identity, unless they have been replaced meanwhile. */
  exchange(from: Value, to: Value): void {
    if (!this.isDisposed && this.value === from) this.replace(to);
  }

  #store(value: Value): void {
    this.replace(value);
    if (!activeTrace()) noteWritten(this);
  }

  /** @internal Changes the contents in a way that the checks of the running scopes do not cover. */
  replace(value: Value): void {
    assertNoOtherCopyRecords();
    const trace = activeTrace();
    if (trace) {
      trace.hold(value.storage);
      trace.useOf(this, super.value).final = value;
    } else {
      this.rebind(value);
    }
  }

  #checkCompatible(op: string, tensor: Tensor): Tensor {
    commonDevice(op, [this.value, checkTensor(op, tensor).value]);
    if (tensor.dtype !== this.dtype) throw new DTypeError(`${op}: the variable is ${this.dtype}, not ${tensor.dtype}`);
    return tensor;
  }

  /** The contents, laid out so that kernels can write into them. */
  #dense(): Value {
    if (!isContiguous(this.value)) this.#store(launchMap(load(this.value), this));
    return this.value;
  }

  #writeAt(start: number, part: Value, axis: number): void {
    if (sizeOf(part.shape) === 0) return;
    const next = blankValue(this.device, this.dtype, this.shape);
    const region = viewOf(next.storage, narrowLayout(next, axis, start, part.shape[axis]));
    launchMapInto(load(part), region, this.#dense().storage);
    this.#store(next);
  }

  #writeFrom(start: Tensor, part: Value, axis: number, mustFit: boolean): void {
    if (start.size !== 1)
      throw new ShapeError(`write: start must have one element, not shape ${formatShape(start.shape)}`);
    const { storage, offset } = checkIndices('write', start, this);
    const first = viewOf(storage, { shape: [], strides: [], offset });
    if (mustFit) this.#checkFits(first, part.shape[axis], axis);
    // The start of a single position is its index, which spares a decoding step a kernel.
    const picks = part.shape[axis] === 1 ? first : this.#indicesFrom(first, part.shape[axis], axis);
    const indices = viewOf(picks.storage, broadcastLayout(picks, part.shape));
    this.#store(launchScatter(this.#dense(), part, { indices, axis, place: placeAlong(axis, part.shape) }, 'replace'));
  }

  #checkFits(start: Value, count: number, axis: number): void {
    const length = this.shape[axis];
    const first = fromFront(load(start), parameter(length, 'int32'));
    checkFormula(
      first.greaterEqual(0).and(first.lessEqual(parameter(length - count, 'int32'))),
      `write: start is out of range for a part of ${count} on axis ${axis} of shape ${formatShape(this.shape)}`,
    );
  }

  #indicesFrom(start: Value, count: number, axis: number): Value {
    const length = parameter(this.shape[axis], 'int32');
    const index = fromFront(load(start), length).add(indexAlong(count, this.ndim - 1 - axis));
    // An index that is still negative would count from the end a second time.
    return evaluate('write', index.unless(index.less(0), length), 'int32').value;
  }
}

/**
 * The same contents as a value that no gradient flows through. A view of only part of its storage is copied: it would
 * keep the rest alive, and its changing offsets would make compiled functions trace again and again. So is a buffer
 * of the caller's, which may change.
 */
function detach(value: Value): Value {
  const { storage, shape } = value;
  const detached =
    showsWholeStorage(value) && !storage.isForeign
      ? viewOf(storage, value)
      : launchMap(load(value), { device: storage.device, dtype: storage.dtype, shape });
  refuseGradient([value], [detached], NO_GRADIENT);
  return detached;
}

/** Makes sure that nothing else can see what is written into the variable. */
export function unshare(variable: Variable): void {
  const { storage } = variable.value;
  if (storage.references === 1 && !storage.isForeign) return;
  moveToCopy(variable);
  storage.device.tally.copiesOnWrite++;
}

/** Gives the variable a copy of its storage, in the same layout. */
export function moveToCopy(variable: Variable): void {
  const { value } = variable;
  const copy = Storage.like(value.storage);
  launch(copyStep(value.storage, copy));
  variable.rebind(viewOf(copy, value));
}

/** A variable that starts with the contents of `initial`, which it shares rather than copies. */
export function variable(initial: Tensor): Variable {
  assertNotTracing('create a variable');
  return keep(new Variable(detach(checkTensor('variable', initial).value)));
}
