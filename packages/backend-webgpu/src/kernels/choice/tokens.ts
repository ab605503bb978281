import type { Bound, ChoiceKernel } from '@tensorloom/core/backend';
import type { Recipe } from '../../dispatch/recipe.js';
import { Reader, Writer } from '../../wgsl/operands.js';
import { type Shader, WORKGROUP_SIZE } from '../../wgsl/shader.js';
import { SORT_KEYS } from '../../wgsl/sort-key.js';
import { lines } from '../../wgsl/syntax.js';
import { Joiner, type Joining, type JoinVariant } from '../joiner.js';

// A token's depth is how far its scaled logit lies below the `top` one, and its weight is exp(-depth). Its bid is a vec2u of
// its score's key and its id, and the best bid wins.

/** The tokens that a workgroup takes at once. */
export const SWEEP = 4 * WORKGROUP_SIZE;

export const NO_BID = 'vec2u(0, 0xffffffff)';
export const BEST_BID: Joining = { type: 'vec2u', empty: NO_BID, joined: 'better(a, b)' };
export const MAX_KEY: Joining = { type: 'u32', empty: '0u', joined: 'max(a, b)' };

/** A bid, and the bits of a sum of weights. */
const TALLY: Joining = {
  type: 'vec3u',
  empty: `vec3(${NO_BID}, 0u)`,
  joined: 'vec3(better(a.xy, b.xy), bitcast<u32>(bitcast<f32>(a.z) + bitcast<f32>(b.z)))',
};

const FUNCTIONS = /* wgsl */ `fn key_of(value: f32) -> u32 { return ${SORT_KEYS.f32}; }
  fn value_of(key: u32) -> f32 { return bitcast<f32>(select(0u - key, key - 0x80000000u, key >= 0x80000000u)); }
  fn better(a: vec2u, b: vec2u) -> vec2u { return select(b, a, (a.x > b.x) | ((a.x == b.x) & (a.y < b.y))); }`;

/** Builds a shader that goes over the tokens of a choice. */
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

  has(scalar: 'scale' | 'topP'): boolean {
    return this.#kernel.scalarNames.includes(scalar);
  }

  scalar(name: 'scale' | 'topP'): string {
    return this.shader.namedScalar(this.#kernel, name, 'f32');
  }

  /** Defines `name` as the join of every thread's `own`. */
  join(name: string, joining: Joining, own: string): string {
    return `let ${name} = ${this.#joiner.declare(`fold_${name}`, joining, `${WORKGROUP_SIZE}u`)(own, 'thread')};`;
  }

  /** Runs `statement` for the thread's share of the tokens from `start` to `end`. It sees `token` and `logit`. */
  each(start: string, end: string, statement: string): string {
    const forLane = (lane: number) =>
      `if (first + ${lane}u < ${end}) { let token = first + ${lane}u; let logit = logits[${lane}]; ${statement} }`;
    return /* wgsl */ `for (var first = ${start} + 4u * thread; first < ${end}; first += ${SWEEP}u) {
      let logits = ${this.#quad('first')};
      ${lines(4, forLane)}
    }`;
  }

  /** The bid of `token`, whose `logit` is at hand. Where the top is not finite, it has to win as it is. */
  get bid(): string {
    if (!this.has('scale')) return 'vec2(key_of(logit), token)';
    const [first, second] = ['firstKey', 'secondKey'].map((key) => this.shader.namedScalar(this.#kernel, key, 'u32'));
    const noise = `max(f32(scramble(scramble(token ^ ${first}) + ${second}) >> 8u), 0.5) * 0x1p-24f`;
    return `vec2(key_of(select(logit, -${this.depthOf()} - log_f32(-log_f32(${noise})), is_finite(top))), token)`;
  }

  depthOf(logit = 'logit'): string {
    return `((top - ${logit}) * ${this.scalar('scale')})`;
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
    return /* wgsl */ `if (thread == 0u) { shared_tally = vec3(winner, u32(is_finite(top))); }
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
    return `if (thread < 2u) { ${output.at([undefined, 'thread'], id)} }`;
  }

  finish(name: string, groups: number, body: string): Recipe {
    return this.#joiner.finish(name, groups, body);
  }

  #quad(first: string): string {
    this.#logits ??= new Reader(this.shader, 'input', this.#kernel.inputs[0], this.#kernel.shape, 2);
    return this.#logits.quad([undefined, undefined, first], `${this.count} - 1u`);
  }
}
