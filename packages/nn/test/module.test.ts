import { cpu } from '@tensorloom/backend-cpu';
import { compile, getDevice, init, ones, registerBackend, scope, tensor, variable, zeros } from '@tensorloom/core';
import { Linear, Module } from '@tensorloom/nn';
import { expect, test } from 'vitest';

registerBackend(cpu());
registerBackend(cpu({ name: 'other' }));
const device = await init();

class Net extends Module {
  gain = scope(() => variable(tensor(2)));
  layers = [new Linear(2, 3), [new Linear(3, 2, { bias: false })]];
  tied = this.layers[0].weight;
  steps = scope(() => variable(tensor(0, { dtype: 'int32' })));
  label = 'not state';
  self = this;

  forward(x) {
    return this.layers[0].training ? x.mul(this.gain) : x.neg();
  }
}

const PARAMETERS = ['gain', 'layers.0.weight', 'layers.0.bias', 'layers.1.0.weight'];
const onesFor = (net) =>
  new Map([...net.stateDict()].map(([name, { shape, dtype }]) => [name, ones(shape, { dtype })]));

test('state is found by name, and parameters are its distinct floats', () => {
  const net = new Net();
  expect([...net.stateDict().keys()]).toEqual([...PARAMETERS, 'tied', 'steps']);
  expect([...net.parameters().keys()]).toEqual(PARAMETERS);
  expect(net.parameters().get('gain')).toBe(net.gain);
});

test('dispose frees all that a module made', () => {
  const { liveTensors, liveBytes } = device.stats();
  new Net().dispose();
  expect(device.stats()).toMatchObject({ liveTensors, liveBytes });
});

test('a compiled function follows the mode, and which parameters are frozen', async () => {
  const net = new Net();
  const run = compile((x) => net.forward(x).add(100 * net.trainableParameters().size));
  const result = () => run(tensor(1)).item();
  expect(await result()).toBe(402);
  net.eval();
  expect(await result()).toBe(399);
  net.layers[0].freeze();
  expect([...net.trainableParameters().keys()]).toEqual(['gain', 'layers.1.0.weight']);
  expect(await result()).toBe(199);
  net.train().unfreeze();
  expect(await result()).toBe(402);
});

test('loadStateDict borrows the tensors, copies nothing, and reaches compiled functions', async () => {
  const net = new Net();
  const run = compile((x) => net.forward(x));
  expect(await run(tensor(5)).item()).toBe(10);
  const state = onesFor(net);
  state.delete('tied');
  const { dispatches, liveTensors } = device.stats();
  net.loadStateDict(state);
  expect(device.stats()).toMatchObject({ dispatches, liveTensors });
  for (const value of state.values()) value.dispose();
  expect(await run(tensor(5)).item()).toBe(5);
});

test('loadStateDict lists every fault, and changes nothing', async () => {
  const net = new Net();
  const state = onesFor(net)
    .set('extra', zeros([1]))
    .set('layers.1.0.weight', zeros([3, 2]))
    .set('steps', tensor(0.5))
    .set('tied', zeros([3, 2], { device: await getDevice('other') }));
  state.delete('layers.0.bias');
  const faults = [
    'layers.0.bias is missing',
    'extra is unexpected',
    'layers.1.0.weight is [3, 2], but must be [2, 3]',
    'tied is on "other", but must be on "cpu"',
    'steps is float32, but must be int32',
  ];
  expect(() => net.loadStateDict(state)).toThrow(faults.join('\n  '));
  expect(() => net.loadStateDict(state, { strict: false })).toThrow(faults.slice(2).join('\n  '));

  const gone = onesFor(net);
  gone.get('steps').dispose();
  expect(() => net.loadStateDict(gone)).toThrow(/disposed/);
  expect(await net.gain.item()).toBe(2);
});

test('without strict, loadStateDict loads what it can, casting floats, and returns the rest', async () => {
  const layer = new Linear(1, 1);
  const state = new Map(Object.entries({ bias: tensor([3], { dtype: 'float16' }), extra: tensor(0) }));
  expect(layer.loadStateDict(state, { strict: false })).toEqual({ missingKeys: ['weight'], unexpectedKeys: ['extra'] });
  expect([layer.bias.dtype, await layer.bias.item()]).toEqual(['float32', 3]);
});

test('a module loaded from another does not follow it afterwards', async () => {
  const [source, copy] = [new Linear(1, 1), new Linear(1, 1)];
  source.bias.assign(tensor([3]));
  copy.loadStateDict(source.stateDict());
  source.bias.write(tensor([4]), { axis: 0, start: 0 });
  expect([await source.bias.item(), await copy.bias.item()]).toEqual([4, 3]);
});

test('loadStateDict changes nothing if memory runs out half-way', async () => {
  registerBackend(cpu({ name: 'small', memoryLimit: 8000 }));
  const small = await getDevice('small');
  const layer = new Linear(1, 500, { device: small, initialize: false });
  // Slices must be copied, and there is room for only one of the two.
  const source = ones([1200], { device: small });
  const state = new Map(
    Object.entries({ weight: source.slice([0, 500]).unsqueeze(1), bias: source.slice([500, 1000]) }),
  );
  expect(() => layer.loadStateDict(state)).toThrow(/memoryLimit/);
  expect(await layer.weight.any().item()).toBe(0);
});
