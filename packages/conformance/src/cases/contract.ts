import { type DType, DTypeError, ShapeError, type Tensor, tensor } from '@tensorloom/core';
import { type Case, comparison, procedure } from '../harness/case.js';
import { demand } from '../harness/compare.js';
import { vector } from '../harness/inputs.js';
import { IGNORE } from './indexing.js';

// The rules of the numeric contract that PyTorch lacks or leaves open, with their answers written out.

type Listed = [DType, ...number[]];

const [MIN, MAX, MAX_UNSIGNED] = [-(2 ** 31), 2 ** 31 - 1, 2 ** 32 - 1];
const NAN = Number.NaN;

function rule(op: string, topic: string, inputs: Listed[], run: (...inputs: Tensor[]) => Tensor, answer: Listed): Case {
  const [dtype, ...values] = answer;
  return comparison(op, inputs[0][0], topic, {
    inputs: inputs.map(([dtype, ...values]) => vector(dtype, values)),
    run: (operands) => run(...operands).reshape([-1]),
    expected: [{ dtype, shape: [values.length], values }],
  });
}

export function* contractCases(): Iterable<Case> {
  const floats: Listed = ['float32', NAN, -Infinity, -3e9, -1.9, 255.9, 300, 3e9, 5e9];
  yield rule('cast', 'to-int32', [floats], (x) => x.cast('int32'), ['int32', 0, MIN, MIN, -1, 255, 300, MAX, MAX]);
  yield rule('cast', 'to-uint8', [floats], (x) => x.cast('uint8'), ['uint8', 0, 0, 0, 0, 255, 255, 255, 255]);
  const unsigned: Listed = ['uint32', 0, 0, 0, 0, 255, 300, 3e9, MAX_UNSIGNED];
  yield rule('cast', 'to-uint32', [floats], (x) => x.cast('uint32'), unsigned);
  yield rule('cast', 'to-int32', [['uint32', 7, MAX + 1]], (x) => x.cast('int32'), ['int32', 7, MAX]);

  const division: Listed[] = [
    ['int32', 7, -7, 0, MIN],
    ['int32', 0, 0, 0, -1],
  ];
  yield rule('floorDiv', 'by-zero', division, (a, b) => a.floorDiv(b), ['int32', 0, 0, 0, MIN]);
  yield rule('remainder', 'by-zero', division, (a, b) => a.remainder(b), ['int32', 0, 0, 0, 0]);
  yield rule('pow', 'negative', [['int32', 2, 1, -1, 0]], (x) => x.pow(-3), ['int32', 0, 1, -1, 0]);
  const large: Listed = ['uint32', MAX_UNSIGNED, MAX + 2];
  yield rule('mul', 'wraps', [large], (x) => x.mul(x), ['uint32', 1, 1]);
  yield rule('shiftRight', 'unsigned', [large], (x) => x.shiftRight(31), ['uint32', 1, 1]);
  yield rule('argMax', 'unsigned', [['uint32', 5, MAX_UNSIGNED, MAX]], (x) => x.argMax(), ['int32', 1]);
  yield rule('sum', 'wraps', [['int32', MAX, 2]], (x) => x.sum(), ['int32', MIN + 1]);

  yield rule(
    'add',
    'promotes',
    [
      ['bool', 1, 0],
      ['uint8', 255, 7],
    ],
    (a, b) => a.add(b),
    ['uint8', 0, 7],
  );
  yield rule(
    'add',
    'promotes',
    [
      ['int32', 3],
      ['float16', 0.5],
    ],
    (a, b) => a.add(b),
    ['float16', 3.5],
  );
  yield rule('add', 'fraction', [['uint8', 3]], (x) => x.add(0.5), ['float32', 3.5]);
  yield rule('mul', 'wide-number', [['float16', 2 ** -10]], (x) => x.mul(2 ** 20), ['float16', 1024]);
  yield rule('sum', 'counts', [['bool', 1, 0, 1]], (x) => x.sum(), ['int32', 2]);

  yield rule('sum', 'empty', [['float32']], (x) => x.sum(), ['float32', 0]);
  yield rule('prod', 'empty', [['float32']], (x) => x.prod(), ['float32', 1]);
  yield rule('mean', 'empty', [['float32']], (x) => x.mean(), ['float32', NAN]);

  const picks: Listed = ['int32', -1, 3, -4, -3];
  const take = (x: Tensor, i: Tensor) => x.take(i, 0, IGNORE);
  yield rule('take', 'out-of-range', [['float32', 5, 6, 7], picks], take, ['float32', 7, NAN, NAN, 5]);
  yield rule('take', 'out-of-range', [['int32', 5, 6, 7], picks], take, ['int32', 7, 0, 0, 5]);
  const addOnes = (x: Tensor, i: Tensor) => x.scatterAdd(i, 1, 0, IGNORE);
  yield rule('scatterAdd', 'out-of-range', [['int32', 5, 6, 7], picks], addOnes, ['int32', 6, 6, 8]);
  yield rule('topK', 'ties', [['float32', 1, 3, NAN, 3, 3]], (x) => x.topK(3).indices, ['int32', 2, 1, 3]);

  yield refusal('max', 'empty', ShapeError, (x) => x.slice([0, 0]).max());
  yield refusal('add', 'with-uint32', DTypeError, (x) => x.add(x.cast('uint32')));
  yield refusal('add', 'number-too-large', DTypeError, (x) => x.add(MAX + 1));
}

function refusal(
  op: string,
  topic: string,
  type: typeof ShapeError | typeof DTypeError,
  run: (x: Tensor) => Tensor,
): Case {
  return procedure(op, 'int32', topic, async ({ device, scope }) => {
    let thrown: unknown = 'nothing';
    try {
      scope.run(() => run(tensor(Int32Array.of(1, 2), { device })));
    } catch (error) {
      thrown = error;
    }
    demand(thrown instanceof type, `it threw ${thrown}, but should throw a ${type.name}`);
  });
}
