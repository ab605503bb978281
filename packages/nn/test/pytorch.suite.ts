import { readFileSync } from 'node:fs';
import { compile, isTensor, relu, Scope, tensor } from '@tensorloom/core';
import * as nn from '@tensorloom/nn';
import { expect, test } from 'vitest';

const CLASSES = { ...nn };

/** The modules against PyTorch's, whose state dicts and answers scripts/make-fixture.py wrote down. */
export function describePyTorchModules(device, settings) {
  const text = readFileSync(new URL('fixtures/modules.json', import.meta.url), 'utf8');
  const rows = JSON.parse(text).modules.flatMap((stored) =>
    settings
      .filter(({ only = /./ }) => only.test(`${stored.module} ${stored.topic}`))
      .map((setting) => ({ ...stored, ...setting })),
  );

  test.each(rows)(`$module, $topic, on ${device.name} in $dtype, $mode`, async (row) => {
    const { dtype, mode, state, calls } = row;
    const before = device.stats();
    const owner = new Scope();
    const revive = (item) =>
      owner.run(() => JSON.parse(JSON.stringify(item), (_, value) => upload(value, dtype, device)));
    const module = create(row, { dtype, device }).eval();
    expect([...module.stateDict().keys()]).toEqual(Object.keys(state));
    module.loadStateDict(new Map(Object.entries(revive(state))));

    for (const { label, args, results } of calls) {
      const forward = (...inputs) => module.forward(...inputs);
      const run = mode === 'compiled' ? compile(forward) : forward;
      const inputs = revive(args);
      const result = run(...inputs);
      const outputs = isTensor(result) ? [result] : [result.output, result.weights];
      expect(outputs.map((output) => [output.dtype, output.shape])).toEqual(results.map(({ shape }) => [dtype, shape]));
      for (const [index, output] of outputs.entries()) {
        const errors = (await output.data()).map((value, at) => Math.abs(value - results[index].values[at]));
        // The results are near 1 in size, and float16 rounds a dozen times on the way.
        expect(Math.max(...errors), label).toBeLessThan(dtype === 'float16' ? 1e-2 : 1e-5);
        output.dispose();
      }
      run.dispose?.();
    }
    module.dispose();
    owner.dispose();
    expect(device.stats()).toMatchObject({ liveTensors: before.liveTensors, liveBytes: before.liveBytes });
  });
}

function upload(item, float, device) {
  if (!item.values || !item.shape) return item;
  return tensor(item.values, { shape: item.shape, dtype: item.dtype === 'float' ? float : item.dtype, device });
}

function create({ module, args }, placement) {
  if (module !== 'Sequential') return new CLASSES[module](...args.slice(0, -1), { ...args.at(-1), ...placement });
  return new nn.Sequential(
    new nn.Conv2d(1, 2, 3, { padding: 1, ...placement }),
    relu,
    (x) => nn.maxPool2d(x, 2),
    new nn.Dropout(0.5),
    (x) => x.reshape([x.shape[0], -1]),
    new nn.Linear(8, 3, placement),
  );
}
