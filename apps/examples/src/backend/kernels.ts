import {
  type GatherKernel,
  isFloat,
  type Kernel,
  type MatmulKernel,
  type ReduceKernel,
  type ScanKernel,
  type ScatterKernel,
  type SoftmaxKernel,
  type SortKernel,
  scalarTypeOf,
} from '@tensorloom/core/backend';
import { apply, evaluate } from './expression.js';
import { address, load, loops, store } from './loops.js';

/** The statements that run a kernel, unless it is of a kind that this backend lacks. */
export function sourceOf(kernel: Kernel): string | undefined {
  switch (kernel.kind) {
    case 'map':
      return loops(kernel, 0, undefined, evaluate('y', kernel.body, kernel) + store(kernel, 'y'));
    case 'reduce':
      return reduce(kernel);
    case 'matmul':
      return matmul(kernel);
    case 'scan':
      return scan(kernel);
    case 'sort':
      return sort(kernel);
    case 'gather':
      return gather(kernel);
    case 'scatter':
      return scatter(kernel);
    case 'softmax':
      return softmax(kernel);
    default:
      return undefined;
  }
}

function reduce(kernel: ReduceKernel): string {
  const { reduction, reducedAxes, prologue, epilogue } = kernel;
  const { type } = prologue[prologue.length - 1];
  // Nothing beats a NaN, and a NaN beats everything else. An equal value does not, so the first one wins.
  const keepBest = (loses: string) => `if (best === best && !(x ${loses} best)) { best = x; acc = step; } step++;`;
  const [start, absorb] = {
    sum: ['acc = 0', `acc = ${apply('add', type, 'acc', 'x')};`],
    prod: ['acc = 1', `acc = ${apply('mul', type, 'acc', 'x')};`],
    max: ['acc = -Infinity', 'acc = Math.max(acc, x);'],
    min: ['acc = Infinity', 'acc = Math.min(acc, x);'],
    argMax: ['acc = 0, step = 0, best = -Infinity', keepBest('<=')],
    argMin: ['acc = 0, step = 0, best = Infinity', keepBest('>=')],
  }[reduction];
  const perResult = `let ${start};
    ${loops(kernel, -reducedAxes, undefined, evaluate('x', prologue, kernel) + absorb)}
    ${evaluate('y', epilogue, kernel)}
    ${store(kernel, 'y')}`;
  return loops(kernel, 0, -reducedAxes, perResult);
}

function matmul(kernel: MatmulKernel): string {
  const product = apply('mul', kernel.type, load(kernel, 0), load(kernel, 1));
  const perResult = `let acc = 0;
    ${loops(kernel, -1, undefined, `acc = ${apply('add', kernel.type, 'acc', product)};`)}
    ${evaluate('y', kernel.epilogue, kernel)}
    ${store(kernel, 'y')}`;
  return loops(kernel, 0, -1, perResult);
}

/** Loops over all but the last axis. `alongRow` wraps a statement in the loop over that one. */
function perRow(kernel: Kernel, body: (alongRow: (statement: string) => string) => string): string {
  return loops(
    kernel,
    0,
    -1,
    body((statement) => loops(kernel, -1, undefined, statement)),
  );
}

function scan(kernel: ScanKernel): string {
  const sum = apply('add', scalarTypeOf(kernel.outputs[0].dtype), 'acc', load(kernel, 0));
  return perRow(kernel, (alongRow) => `let acc = 0; ${alongRow(`acc = ${sum}; ${store(kernel, 'acc')}`)}`);
}

function sort(kernel: SortKernel): string {
  const body = (alongRow: (statement: string) => string) => `const row = [];
    ${alongRow(`row.push(${load(kernel, 0)});`)}
    const order = [...row.keys()].sort((a, b) => ${kernel.descending ? '-' : ''}compare(row[a], row[b]));
    ${alongRow(store(kernel, `order[i${kernel.shape.length - 1}]`))}`;
  return perRow(kernel, body);
}

/** At every step, runs `inside` with the `shift` that the index leads to, or `outside` if it leads nowhere. */
function perIndex(kernel: GatherKernel | ScatterKernel, inside: string, outside = ''): string {
  const { length, stride } = kernel.indexed;
  const body = `const index = ${load(kernel, 1)};
    const shift = (index < 0 ? index + ${length} : index) * ${stride};
    if (index >= ${-length} && index < ${length}) { ${inside} } else { ${outside} }`;
  return loops(kernel, 0, undefined, body);
}

function gather(kernel: GatherKernel): string {
  const missing = isFloat(kernel.outputs[0].dtype) ? 'NaN' : '0';
  return perIndex(kernel, store(kernel, load(kernel, 0, 'shift')), store(kernel, missing));
}

function scatter(kernel: ScatterKernel): string {
  const update = load(kernel, 0);
  // 'add' never comes with float16, so the stored element is the value.
  const sum = `out[${address(kernel.outputs[0])} + shift] += ${update};`;
  return perIndex(kernel, kernel.combine === 'add' ? sum : store(kernel, update, 'shift'));
}

/** Optional. Without it, core would spell softmax as two reductions and a map. */
function softmax(kernel: SoftmaxKernel): string {
  const shifted = `${load(kernel, 0)} - max`;
  const body = (alongRow: (statement: string) => string) => `let max = -Infinity, acc = 0;
    ${alongRow(`max = Math.max(max, ${load(kernel, 0)});`)}
    ${alongRow(`acc += Math.exp(${shifted});`)}
    ${alongRow(store(kernel, kernel.log ? `${shifted} - Math.log(acc)` : `Math.exp(${shifted}) / acc`))}`;
  return perRow(kernel, body);
}
