import { denseLayout, type MapKernel, range, sizeOf } from '@tensorloom/core/backend';
import type { Bound, Recipe } from '../dispatch/recipe.js';
import type { Variant } from '../tuning/choice.js';
import { Formula } from '../wgsl/formula.js';
import { isAligned, Writer } from '../wgsl/operands.js';
import type { Shader } from '../wgsl/shader.js';
import { ceilDiv, lines, vec4Of } from '../wgsl/syntax.js';
import { formulaEffort } from './effort.js';
import { transposedAxis, transposingMap } from './map-transposing.js';
import type { Planner } from './planner.js';
import { piecesOf } from './windows.js';

interface MapVariant extends Variant {
  /** `isWhole` says that the kernel is no piece of a larger one. */
  suits(kernel: Bound<MapKernel>, isWhole: boolean): boolean;
  build(shader: Shader, kernel: Bound<MapKernel>): Recipe;
}

/** The fastest first. */
export const MAP_VARIANTS: readonly MapVariant[] = [
  { name: 'map transposing', suits: (kernel) => transposedAxis(kernel) !== undefined, build: transposingMap },
  {
    name: 'map vector',
    suits: ({ outputs, shape }) => isAligned(outputs[0], shape, shape.length - 1),
    build: vectorMap,
  },
  { name: 'map flat', suits: (kernel, isWhole) => isWhole && mayOverrun(kernel), build: flatMap },
  { name: 'map scalar', suits: () => true, build: scalarMap },
];

export function planMap(kernel: Bound<MapKernel>, planner: Planner): void {
  for (const piece of piecesOf(kernel, kernel.shape.length, planner.limits)) {
    const variants = MAP_VARIANTS.filter(({ suits }) => suits(piece, piece === kernel));
    const { variant } = planner.target.choose({ variants });
    planner.dispatch((shader) => variant.build(shader, piece), formulaEffort(piece.body, sizeOf(piece.shape)));
  }
}

/** A thread for each element. */
function scalarMap(shader: Shader, kernel: Bound<MapKernel>): Recipe {
  const { shape } = kernel;
  const { code, index } = shader.unravel('i', 'item', shape);
  const result = new Formula(shader, 'body', kernel.body, kernel).at(index);
  const store = new Writer(shader, 'output', kernel.outputs[0], shape).at(index, result);
  return shader.forEachItem('map scalar', sizeOf(shape), `${code}\n${store}`);
}

/** A thread for every four elements of a row. */
function vectorMap(shader: Shader, kernel: Bound<MapKernel>): Recipe {
  const { shape } = kernel;
  const last = shape.length - 1;
  const { code, index } = shader.unravel('i', 'item * 4u', shape);
  const results = new Formula(shader, 'body', kernel.body, kernel, last).quad('results', index);
  const store = new Writer(shader, 'output', kernel.outputs[0], shape, last).at(index, 'results');
  return shader.forEachItem('map vector', sizeOf(shape) / 4, `${code}\n${results}\n${store}`);
}

/** Whether the output is dense, and what follows it in its buffer, which is made of whole vectors, does not matter. */
function mayOverrun({ shape, outputs: [{ strides, offset }], inPlace }: MapKernel): boolean {
  const dense = denseLayout(shape).strides;
  return !inPlace && offset === 0 && strides.every((stride, axis) => shape[axis] === 1 || stride === dense[axis]);
}

/** For odd sizes: a thread for every four elements of the output, whichever rows they belong to. */
function flatMap(shader: Shader, kernel: Bound<MapKernel>): Recipe {
  const size = sizeOf(kernel.shape);
  const quads = ceilDiv(size, 4);
  const body = new Formula(shader, 'body', kernel.body, kernel);
  const output = new Writer(shader, 'output', { ...kernel.outputs[0], strides: [1] }, [quads * 4], 0);
  const lanes = range(4).map((lane) =>
    shader.unravel(`lane${lane}_`, `min(item * 4u + ${lane}u, ${shader.param('last', size - 1)})`, kernel.shape),
  );
  return shader.forEachItem(
    'map flat',
    quads,
    `${lines(4, (lane) => lanes[lane].code)}
    ${output.store(
      'item * 4u',
      vec4Of((lane) => body.at(lanes[lane].index)),
    )}`,
  );
}
