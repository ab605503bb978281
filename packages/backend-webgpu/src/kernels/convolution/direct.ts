import {
  type Bound,
  type MatmulKernel,
  range,
  type SlidingKernel,
  sizeOf,
  windowsOfInput,
} from '@tensorloom/core/backend';
import { ceilDiv } from '../../device/sizes.js';
import { shuffleOf } from '../../wgsl/fold.js';
import { Reader } from '../../wgsl/operands.js';
import { lines } from '../../wgsl/syntax.js';
import { declareFinish } from '../matmul/finish.js';
import type { Split } from '../matmul/plan.js';
import type { Planner } from '../planner.js';
import { foldByTeams, formTeams } from '../teams.js';
import { declareCounters, paddedPixels, Runs } from './runs.js';

// With few outputs in a group, as in a depthwise convolution, tiles would have nothing to share. Threads then read x themselves.

const MOST_OUTPUTS = 4;
/** A thread sums all the taps of its pixels. Only if there are many threads may that take long. */
const MOST_TAPS = { always: 256, ever: 2 ** 14 };
const MANY_RUNS = 2 ** 14;
/** Up to this many taps in a row are unrolled, so that they share their loads. */
const MOST_UNROLLED = 7;

export function suitsDirect(kernel: SlidingKernel): boolean {
  const [groups, outputs] = kernel.shape;
  const runs = (groups * outputs * sizeOf(paddedPixels(kernel, 4))) / 4;
  const taps = sizeOf(windowsOfInput(kernel).taps.lengths);
  const isShort = taps <= (runs < MANY_RUNS ? MOST_TAPS.always : MOST_TAPS.ever);
  return outputs <= MOST_OUTPUTS && (isShort || kernel.kind === 'convolutionGradient');
}

function unrolledOf(tapColumns: number): number {
  return tapColumns <= MOST_UNROLLED ? tapColumns : 1;
}

/** Each thread computes one run of `y`. */
export function splitForDirect(kernel: Bound<SlidingKernel>, results: Bound<MatmulKernel>): Split {
  const { shape } = kernel;
  const [inputs, tapRows, tapColumns] = windowsOfInput(kernel).taps.lengths;
  const pixels = paddedPixels(kernel, 4);
  const unrolled = unrolledOf(tapColumns);
  // A plane at a time, in the order in which x usually lies.
  const items = [pixels[0], shape[0], shape[1], pixels[1], pixels[2] / 4];
  return {
    parts: 1,
    build(shader) {
      const x = new Runs(shader, kernel, 'x', 4);
      const weight = new Reader(shader, 'weight', kernel.inputs[0], shape);
      const { code, index } = shader.unravel('i', 'item', items);
      const [image, matrix, output, row, run] = index;
      declareFinish(shader, results, 1, undefined, { lengths: pixels });
      const addTap = (nth: number) => {
        const values = x.values(x.fetch(matrix, 'pixel', `vec3(input, tap_row, tap_column + ${nth}u)`));
        return `sums = fma(vec4(${weight.load(`tap + ${nth}u`)}), ${values}, sums);`;
      };
      return shader.forEachItem(
        'convolution (direct)',
        sizeOf(items),
        /* wgsl */ `${code}
        let pixel = vec3(${image}, ${row}, ${run} * 4u);
        var sums = vec4f();
        var tap = ${weight.addresses.of([matrix, output])};
        for (var input = 0u; input < ${shader.param('inputs', inputs)}; input++) {
          for (var tap_row = 0u; tap_row < ${shader.param('tap_rows', tapRows)}; tap_row++) {
            for (var tap_column = 0u; tap_column < ${unrolled === tapColumns ? '1u' : shader.param('tap_columns', tapColumns)}; tap_column++) {
              ${lines(unrolled, addTap)}
              tap += ${unrolled}u;
            }
          }
        }
        finish(${matrix}, 0u, ${output}, (pixel.x * params.j_length1 + pixel.y) * params.j_length2 + pixel.z, sums);`,
      );
    },
  };
}

/** A team sums over the pixels for a row of taps. */
export function splitForDirectGradient(
  kernel: Bound<SlidingKernel>,
  results: Bound<MatmulKernel>,
  mostParts: number,
  planner: Planner,
): Split {
  const [groups, outputs] = kernel.shape;
  const taps = windowsOfInput(kernel).taps.lengths;
  const pixels = paddedPixels(kernel, 4);
  const unrolled = unrolledOf(taps[2]);
  const folds = [groups, outputs, sizeOf(taps) / unrolled];
  const steps = sizeOf(pixels) / 4;
  const usual = formTeams(planner, 'reduce', { results: sizeOf(folds), steps, lanesAdjacent: true });
  const span = Math.max(usual.span, ceilDiv(steps, mostParts));
  const teams = { ...usual, span, parts: ceilDiv(steps, span) };
  const type = `array<f32, ${unrolled}>`;
  const list = (entry: (nth: number) => string) => `${type}(${range(unrolled).map(entry)})`;
  return {
    parts: teams.parts,
    build(shader, partials) {
      const [x, cotangent] = [new Runs(shader, kernel, 'x', 4), new Runs(shader, kernel, 'cotangent', 4)];
      const { code, index } = shader.unravel('i', 'result', folds);
      const [matrix, output, line] = index;
      declareCounters(shader, 'pixel_at', pixels);
      declareCounters(shader, 'tap_at', taps);
      declareFinish(shader, results, teams.parts, partials, { atOnce: 1 });
      return foldByTeams(shader, 'convolution gradient, direct', teams, {
        type,
        empty: `${type}()`,
        joined: list((nth) => `a[${nth}] + b[${nth}]`),
        shuffled: list((nth) => `${shuffleOf('f32', `value[${nth}]`)}`),
        before: `${code} let tap = tap_at(${line} * ${unrolled}u);`,
        step: `let pixel = pixel_at(step * 4u);
          let g = ${cotangent.values(cotangent.fetch(matrix, 'pixel', `vec3(${output}, 0, 0)`))};
          let value = ${list((nth) => `dot(g, ${x.values(x.fetch(matrix, 'pixel', `tap + vec3(0, 0, ${nth}u)`))})`)};`,
        after: lines(
          unrolled,
          (nth) => `finish(${matrix}, part, ${output}, ${line} * ${unrolled}u + ${nth}u, vec4(folded[${nth}]));`,
        ),
      });
    },
  };
}
