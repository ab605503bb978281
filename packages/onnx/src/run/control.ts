// What `If`, `Loop` and `Scan` do.

import { isTensor, keep, ShapeError, scope, stack, type Tensor, zeros } from '@tensorloom/core';
import { formatShape, freshHandles, shareThread } from '@tensorloom/core/toolkit';
import type { Operator } from '../definition/operator.js';
import { dtypeOf } from '../file/element-types.js';
import type { Node } from '../program/graph.js';
import type { Program } from './program.js';
import { free, type Held, type Known, type Slot, tensorsOf, upload } from './slots.js';

const slotOf = (input: Held | Known): Slot =>
  'values' in input && 'dtype' in input ? { known: input } : { held: input };

/** Splits what a node gets into its own inputs and what its bodies take from around them. */
function split(node: Node, inputs: unknown): [own: Held[], captured: Slot[]] {
  const all = inputs as (Held | Known)[];
  const count = all.length - (node.attributes.captured as number);
  return [all.slice(0, count) as Held[], all.slice(count).map(slotOf)];
}

/** With static branches it is part of the stretch around it, so a test of a shape costs nothing. */
function ifOperator(node: Node, branches: readonly Program[]): Operator {
  const isAsync = branches.some(({ isStatic }) => !isStatic);
  return {
    inputs: ['number', '...tensor'],
    isAsync,
    run([condition, inputs]) {
      const [branch, [, captured]] = [branches[condition ? 0 : 1], split(node, inputs)];
      return isAsync ? branch.run(captured) : branch.runNow(captured);
    },
  };
}

/** The state of a loop, and the rows that its iterations have given so far. */
class Iterations {
  #carried: Held[];
  readonly #rows: Tensor[][];

  constructor(
    readonly body: Program,
    initial: readonly Held[],
    rowCount: number,
  ) {
    this.#carried = freshHandles([...initial]);
    this.#rows = Array.from({ length: rowCount }, () => []);
  }

  get carried(): Slot[] {
    return this.#carried.map((held) => ({ held }));
  }

  /** Takes over what an iteration gave. */
  add(results: readonly Held[]): void {
    this.#carried.forEach(free);
    this.#carried = results.slice(0, this.#carried.length);
    for (const [i, rows] of this.#rows.entries()) rows.push(results[this.#carried.length + i] as Tensor);
  }

  finish(axes: readonly number[] = [], reversed: readonly number[] = []): Held[] {
    const { graph, constants } = this.body;
    const join = (rows: Tensor[], i: number) => {
      if (rows.length > 0) return stack(reversed[i] ? rows.toReversed() : rows, axes[i] ?? 0);
      const { type = 'float32', shape = [] } = graph.declared?.at(i - this.#rows.length) ?? {};
      const lengths = shape.map((length) => (typeof length === 'number' ? length : 0));
      return zeros([0, ...lengths], { dtype: dtypeOf(type), device: constants.device });
    };
    const results = scope(() => [...freshHandles(this.#carried), ...this.#rows.map(join)]);
    for (const each of results.flatMap(tensorsOf)) keep(each);
    return results;
  }

  dispose(): void {
    [...this.#carried, ...this.#rows].forEach(free);
  }
}

function loopOperator(node: Node, [body]: readonly Program[]): Operator {
  const { inputs, outputs } = body.graph;
  const scalar = (dtype: Known['dtype'], value: number, index: number): Slot => {
    const known = { dtype, shape: [], values: [value] };
    // On the host it would be part of the signature, and each iteration would be traced.
    return body.schedule.wanted.has(inputs[index]) ? { known } : { held: upload(known, body.constants.device) };
  };
  const goesOn = async (condition: Held) => outputs[0] === inputs[1] || (await (condition as Tensor).item()) !== 0;
  return {
    inputs: ['number?', 'number?', '...tensor'],
    isAsync: true,
    async run([limit = Infinity, first = 1, rest]) {
      const [initial, captured] = split(node, rest);
      const iterations = new Iterations(body, initial, outputs.length - 1 - initial.length);
      try {
        for (let i = 0, isRunning = first !== 0; isRunning && i < (limit as number); i++) {
          const counters = [scalar('int32', i, 0), scalar('bool', 1, 1)];
          const running = body.run([...counters, ...iterations.carried, ...captured]);
          for (const { held } of counters) free(held);
          const [condition, ...results] = await running;
          iterations.add(results);
          isRunning = await goesOn(condition).finally(() => free(condition));
          await shareThread();
        }
        return iterations.finish();
      } finally {
        iterations.dispose();
      }
    },
  };
}

function scanOperator(node: Node, [body]: readonly Program[]): Operator {
  const states = node.attributes.states as number;
  const { inputAxes, inputDirections, outputAxes, outputDirections } = node.attributes as Record<string, number[]>;
  return {
    inputs: ['...tensor'],
    isAsync: true,
    async run([inputs]) {
      const [own, captured] = split(node, inputs);
      const scanned = own.slice(states).filter(isTensor);
      const lengths = scanned.map(({ shape }, i) => shape.at(inputAxes[i] ?? 0));
      const [count] = lengths;
      if (count === undefined || lengths.some((length) => length !== count)) {
        const shapes = scanned.map(({ shape }) => formatShape(shape)).join(' and ');
        throw new ShapeError(`the scanned axes of ${shapes} do not have one length`);
      }
      const rowsAt = (step: number) =>
        scanned.map((x, i) => {
          const before = x.shape.slice(0, inputAxes[i] ?? 0).map(() => null);
          return x.slice(...before, inputDirections[i] ? count - 1 - step : step);
        });
      const iterations = new Iterations(body, own.slice(0, states), body.graph.outputs.length - states);
      try {
        for (let step = 0; step < count; step++) {
          const rows = rowsAt(step);
          const running = body.run([...iterations.carried, ...rows.map((held) => ({ held })), ...captured]);
          free(rows);
          iterations.add(await running);
          await shareThread();
        }
        return iterations.finish(outputAxes, outputDirections);
      } finally {
        iterations.dispose();
      }
    },
  };
}

const OPERATORS: Record<string, typeof ifOperator> = { If: ifOperator, Loop: loopOperator, Scan: scanOperator };

/** The operator that runs a node's bodies. */
export function controlOperator(node: Node, bodies: readonly Program[]): Operator {
  return OPERATORS[node.op](node, bodies);
}
