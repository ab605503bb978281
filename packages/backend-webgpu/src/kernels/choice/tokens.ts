import type { Bound, ChoiceKernel } from '@tensorloom/core/backend';
import type { Recipe } from '../../dispatch/recipe.js';
import { Reader, Writer } from '../../wgsl/operands.js';
import type { Shader } from '../../wgsl/shader.js';
import { SORT_KEYS } from '../../wgsl/sort-key.js';
import { lines } from '../../wgsl/syntax.js';
import { Joiner, type Joining, type JoinVariant } from '../joiner.js';

// A token's depth is how far its scaled logit lies below the `top` one, and its weight is exp(-depth). Its bid is a vec2u of
// its score's key and its id, and the best bid wins.

/** The tokens that a workgroup takes at once. */
export const sweepOf = (threads: number) => 4 * threads;

export const NO_BID = 'vec2u(0, 0xffffffff)';
export const BEST_BID: Joining = { type: 'vec2u', empty: NO_BID, joined: 'better(a, b)' };
export const MAX_KEY: Joining = { type: 'u32', empty: '0u', joined: 'max(a, b)' };

/** Where the top is not finite, depths mean nothing, and it has to win as it is. */
const IS_DRAWN = '(is_finite(top) & (scale > 0.0))';
export const HAS_NUCLEUS = `(${IS_DRAWN} & (top_p < 1.0))`;

/** A bid, and the bits of a sum of weights. */
const TALLY: Joining = {
  type: 'vec3u',
  empty: `vec3(${NO_BID}, 0u)`,
  joined: 'vec3(better(a.xy, b.xy), bitcast<u32>(bitcast<f32>(a.z) + bitcast<f32>(b.z)))',
};

const FUNCTIONS = /* wgsl */ `fn key_of(value: f32) -> u32 { return ${SORT_KEYS.f32}; }
  fn value_of(key: u32) -> f32 { return bitcast<f32>(select(0u - key, key - 0x80000000u, key >= 0x80000000u)); }
  fn better(a: vec2u, b: vec2u) -> vec2u { return select(b, a, (a.x > b.x) | ((a.x == b.x) & (a.y < b.y))); }`;

/** The numbers that each row has in `draws`. */
const DRAW_LENGTH = 6;

/** Whether some row may be drawn, which takes a `scale`, or may have a `topP`. */
export function mayHave({ scalarNames, inputs }: ChoiceKernel, setting: 'scale' | 'topP'): boolean {
  return inputs.some(({ name }) => name === 'draws') || scalarNames.includes(setting);
}

/**
 * Builds a shader that goes over the tokens of a choice. Its body sees the workgroup's `row`, its `part` of that row, and the
 * row's `scale`, `top_p` and `keys` as far as the kernel has them.
 */
export class Tokens {
  readonly shader: Shader;
  readonly count: string;
  readonly #kernel: Bound<ChoiceKernel>;
  readonly #joiner: Joiner;
  #logits?: Reader;

  constructor(shader: Shader, kernel: Bound<ChoiceKernel>, join: JoinVariant) {
    this.shader = shader;
    this.count = shader.param('tokens', kernel.shape[2]);
    this.#kernel = kernel;
    this.#joiner = new Joiner(shader, join);
    shader.declare(FUNCTIONS);
  }

  get rows(): number {
    return this.#kernel.shape[0];
  }

  mayHave(setting: 'scale' | 'topP'): boolean {
    return mayHave(this.#kernel, setting);
  }

  /** Defines `name` as the join of every thread's `own`. */
  join(name: string, joining: Joining, own: string): string {
    return `let ${name} = ${this.#joiner.declare(`fold_${name}`, joining, `${this.shader.workgroupSize}u`)(own, 'thread')};`;
  }

  /** Runs `statement` for the thread's share of the tokens from `start` to `end`. It sees `token` and `logit`. */
  each(start: string, end: string, statement: string): string {
    const forLane = (lane: number) =>
      `if (first + ${lane}u < ${end}) { let token = first + ${lane}u; let logit = logits[${lane}]; ${statement} }`;
    return /* wgsl */ `for (var first = ${start} + 4u * thread; first < ${end}; first += ${sweepOf(this.shader.workgroupSize)}u) {
      let logits = ${this.#quad('first')};
      ${lines(4, forLane)}
    }`;
  }

  /** The bid of `token`, whose `logit` is at hand. */
  get bid(): string {
    if (!this.mayHave('scale')) return 'vec2(key_of(logit), token)';
    const noise = 'max(f32(scramble(scramble(token ^ keys.x) + keys.y) >> 8u), 0.5) * 0x1p-24f';
    return `vec2(key_of(select(logit, -${this.depthOf()} - log_f32(-log_f32(${noise})), ${IS_DRAWN})), token)`;
  }

  depthOf(logit = 'logit'): string {
    return `((top - ${logit}) * scale)`;
  }

  logitOf(token: string): string {
    return `${this.#quad(`(${token} & ~3u)`)}[${token} & 3u]`;
  }

  /**
   * Turns the variable `winner` from the best bid of all into the best of the nucleus. A winner is in it if the tokens that
   * come before it weigh less than `room`. If it is not, neither is any after it, and the best of those before it is tried.
   * `sweep` runs a statement for the tokens in question, and `sure` is the best bid of those that are known to be in.
   */
  narrow(sweep: (statement: string) => string, isInQuestion: (logit: string) => string, sure: string): string {
    this.shader.declare('var<workgroup> shared_tally: vec3u;');
    // A barrier needs the compiler to see that all threads take the same way.
    return /* wgsl */ `if (thread == 0u) { shared_tally = vec3(winner, u32(${HAS_NUCLEUS})); }
    loop {
      let tried = workgroupUniformLoad(&shared_tally);
      winner = tried.xy;
      let tried_logit = ${this.logitOf('tried.y')};
      if (tried.z == 0u || !(${isInQuestion('tried_logit')})) { break; }
      let bar = key_of(tried_logit);
      var mass = 0.0f;
      var next = ${sure};
      ${sweep(`if (${isInQuestion('logit')} && (key_of(logit) > bar || (key_of(logit) == bar && token < tried.y))) {
        mass += exp_weight(-${this.depthOf()});
        next = better(next, ${this.bid});
      }`)}
      ${this.join('tally', TALLY, 'vec3(next, bitcast<u32>(mass))')}
      let is_out = bitcast<f32>(tally.z) >= room && tally.y < ${this.count};
      if (thread == 0u) { shared_tally = vec3(select(winner, tally.xy, is_out), u32(is_out)); }
    }`;
  }

  /** Stores the choice of the variable `winner`. */
  store(): string {
    const output = new Writer(this.shader, 'output', this.#kernel.outputs[0], this.#kernel.shape);
    const id = 'select(i32(thread) - 1, i32(winner.y), is_finite(value_of(winner.x)))';
    return `if (thread < 2u) { ${output.at(['row', 'thread'], id)} }`;
  }

  /** Finishes with so many workgroups for each row. */
  finish(name: string, parts: number, body: string): Recipe {
    const count = this.shader.param('parts', parts);
    const place = `let row = group / ${count}; let part = group % ${count};`;
    return this.#joiner.finish(name, this.rows * parts, `${place}\n${this.#defineDraw()}\n${body}`);
  }

  #defineDraw(): string {
    const [shader, kernel] = [this.shader, this.#kernel];
    const [, draws] = kernel.inputs;
    if (draws) {
      const table = new Reader(shader, 'draws', { ...draws, strides: [draws.strides[0], 1] }, [this.rows, DRAW_LENGTH]);
      const at = (column: number) => table.at(['row', `${column}u`]);
      return /* wgsl */ `let scale = ${at(0)};
      let top_p = ${at(1)};
      let keys = (vec2u(vec2(${at(2)}, ${at(4)})) << vec2(16u)) | vec2u(vec2(${at(3)}, ${at(5)}));`;
    }
    if (!this.mayHave('scale')) return '';
    return /* wgsl */ `let scale = ${shader.namedScalar(kernel, 'scale', 'f32')};
      ${this.mayHave('topP') ? `let top_p = ${shader.namedScalar(kernel, 'topP', 'f32')};` : ''}
      let keys = vec2(${['firstKey', 'secondKey'].map((key) => shader.namedScalar(kernel, key, 'u32')).join()});`;
  }

  #quad(first: string): string {
    this.#logits ??= new Reader(this.shader, 'input', this.#kernel.inputs[0], this.#kernel.shape, 2);
    return this.#logits.quad(['row', undefined, first], `${this.count} - 1u`);
  }
}
