import { cpu } from '@tensorloom/backend-cpu';
import { compile, init, ones, registerBackend, tensor, zeros } from '@tensorloom/core';
import { Conv1d, Dropout, Linear, Module, MultiHeadAttention, RMSNorm, Sequential } from '@tensorloom/nn';
import { describe, expect, test } from 'vitest';

registerBackend(cpu());
await init();

describe.each([
  ['eagerly', (fn) => fn],
  ['compiled', compile],
])('%s', (_, enclose) => {
  test('a norm follows its eps, and attention its dropout', async () => {
    const [norm, attention] = [new RMSNorm(2, { eps: 0 }), new MultiHeadAttention(4, 1, { dropout: 1, bias: false })];
    const run = enclose(() => [
      norm.forward(ones([2])),
      attention
        .forward(ones([3, 4]))
        .abs()
        .sum()
        .greater(0),
    ]);
    const read = () => Promise.all(run().map((each) => each.array()));
    expect(await read()).toEqual([[1, 1], 0]);
    [norm.eps, attention.dropout] = [3, 0];
    expect(await read()).toEqual([[0.5, 0.5], 1]);
  });

  test('a Sequential runs and saves the layer that was assigned to a place', () => {
    const net = new Sequential(new Linear(2, 2), new Linear(2, 3));
    const run = enclose((x) => net.forward(x));
    expect(run(ones([2])).shape).toEqual([3]);
    net[1] = new Linear(2, 5);
    expect([run(ones([2])).shape, net.stateDict().get('1.bias').shape]).toEqual([[5], [5]]);
  });

  test('a module that changes a field which it reads sees each change', async () => {
    class Stepper extends Module {
      position = 0;
      sign = 1;
      forward(x) {
        this.sign = -this.sign;
        return x.add(this.sign * (this.position++ % 2) + this.sign);
      }
    }
    const stepper = new Stepper();
    const run = enclose((x) => stepper.forward(x));
    const results = [0, 1, 2, 3].map(() => run(tensor(0)).item());
    expect(await Promise.all(results)).toEqual([-1, 2, -1, 2]);
  });
});

test('a tensor that a compiled call leaves in a field is an error at the next call, not a stale state', () => {
  const cell = Object.assign(new Dropout(), { state: zeros([]) });
  const step = compile((x) => {
    cell.state = cell.state.add(x);
    return cell.state;
  });
  step(tensor(1));
  expect(() => step(tensor(1))).toThrow(expect.objectContaining({ name: 'TraceError' }));
});

test.each([
  [() => new Sequential().forward(ones([1]), { causal: true }), /would be ignored.*loop over `layers`/],
  [() => new Dropout().forward(ones([1]), { training: false }), /would be ignored.*eval/],
  [() => Object.assign(new Dropout(), { training: false }), /train\(\) or eval\(\)/],
  [() => Object.assign(new Conv1d(1, 1, 1), { stride: 2 }), /stride/],
  [() => new Sequential().layers.push(new Dropout()), /not extensible/],
])('%s is refused', (slip, message) => {
  expect(slip).toThrow(message);
});
