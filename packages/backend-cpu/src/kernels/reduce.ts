import { forEachStep, isFloat, type ReduceKernel, type ScalarType } from '@tensorloom/core/backend';
import type { Operands } from '../elements.js';
import { addressedBy, evaluatorOf, finisherOf, forEachRun } from '../expression.js';
import { scalarFunction, TO_TYPE } from '../scalar-ops.js';

const COMBINING_OPS = { sum: 'add', prod: 'mul', max: 'maximum', min: 'minimum' } as const;

/** Whether a value takes the place of the best so far. The first NaN wins, and otherwise the first extreme. */
const BEATS = {
  argMax: (value: number, best: number) => !Number.isNaN(best) && !(value <= best),
  argMin: (value: number, best: number) => !Number.isNaN(best) && !(value >= best),
};

/** Folds two values. Floats stay in float64, and integers wrap. */
export function combiner(reduction: keyof typeof COMBINING_OPS, type: ScalarType): (a: number, b: number) => number {
  const combine = scalarFunction(COMBINING_OPS[reduction], type);
  const toType = TO_TYPE[isFloat(type) ? 'float64' : type];
  return (a, b) => toType(combine(a, b, 0));
}

export function reduce(kernel: ReduceKernel, operands: Operands): void {
  const { reduction, shape } = kernel;
  const prologue = evaluatorOf(kernel.prologue, operands);
  const finish = finisherOf(kernel.epilogue, operands);
  const { type } = kernel.prologue[kernel.prologue.length - 1];
  const beats = reduction === 'argMax' || reduction === 'argMin' ? BEATS[reduction] : undefined;
  const combine = reduction === 'argMax' || reduction === 'argMin' ? undefined : combiner(reduction, type);
  const kept = shape.length - kernel.reducedAxes;
  const addressed = addressedBy(kernel);
  const reducedStrides = addressed.map(({ strides }) => strides.slice(kept));
  const noStrides = addressed.map(() => 0);
  const result = new Float64Array(1);

  forEachStep(shape.slice(0, kept), addressed, (starts) => {
    let reduced = 0;
    let bestIndex = 0;
    let index = 0;
    const group = reducedStrides.map((strides, i) => ({ strides, offset: starts[i] }));
    forEachRun(shape.slice(kept), group, (run) => {
      const values = prologue(run)[kernel.prologue.length - 1];
      for (let i = 0; i < run.length; i++, index++) {
        if (index === 0 || beats?.(values[i], reduced)) {
          reduced = values[i];
          bestIndex = index;
        } else if (combine) {
          reduced = combine(reduced, values[i]);
        }
      }
    });
    result[0] = beats ? bestIndex : reduced;
    finish({ starts, strides: noStrides, length: 1 }, result);
  });
}
