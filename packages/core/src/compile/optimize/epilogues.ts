import { isFloat } from '../../data/dtype.js';
import { isContiguous } from '../../data/layout.js';
import { sizeOf } from '../../data/shape.js';
import { load, Term } from '../../formula/term.js';
import type { MapKernel } from '../../kernel/kernel.js';
import { simplify } from '../../kernel/loops.js';
import { operandOf } from '../../tensor/launch.js';
import { readsOf, type Step } from '../../tensor/step.js';
import type { Storage } from '../../tensor/storage.js';
import {
  expressionsOf,
  type FormulaStep,
  hasFormulas,
  Loads,
  nodeCountOf,
  raise,
  resultLoopsOf,
  withFormulas,
} from './formulas.js';
import { reshaped } from './readdress.js';
import { asIfStored, type Demands, fitsOneKernel, isWholeMap, postponementTest } from './rules.js';

/** With fewer rows than this, a product spends its time reading the right factor, if that is larger than a cache. */
const ENOUGH_ROWS = 64;
const SMALL_FACTOR = 2 ** 14;

/**
 * Makes each element-wise step the end of the kernel before it, if only it reads that kernel's result, and in order.
 * That host is a product or a reduction, or a map whose loops were too fine to move into its reader's. Only a map can host
 * one that writes part of a tensor.
 */
export function fuseEpilogues(steps: readonly Step[], demands: Demands): Step[] {
  const canPostpone = postponementTest(steps);
  const readerCounts = new Map<Storage, number>();
  for (const step of steps) {
    for (const storage of new Set(readsOf(step))) readerCounts.set(storage, (readerCounts.get(storage) ?? 0) + 1);
  }

  const fused: (Step | undefined)[] = [];
  const hostPlaces = new Map<Storage, number>();
  const joinHost = (step: Step): Step | undefined => {
    for (const input of step.inputs) {
      const place = hostPlaces.get(input);
      if (place === undefined) continue;
      const host = fused[place] as FormulaStep;
      // The host moves down to the step, whose other inputs may not exist any earlier.
      const joined = canPostpone(host, place, fused.length) && withEpilogue(host, step, demands);
      if (!joined) continue;
      fused[place] = undefined;
      return joined;
    }
    return undefined;
  };

  for (const original of steps) {
    const step = (original.kernel.kind === 'map' && joinHost(original)) || original;
    const [output] = step.outputs;
    const canHost = hasFormulas(step) && (step.kernel.kind !== 'map' || isWholeMap(step));
    if (canHost && readerCounts.get(output) === 1 && !demands.stored.has(output)) hostPlaces.set(output, fused.length);
    fused.push(step);
  }
  return fused.filter((step) => step !== undefined);
}

/** The host, going on to compute `map` from each of its results, if that is possible and pays. */
function withEpilogue(host: FormulaStep, map: Step, demands: Demands): Step | undefined {
  const [between] = host.outputs;
  const [output] = map.outputs;
  const readsInOrder = map.kernel.inputs.every(
    (operand, index) => map.inputs[index] !== between || isContiguous({ shape: map.kernel.shape, ...operand }),
  );
  if (sizeOf(map.kernel.shape) !== between.length || !readsInOrder || map.base === between) return undefined;
  const isWhole = isWholeMap(map);
  if (!isWhole && host.kernel.kind !== 'map') return undefined;
  const { shape } = host.kernel;
  const kernel = reshaped(map.kernel as MapKernel, resultLoopsOf(host), shape);
  if (!kernel) return undefined;

  const moved = { ...map, kernel };
  const { element, result } = expressionsOf(host);
  const [elementLoads, resultLoads] = [new Loads(shape), new Loads(shape)];
  const finished = raise(result, host, (index) => load(resultLoads.ofInput(host, index)));
  const total = asIfStored(inOwnType(finished), between, demands);
  const redirected = isWhole
    ? { ...host, kernel: { ...host.kernel, outputs: [operandOf(output, host.kernel.outputs[0])] }, outputs: [output] }
    : moved;
  const joined = withFormulas(redirected, {
    element: element && raise(element, host, (index) => load(elementLoads.ofInput(host, index))),
    result: raise(kernel.body, moved, (index) =>
      map.inputs[index] === between ? total : load(resultLoads.ofInput(moved, index)),
    ),
  });
  return fitsOneKernel(joined, joined.inputs.length, nodeCountOf(joined)) && !losesRows(host, joined)
    ? joined
    : undefined;
}

/** A backend may sum in a wider type, which must not show: what overflows when it is stored overflows here too. */
function inOwnType(term: Term): Term {
  return term.node.op === 'accumulator' && isFloat(term.type) ? new Term({ op: 'cast' }, term.type, [term]) : term;
}

/** A batch that shares its right factor runs as one tall product, unless the epilogue tells its items apart. */
function losesRows(before: FormulaStep, after: FormulaStep): boolean {
  if (before.kernel.kind !== 'matmul' || sizeOf(before.kernel.shape.slice(-2)) <= SMALL_FACTOR) return false;
  const [had, has] = [before, after].map(({ kernel }) => simplify(kernel).shape.at(-3) as number);
  return has < Math.min(had, ENOUGH_ROWS);
}
