// The package's tests are plain functions of a device, so that they run on each backend, in vitest or from `run-cases.ts`.
import assert from 'node:assert/strict';
import { type Device, Scope, type Tensor, tensor } from '@tensorloom/core';

export interface Case {
  readonly name: string;
  /** It may give a figure to show. */
  run(bench: Bench): Promise<unknown>;
}

/** A device, with a scope for a case's tensors. */
export class Bench extends Scope {
  constructor(readonly device: Device) {
    super();
  }

  tensor(values: ArrayLike<number>, shape: readonly number[]): Tensor {
    return this.run(() => tensor(Float32Array.from(values), { shape, device: this.device }));
  }

  /** The elements of each tensor that `fn` gives, alone or in an object. */
  read(fn: () => object): Promise<number[][]> {
    return Promise.all(listOf(this.run(fn)).map(async (each) => Array.from(await each.data())));
  }
}

export function listOf(result: object): Tensor[] {
  return 'shape' in result ? [result as Tensor] : Object.values(result);
}

/** Every case also shows that no tensor outlives its scope. */
export async function runCase({ run }: Case, device: Device): Promise<unknown> {
  const before = device.stats().liveTensors;
  const bench = new Bench(device);
  const figure = await run(bench).finally(() => bench.dispose());
  assert.equal(device.stats().liveTensors, before, 'tensors were leaked');
  return figure;
}

/** The tolerance is relative to the largest finite element that is expected, or to `least` if that is more. */
export function assertClose(found: ArrayLike<number>, expected: readonly number[], tolerance: number, least = 0): void {
  assert.equal(found.length, expected.length);
  const scale = expected.reduce(
    (most, value) => (Number.isFinite(value) ? Math.max(most, Math.abs(value)) : most),
    least,
  );
  for (const [index, value] of expected.entries()) {
    const isClose = found[index] === value || Math.abs(found[index] - value) <= tolerance * scale;
    assert.ok(isClose, `element ${index} is ${found[index]}, not ${value}`);
  }
}
