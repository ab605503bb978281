import { range, sizeOf } from '@tensorloom/core/backend';
import { loop, when } from '../../assembler/control.js';
import { type Int, int } from '../../assembler/int.js';
import { Floats } from '../../assembler/numbers.js';
import { withOrder } from '../../plan/nest.js';
import { boxOf, evenly, type Plan, roundUp, TASK_CYCLES } from '../../plan/plan.js';
import { FLOAT_BYTES, floatAt } from '../../task/elements.js';
import { cyclesOf } from '../../task/expression.js';
import { type Place, walk } from '../../task/lanes.js';
import type { Task } from '../../task/task.js';
import { planFinalFold } from '../reduce-plan.js';
import { fromLine, LEFT_WIDTH, multiply, pack, panelBytes, RIGHT_WIDTH, sourceOf } from './panels.js';
import { finish, loopsOf, type Product, type ProductStructure } from './product.js';
import { unpackedColumns, unpackedSource } from './quantized.js';

// A task packs its own panels and sums a block of results in its workspace, so tasks share nothing and never wait.

/** One right panel stays in the first-level cache, and all the left ones in the second. */
const BLOCK = { rows: 256, columns: 512, depth: 256 };
/** With few rows, the time goes into reading the right matrix, so blocks are long in the direction in which that runs. */
const FEW_ROWS = 16;
const DEEP_BLOCK = { rows: FEW_ROWS, columns: 128, depth: 1024 };
const WIDE_BLOCK = { rows: FEW_ROWS, columns: 2048, depth: 32 };
/** Below this, packing costs a block more than a fifth of its time. */
const SHORTEST_SIDE = 64;
const TASKS_PER_THREAD = 8;
/** Keeps the rows of a block out of each other's cache sets. */
const ROW_PADDING = 16;
const CYCLES_PER_PRODUCT = 0.16;

/** A product with few results is cut along k, into parts of at least this. The threads have no say, so they change no result. */
const SHORTEST_PART = 4096;
const ENOUGH_BLOCKS = 32;

export function planTiled(plan: Plan, product: Product): void {
  const { nest, structure } = product;
  const results = nest.shape.slice(0, -1);
  const [m, n, k] = nest.shape.slice(-3);
  const blocks = sizeOf(results.slice(0, -2)) * Math.ceil(m / SHORTEST_SIDE) * Math.ceil(n / SHORTEST_SIDE);
  const part = evenly(k, Math.max(SHORTEST_PART, (k * blocks) / ENOUGH_BLOCKS), BLOCK.depth);
  if (part === k) {
    planBlocks(plan, product, k);
    return;
  }
  const count = Math.ceil(k / part);
  const room = plan.temporary('float32', [count, ...results]);
  const parts = { ...room, strides: [...room.strides.slice(1), room.strides[0]] };
  const epilogue = [{ op: 'accumulator', type: 'float32' }] as const;
  planBlocks(plan, { nest: { ...nest, outputs: [parts] }, structure: { ...structure, epilogue } }, part);
  planFinalFold(plan, { ...withOrder(nest, range(results.length)), epilogue: structure.epilogue }, 'sum', parts, count);
}

/** A task sums so many steps of k. Along k, the output steps by such parts. */
function planBlocks(plan: Plan, { nest, structure }: Product, part: number): void {
  const batch = nest.shape.slice(0, -3);
  const [m, n, k] = nest.shape.slice(-3);
  const cycles = CYCLES_PER_PRODUCT + 0.5 / m + 0.5 / n + cyclesOf(structure.epilogue) / k;
  const wanted = Math.min(plan.threads > 1 ? plan.threads * TASKS_PER_THREAD : 1, (m * n * k * cycles) / TASK_CYCLES);

  const runsAlongDepth = nest.inputs[structure.right].strides.at(-1) === 1;
  const most = m > FEW_ROWS ? BLOCK : runsAlongDepth ? DEEP_BLOCK : WIDE_BLOCK;
  let [rows, columns] = [evenly(m, most.rows, LEFT_WIDTH), evenly(n, most.columns, RIGHT_WIDTH)];
  const taskCount = () => sizeOf(batch) * Math.ceil(m / rows) * Math.ceil(n / columns) * Math.ceil(k / part);
  while (taskCount() < wanted && Math.max(rows, columns) > SHORTEST_SIDE) {
    if (rows > columns) rows = roundUp(rows / 2, LEFT_WIDTH);
    else columns = roundUp(columns / 2, RIGHT_WIDTH);
  }

  const depth = Math.min(k, most.depth);
  const rowBytes = (roundUp(columns, RIGHT_WIDTH) + ROW_PADDING) * FLOAT_BYTES;
  const rightAt = panelBytes(rows, depth);
  const resultsAt = rightAt + panelBytes(columns, depth);
  plan.add({
    name: 'tiled matmul',
    write,
    structure,
    nest,
    cycles,
    box: [...boxOf(batch, cycles * m * n * k), rows, columns, part],
    sizes: { part, depth, rightAt, resultsAt, rowBytes },
    workspace: resultsAt + roundUp(rows, LEFT_WIDTH) * rowBytes,
  });
}

function write(task: Task, structure: ProductStructure): void {
  const { m, n, k } = loopsOf(task);
  const [rows, columns, part] = [m, n, k].map((each) => task.span(each));
  const rowBytes = task.size('rowBytes');
  const [rightAt, resultsAt] = ['rightAt', 'resultsAt'].map((name) => task.area(name));
  const resultAt = (place: Place) =>
    floatAt(resultsAt.add(int(place[m]).sub(rows.from).mul(rowBytes)), int(place[n]).sub(columns.from));

  const addBlock = (matrix: Place, from: Int) => {
    const depth = part.to.sub(from).atMost(task.size('depth'));
    const depths = { from, to: from.add(depth) };
    const weights = structure.packing
      ? (structure.sumsRows ? unpackedColumns : unpackedSource)(task, matrix, structure.packing)
      : sourceOf(task.inputs[structure.right], matrix, n, k);
    const right = pack(weights, columns, depths, RIGHT_WIDTH, rightAt);
    const left = pack(sourceOf(task.inputs[structure.left], matrix, m, k), rows, depths, LEFT_WIDTH, task.workspace);
    loop(0, columns.to.sub(columns.from), RIGHT_WIDTH, (column) => {
      const results = { start: floatAt(resultsAt, column), rowBytes };
      const run = (mode: 'set' | 'add') => () =>
        multiply(mode, results, left, rows.to.sub(rows.from), fromLine(right, column).start, depth);
      when(from.equals(part.from), run('set'), run('add'));
    });
  };

  task.over(range(m), task.origin, (matrix) => {
    loop(part.from, part.to, task.size('depth'), (from) => addBlock(matrix, from));
    task.over([m], matrix.with(k, part.from.div(task.size('part'))), (row) =>
      walk(columns, row, (place, lanes) => finish(task, structure, place, lanes, Floats.load(resultAt(place)))),
    );
  });
}
