import type { Bound, BoundOperand } from '@tensorloom/core/backend';
import { type Shape, type SortKernel, scalarTypeOf, sizeOf } from '@tensorloom/core/backend';
import type { Recipe } from '../dispatch/recipe.js';
import { Reader, Writer } from '../wgsl/operands.js';
import type { Shader } from '../wgsl/shader.js';
import type { WgslType } from '../wgsl/syntax.js';
import { planMap } from './map.js';
import type { Planner } from './planner.js';
import { fitsWithoutLoops, piecesOf } from './windows.js';

// A merge sort in which each element finds its own new place, so no thread waits for another, no length needs padding,
// and equal elements keep their order.

/** The length of the runs that the first pass sorts, by counting. */
const FIRST_RUN = 32;

/** Sorted runs. The last pass has no use for the keys. */
interface Runs {
  readonly keys?: BoundOperand;
  readonly indices: BoundOperand;
}

/** A u32 that orders as the value does: NaN last, and the two zeros equal. */
const KEYS: Record<WgslType, string> = {
  bool: 'u32(value)',
  u32: 'value',
  i32: 'bitcast<u32>(value) ^ 0x80000000u',
  f32: `select(
    select(0x80000000u + magnitude_bits(value), 0x80000000u - magnitude_bits(value), is_negative(value)),
    0xffffffffu, is_nan(value))`,
};

export function planSort(kernel: Bound<SortKernel>, planner: Planner): void {
  const { shape, inputs, outputs } = kernel;
  const rowLoops = shape.length - 1;
  if (fitsWithoutLoops(kernel, rowLoops, planner.limits)) {
    for (const piece of piecesOf(kernel, rowLoops, planner.limits)) planner.piece(() => planPasses(piece, planner));
    return;
  }
  // Rows that stride through more than a binding holds are packed first.
  const [input, output] = [planner.temporary(inputs[0].dtype, shape), planner.temporary('int32', shape)];
  planCopy(shape, inputs[0], input, planner);
  for (const piece of piecesOf({ ...kernel, inputs: [input], outputs: [output] }, rowLoops, planner.limits)) {
    planner.piece(() => planPasses(piece, planner));
  }
  planCopy(shape, output, outputs[0], planner);
}

function planCopy(shape: Shape, from: BoundOperand, to: BoundOperand, planner: Planner): void {
  const body = [{ op: 'input', type: scalarTypeOf(from.dtype), index: 0 }] as const;
  planMap({ kind: 'map', shape, body, inputs: [from], outputs: [to] }, planner);
}

function planPasses(kernel: Bound<SortKernel>, planner: Planner): void {
  const { shape } = kernel;
  const passes = Math.ceil(Math.log2(Math.max(1, shape[shape.length - 1] / FIRST_RUN)));
  const spares: Required<Runs>[] = [];
  const afterPass = (pass: number): Runs => {
    if (pass === passes) return { indices: kernel.outputs[0] };
    spares[pass % 2] ??= { keys: planner.temporary('uint32', shape), indices: planner.temporary('int32', shape) };
    return spares[pass % 2];
  };
  planner.dispatch((shader) => countShader(shader, kernel, afterPass(0)));
  for (let pass = 0; pass < passes; pass++) {
    planner.dispatch((shader) =>
      mergeShader(shader, kernel, FIRST_RUN * 2 ** pass, spares[pass % 2], afterPass(pass + 1)),
    );
  }
}

/** Defines `place`, `length` and the row's counters, and gives the statements that move an element to `rank`. */
function frame(shader: Shader, { shape }: SortKernel, to: Runs) {
  const { code, index } = shader.unravel('i', 'item', shape);
  const at = (place: string) => index.with(-1, place);
  const move = (origin: string) => `${new Writer(shader, 'sorted_indices', to.indices, shape).at(at('rank'), origin)}
    ${to.keys ? new Writer(shader, 'sorted_keys', to.keys, shape).at(at('rank'), 'key') : ''}`;
  const start = `${code}
    let place = ${index.at(-1)};
    let length = ${shader.param('length', shape[shape.length - 1])};`;
  return { start, at, move };
}

function countShader(shader: Shader, kernel: Bound<SortKernel>, to: Runs): Recipe {
  const { start, at, move } = frame(shader, kernel, to);
  const input = new Reader(shader, 'input', kernel.inputs[0], kernel.shape);
  const flip = shader.param('flip', kernel.descending ? -1 : 0);
  shader.declare(`fn key_of(value: ${input.type}) -> u32 { return (${KEYS[input.type]}) ^ ${flip}; }`);
  return shader.forEachItem(
    'sort runs',
    sizeOf(kernel.shape),
    /* wgsl */ `${start}
    let key = key_of(${input.at(at('place'))});
    let first = place / ${FIRST_RUN}u * ${FIRST_RUN}u;
    var rank = first;
    for (var other = first; other < min(first + ${FIRST_RUN}u, length); other++) {
      let rival = key_of(${input.at(at('other'))});
      rank += u32(rival < key || (rival == key && other < place));
    }
    ${move('i32(place)')}`,
  );
}

function mergeShader(shader: Shader, kernel: Bound<SortKernel>, run: number, from: Required<Runs>, to: Runs): Recipe {
  const { start, at, move } = frame(shader, kernel, to);
  const keys = new Reader(shader, 'keys', from.keys, kernel.shape);
  const indices = new Reader(shader, 'indices', from.indices, kernel.shape);
  return shader.forEachItem(
    'sort merge',
    sizeOf(kernel.shape),
    /* wgsl */ `${start}
    let key = ${keys.at(at('place'))};
    let run = ${shader.param('run', run)};
    let own = place / run * run;
    let sibling = own ^ run;
    // A binary search for how many of the sibling run go first. On a tie, the earlier run does.
    var low = sibling;
    var high = min(sibling + run, length);
    while (low < high) {
      let middle = (low + high) / 2u;
      let rival = ${keys.at(at('middle'))};
      if (rival < key || (rival == key && sibling < own)) { low = middle + 1u; } else { high = middle; }
    }
    let rank = min(own, sibling) + (place - own) + (low - sibling);
    ${move(indices.at(at('place')))}`,
  );
}
