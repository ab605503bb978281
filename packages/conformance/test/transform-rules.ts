import * as core from '@tensorloom/core';
import * as fused from '@tensorloom/core/fused';
import { beforeAll, expect, it } from 'vitest';
import { invoke } from '../src/cases/pytorch.js';
import fixture from '../src/fixtures/pytorch.json' with { type: 'json' };

// Each op's reverse, forward and batching rules, on the calls for which PyTorch's answers are recorded.

const { defaultDevice, grad, jvp, randn, Scope, scope, stack, tensor, vmap } = core;

/** The exports that take no tensor, or give none, or whose results have a size that only a read can tell. */
const NO_OPS = [
  /^[A-Z]|^check|^bytesPer/,
  /Device$|Backends?$|^init$|RandomState$|^manualSeed$/,
  /^(tensor|fromBytes|variable|isTensor|keep|scope|rand|randn|randint|randperm|nonzero|maskedSelect)$/,
  /^(compile|retraceOn|defineKernel|customGrad|grad|valueAndGrad(Of)?|vmap|jvp|vjp|jacobian|hessian|scan)$/,
];
/** PyTorch has no answers for these, so test/transforms in core tries them. */
const TRIED_ELSEWHERE = ['contiguous', 'stopGradient'];

export function itKnowsEveryOp() {
  it('has a call for every op that is exported', () => {
    const ops = Object.keys({ ...core, ...fused }).filter((name) => !NO_OPS.some((pattern) => pattern.test(name)));
    const called = new Set([...fixture.calls.map(({ op }) => op), ...TRIED_ELSEWHERE]);
    expect(ops.length).toBeGreaterThan(100);
    expect(ops.filter((op) => !called.has(op))).toEqual([]);
  });
}

const make = ({ dtype, shape, values }) =>
  tensor(values.map(Number), { shape, dtype: dtype === 'float' ? 'float32' : dtype });
const dot = (left, right) => left.map((each, index) => each.mul(right[index]).sum()).reduce((a, b) => a.add(b));

/** Examples with the same elements in other places, so that indices stay in range. Those that are in order may have to stay so. */
function examplesOf(stored, count) {
  const { values } = stored;
  const isSorted = values.every((value, at) => at === 0 || value >= values[at - 1]);
  const turned = (by) => (isSorted ? values : values.map((_, at) => values[(at + by) % values.length]));
  return Array.from({ length: count }, (_, example) => make({ ...stored, values: turned(example) }));
}

/** All inputs, and then each by itself. */
function choicesOf({ inputs }) {
  const alone = inputs.map((_, chosen) => inputs.map((_, index) => index === chosen));
  return [inputs.map(() => true), ...(inputs.length > 1 ? alone : [])];
}

/** The call as a function of a list of its inputs. If it has a cotangent, `weighed` is the scalar whose gradient PyTorch gave. */
function functionsOf(call) {
  const forward = (operands) => invoke(call, operands, { dtype: 'float32' });
  const weighed = (operands) => forward(operands)[0].mul(make(call.cotangent)).sum();
  const isFloat = (_, index) => call.inputs[index].dtype === 'float';
  /** Makes a function of all inputs one of the floats among `operands`. */
  const overFloats = (fn, operands) => (floats) => {
    const next = floats.values();
    return fn(operands.map((operand, index) => (isFloat(operand, index) ? next.next().value : operand)));
  };
  const gradientOf = (fn) => (operands) => grad(overFloats(fn, operands))(operands.filter(isFloat));
  return { forward, weighed, isFloat, overFloats, gradientOf };
}

function mappedAndLooped(call, isMapped, fn, count = 3) {
  const operands = call.inputs.map((stored, index) =>
    isMapped[index] ? stack(examplesOf(stored, count)) : make(stored),
  );
  const mapped = (given) => vmap((...each) => fn(each), { inAxes: isMapped.map((is) => (is ? 0 : null)) })(...given);
  const looped = (given) => {
    const at = (example) => fn(given.map((each, index) => (isMapped[index] ? each.slice(example) : each)));
    const results = Array.from({ length: count }, (_, example) => at(example));
    return results[0].map((_, index) => stack(results.map((each) => each[index])));
  };
  return { operands, mapped, looped };
}

/** Expects two lists of tensors to be close, and the making of them to leak nothing. */
async function expectClose(compute: () => core.Tensor[][]) {
  const { liveTensors, liveBytes } = defaultDevice().stats();
  const owner = new Scope();
  try {
    const [actual, expected] = owner.run(compute);
    const specs = (list) => list.map(({ shape, dtype }) => ({ shape, dtype }));
    expect(specs(actual)).toEqual(specs(expected));
    for (const [index, each] of expected.entries()) {
      const [found, wanted] = [[...(await actual[index].data())], [...(await each.data())]];
      const scale = Math.max(1, ...wanted.filter(Number.isFinite).map(Math.abs));
      const snapped = found.map((value, at) => (Math.abs(value - wanted[at]) <= 1e-4 * scale ? wanted[at] : value));
      expect(snapped).toEqual(wanted);
    }
  } finally {
    owner.dispose();
  }
  expect(defaultDevice().stats()).toMatchObject({ liveTensors, liveBytes });
}

export function itTransformsEveryOp(plugin: core.BackendPlugin) {
  beforeAll(async () => {
    core.registerBackend(plugin);
    await core.init();
  });
  const calls = fixture.calls.filter(
    ({ op, inputs }) => inputs.length > 0 && !NO_OPS.some((pattern) => pattern.test(op)),
  );
  it.each(calls.map((call) => [`${call.op}/${call.topic}`, call] as const))('%s', async (_, call) => {
    const { forward, weighed, isFloat, overFloats, gradientOf } = functionsOf(call);
    const fn = call.cotangent ? gradientOf(weighed) : forward;
    for (const isMapped of choicesOf(call)) {
      await expectClose(() => {
        const { operands, mapped, looped } = mappedAndLooped(call, isMapped, fn);
        return [mapped(operands), looped(operands)];
      });
      const dispatchesFor = (count) =>
        scope(() => {
          const { operands, mapped } = mappedAndLooped(call, isMapped, fn, count);
          const before = defaultDevice().stats().dispatches;
          mapped(operands);
          return defaultDevice().stats().dispatches - before;
        });
      expect(dispatchesFor(5)).toBe(dispatchesFor(3));
      if (!call.cotangent) continue;
      await expectClose(() => {
        const { operands, mapped, looped } = mappedAndLooped(call, isMapped, (given) => [weighed(given)]);
        return [mapped, looped].map((each) => gradientOf((given) => each(given)[0].sum())(operands));
      });
    }
    if (!call.cotangent) return;
    await expectClose(() => {
      const operands = call.inputs.map(make);
      const floats = operands.filter(isFloat);
      const tangents = floats.map(({ shape }, seed) => randn(shape, { seed }));
      return [[jvp(overFloats(weighed, operands), [floats], [tangents])[1]], [dot(call.outputs.map(make), tangents)]];
    });
  });
}
