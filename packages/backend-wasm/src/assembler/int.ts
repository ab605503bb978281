import { compute, perform, type Register } from './code.js';
import { type Opcode, signed, unsigned } from './opcodes.js';

/** What a kernel computes with. Operations give new values. */
export abstract class Value {
  constructor(readonly register: Register) {}

  /** A value of the same class in another register. */
  protected like(register: Register): this {
    return new (this.constructor as new (register: Register) => this)(register);
  }

  /** A copy for `set` to change, as a loop's counter or total. */
  variable(): this {
    return this.like(compute(this.register.type, 'copy', [this.register]));
  }

  set(value: this): void {
    perform('copy', [value.register], { result: this.register });
  }
}

export type IntLike = Int | number;

export function int(value: IntLike): Int {
  return typeof value === 'number' ? new Int(compute('i32', 'i32.const', [], signed(value | 0), value)) : value;
}

/** The immediate of a load or store `offset` bytes past its address. It claims no alignment, which engines ignore. */
export function memoryOffset(offset: number): number[] {
  return [0, ...unsigned(offset)];
}

/** One 32-bit integer: an address, a count or a condition. */
export class Int extends Value {
  static load(address: IntLike, offset = 0): Int {
    return new Int(compute('i32', 'i32.load', [int(address).register], memoryOffset(offset), `+${offset}`));
  }

  store(address: Int, offset = 0): void {
    perform('i32.store', [address.register, this.register], { immediate: memoryOffset(offset), note: `+${offset}` });
  }

  add(other: IntLike): Int {
    return this.#apply('i32.add', other);
  }

  sub(other: IntLike): Int {
    return this.#apply('i32.sub', other);
  }

  mul(other: IntLike): Int {
    return this.#apply('i32.mul', other);
  }

  /** Unsigned, as are `mod`, `isBelow` and `atMost`. */
  div(other: IntLike): Int {
    return this.#apply('i32.div_u', other);
  }

  mod(other: IntLike): Int {
    return this.#apply('i32.rem_u', other);
  }

  /** Rounds up to a multiple of `step`. */
  roundUp(step: number): Int {
    return this.add(step - 1)
      .div(step)
      .mul(step);
  }

  and(other: IntLike): Int {
    return this.#apply('i32.and', other);
  }

  shift(opcode: 'shl' | 'shr_s' | 'shr_u', count: IntLike): Int {
    return this.#apply(`i32.${opcode}`, count);
  }

  isZero(): Int {
    return this.#apply('i32.eqz');
  }

  equals(other: IntLike): Int {
    return this.#apply('i32.eq', other);
  }

  isBelow(other: IntLike): Int {
    return this.#apply('i32.lt_u', other);
  }

  atMost(limit: IntLike): Int {
    return this.isBelow(limit).select(this, limit);
  }

  /** Signed, as is `clamp`. */
  isLess(other: IntLike): Int {
    return this.#apply('i32.lt_s', other);
  }

  clamp(low: IntLike, high: IntLike): Int {
    return this.isLess(low).select(low, this.isLess(high).select(this, high));
  }

  /** `a` unless this is zero. */
  select(a: IntLike, b: IntLike): Int {
    return int(a).#apply('select', b, this);
  }

  #apply(opcode: Opcode, ...others: IntLike[]): Int {
    return new Int(compute('i32', opcode, [this.register, ...others.map((other) => int(other).register)]));
  }
}
