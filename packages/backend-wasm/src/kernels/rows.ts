import type { LoopNest, NormKernel, RowKernel } from '@tensorloom/core/backend';
import { type Floats, floats, splat } from '../assembler/numbers.js';
import { LANES } from '../assembler/vector.js';
import { exp, expWeight, log } from '../math/exponential.js';
import type { Bound } from '../plan/nest.js';
import { boxOfRows, type Plan } from '../plan/plan.js';
import { encode, FLOAT_BYTES } from '../task/elements.js';
import type { Lanes, Place } from '../task/lanes.js';
import type { Task } from '../task/task.js';
import type { View } from '../task/view.js';
import { type Fold, foldOf, peakFold, RunningFold } from './fold.js';

// Kernels that pass over a row a few times, while it is in the cache.

/** The vectors in one turn of a loop. */
const BATCH = 8;

/** A value for each element of a row. */
type Term = (place: Place, lanes: Lanes) => Floats;

class Row {
  constructor(
    readonly task: Task,
    readonly place: Place,
  ) {}

  /** The inputs, as terms. */
  get terms(): Term[] {
    return this.task.inputs.map(termOf);
  }

  fold(fold: Fold, term: Term): Floats {
    const running = new RunningFold(fold, BATCH);
    running.absorb(this.task.span(this.task.rank - 1), this.place, (place, lanes) => ({ value: term(place, lanes) }));
    return running.result() as Floats;
  }

  sum(term: Term): Floats {
    return this.fold(foldOf('sum', 'float32'), term);
  }

  mean(term: Term): Floats {
    return this.sum(term).div(splat(this.task.length(this.task.rank - 1)).toFloats());
  }

  store(term: Term): void {
    const { output, rank } = this.task;
    output.fill(this.task.span(rank - 1), this.place, BATCH, (...at) => encode(term(...at), output.dtype));
  }
}

function termOf(view: View): Term {
  return (place, lanes) => view.floats(place, lanes);
}

/** The flags of any row kernel. */
type Flags = Partial<Pick<NormKernel, 'inPlace' | 'centered' | 'hasWeight' | 'hasBias'> & { log: boolean }>;

function softmax(row: Row, flags: Flags): void {
  const { output } = row.task;
  const [x] = row.terms;
  // NaN reaches the total whatever the peak is.
  const peak = row.fold(peakFold(), x);
  const shifted: Term = (...at) => x(...at).sub(peak);
  // A float32 output can hold the weights until their total is known. Otherwise they are computed again.
  const isKept = !flags.log && output.dtype === 'float32';
  const weight: Term = (...at) => expWeight(shifted(...at));
  const total = row.sum((place, lanes) => {
    const value = weight(place, lanes);
    if (isKept) output.store(place, value, lanes);
    return value;
  });
  const last = flags.log ? log(total) : floats(1).div(total);
  row.store((...at) => (flags.log ? shifted(...at).sub(last) : (isKept ? termOf(output) : weight)(...at).mul(last)));
}

function softmaxGradient(row: Row, flags: Flags): void {
  const [y, g] = row.terms;
  const total = row.sum(flags.log ? g : (...at) => g(...at).mul(y(...at)));
  row.store((...at) => (flags.log ? g(...at).sub(exp(y(...at)).mul(total)) : y(...at).mul(g(...at).sub(total))));
}

function statisticsOf(row: Row, { centered }: Flags) {
  const [x] = row.terms;
  const mean = centered ? row.mean(x) : undefined;
  const deviation: Term = (...at) => (mean ? x(...at).sub(mean) : x(...at));
  const variance = row.mean((...at) => {
    const value = deviation(...at);
    return value.mul(value);
  });
  return { mean, deviation, scale: floats(1).div(variance.add(row.task.floatScalar(0)).sqrt()) };
}

function norm(row: Row, flags: Flags): void {
  const { deviation, scale } = statisticsOf(row, flags);
  const { terms } = row;
  row.store((...at) => {
    const unit = deviation(...at).mul(scale);
    const weighted = flags.hasWeight ? unit.mul(terms[1](...at)) : unit;
    return flags.hasBias ? weighted.add(terms[terms.length - 1](...at)) : weighted;
  });
}

function normStatistics(row: Row, flags: Flags): void {
  const { mean, scale } = statisticsOf(row, flags);
  row.task.output.store(row.place, scale);
  if (mean) row.task.output.movedBy(FLOAT_BYTES).store(row.place, mean);
}

function normGradient(row: Row, { centered, hasWeight }: Flags): void {
  const [x, cotangent, weight] = row.terms;
  const [scale, mean] = row.task.inputs.slice(hasWeight ? 3 : 2).map((statistic) => statistic.floats(row.place));
  const g: Term = hasWeight ? (...at) => cotangent(...at).mul(weight(...at)) : cotangent;
  const unit: Term = (...at) => (centered ? x(...at).sub(mean) : x(...at)).mul(scale);
  const along = row.mean((...at) => g(...at).mul(unit(...at)));
  const drift = centered ? row.mean(g) : floats(0);
  row.store((...at) =>
    g(...at)
      .sub(drift)
      .sub(unit(...at).mul(along))
      .mul(scale),
  );
}

const ROW_KERNELS = { softmax, softmaxGradient, norm, normStatistics, normGradient };

/** Where the lanes had better run across the rows, the decomposition's reductions are many times as fast. */
export function suitsRows({ shape, inputs: [{ strides }] }: LoopNest): boolean {
  const last = shape.length - 1;
  return Math.abs(strides[last]) <= 1 || !strides.some((stride, loop) => stride === 1 && shape[loop] >= LANES);
}

export function planRows(plan: Plan, kernel: Bound<Extract<RowKernel, { kind: keyof typeof ROW_KERNELS }>>): void {
  const { kind, shape, inputs, outputs, positions, ...flags } = kernel;
  const length = shape[shape.length - 1];
  const cycles = 2.5 + 100 / length;
  plan.add<Flags>({
    name: kind,
    write: (task, structure) => task.overOuter(1, (place) => ROW_KERNELS[kind](new Row(task, place), structure)),
    structure: flags,
    nest: kernel,
    cycles,
    box: boxOfRows(shape, cycles),
  });
}
