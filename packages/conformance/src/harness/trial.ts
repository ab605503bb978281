import { type Device, isTensor, Scope, type Tensor } from '@tensorloom/core';
import { messageOf } from '@tensorloom/core/backend';
import { compare, demand, Mismatch, type Values } from './compare.js';
import { describeInput, draw, type Input, place } from './inputs.js';
import type { Random } from './random.js';
import type { Accuracy } from './tolerance.js';

/** Ops to run. It must work on any device. */
export type Computation = (inputs: Tensor[], device: Device) => Tensor | readonly Tensor[];

/** Runs on the reference, in float64, and gives a tensor that broadcasts to `expected`. */
export type Magnitude = (inputs: Tensor[], expected: Tensor) => Tensor;

export interface Tolerance {
  /** By default `'exact'`. */
  readonly accuracy?: Accuracy;
  /** What errors are relative to, where that is larger than the result: the terms of a sum that cancels, say. */
  readonly magnitude?: number | Magnitude;
}

/** One computation, whose results on the backend must match those on the reference. */
export interface Trial extends Tolerance {
  /** The arguments that the inputs do not show. */
  readonly label?: string;
  readonly inputs: readonly Input[];
  readonly run: Computation;
  /** The answers, or another way for the reference to find them. */
  readonly expected?: readonly Values[] | Computation;
}

/** What a case works with. */
export interface Bench {
  /** The backend under test. */
  readonly device: Device;
  readonly reference: Device;
  readonly random: Random;
  /** Is disposed of when the case ends. */
  readonly scope: Scope;
}

/** For results whose elements all draw on all the inputs, which are near 1 in size. */
export const normwise: Magnitude = (_, expected) => expected.abs().max().maximum(1);

/** Throws a `Mismatch` unless the backend gives the expected results and leaves its inputs alone. */
export async function runTrial(trial: Trial, bench: Bench): Promise<void> {
  const scope = new Scope();
  try {
    await judge(trial, bench, scope);
  } catch (error) {
    const mismatch = error instanceof Mismatch ? error : new Mismatch(describeError(error));
    if (trial.label) mismatch.message = `${trial.label}: ${mismatch.message}`;
    mismatch.inputs = trial.inputs.map(describeInput);
    throw mismatch;
  } finally {
    scope.dispose();
  }
}

export function describeError(error: unknown): string {
  return error instanceof Error && !(error instanceof Mismatch) ? `${error.name}: ${error.message}` : messageOf(error);
}

async function judge(trial: Trial, { device, reference, random }: Bench, scope: Scope): Promise<void> {
  const bytes = trial.inputs.map((input) => draw(input, random));
  const placeOn = (target: Device) => scope.run(() => trial.inputs.map((input, i) => place(input, bytes[i], target)));
  const compute = (computation: Computation, inputs: Tensor[], target: Device) => {
    const results = scope.run(() => computation(inputs, target));
    return isTensor(results) ? [results] : results;
  };

  const placed = placeOn(device);
  const views = placed.map(({ view }) => view);
  const actual = await readAll(compute(trial.run, views, device).map(valuesOf));
  const inputsAfter = await readAll(placed.map(({ stored }) => stored.bytes()));

  const operands = placeOn(reference).map(({ view }) => view);
  const { expected = trial.run, accuracy = 'exact', magnitude = 0 } = trial;
  const answers = typeof expected === 'function' ? compute(expected, operands, reference) : [];
  const wanted = typeof expected === 'function' ? await readAll(answers.map(valuesOf)) : expected;
  demand(actual.length === wanted.length, `there are ${actual.length} results, but should be ${wanted.length}`);

  for (const [i, values] of wanted.entries()) {
    const magnitudes =
      typeof magnitude === 'number' ? [magnitude] : scope.run(() => measure(magnitude, operands, answers[i]));
    try {
      compare(wanted.length > 1 ? `result ${i}` : 'the result', actual[i], values, accuracy, magnitudes);
    } catch (error) {
      if (error instanceof Mismatch && error.worst)
        error.worst.operands = scope.run(() => operandsAt(error, operands, values));
      throw error;
    }
  }
  for (const [i, before] of bytes.entries()) {
    demand(sameBytes(before, inputsAfter[i]), `input ${i} does not hold what was written to it`);
  }
}

async function valuesOf(tensor: Tensor): Promise<Values> {
  return { dtype: tensor.dtype, shape: tensor.shape, values: await tensor.data() };
}

/** As `Promise.all`, but a failure waits for the other reads, which would otherwise outlive their case. */
async function readAll<Item>(reads: Promise<Item>[]): Promise<Item[]> {
  await Promise.allSettled(reads);
  return Promise.all(reads);
}

function measure(magnitude: Magnitude, operands: Tensor[], answer: Tensor): ArrayLike<number> {
  if (answer.size === 0) return [0];
  const widened = operands.map((operand) => operand.cast('float64'));
  const result = magnitude(widened, answer.cast('float64'));
  return (result.size === 1 ? result : result.broadcastTo(answer.shape)).dataSync();
}

/** What the inputs hold at the worst element's place, if they all have the result's shape. */
function operandsAt({ worst }: Mismatch, operands: Tensor[], { shape }: Values): number[] | undefined {
  if (!worst || operands.length === 0 || operands.some((operand) => `${operand.shape}` !== `${shape}`))
    return undefined;
  return operands.map((operand) => operand.slice(...worst.index).dataSync()[0]);
}

function sameBytes(a: Uint8Array, b: Uint8Array): boolean {
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i]) return false;
  return a.length === b.length;
}
