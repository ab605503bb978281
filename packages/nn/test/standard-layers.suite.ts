import { readFileSync } from 'node:fs';
import { checkpoint, compile, isTensor, Scope, scope, tensor, valueAndGradOf, variable } from '@tensorloom/core';
import * as nn from '@tensorloom/nn';
import { expect, test } from 'vitest';

const CLASSES = { ...nn };

const leaves = (tree) => [tree].flat(Infinity).filter(isTensor);

/** The norms, transposed convolutions and recurrent layers against PyTorch's, as scripts/make-layer-fixture.py wrote them down. */
export function describeStandardLayers(device, settings) {
  const { modules } = JSON.parse(readFileSync(new URL('fixtures/layers.json', import.meta.url), 'utf8'));
  const rows = modules.flatMap((stored) =>
    settings
      .filter(({ only = /./ }) => only.test(`${stored.module} ${stored.topic}`))
      .map((setting) => ({ ...stored, dtype: 'float32', ...setting })),
  );

  test.each(rows)(`$module, $topic, learns as PyTorch's on ${device.name} in $dtype, $mode`, async (row) => {
    const { args, dtype, mode, state, calls } = row;
    const before = device.stats();
    const owner = new Scope();
    const upload = (_, item) =>
      item?.values && item.shape
        ? tensor(item.values, { shape: item.shape, dtype: item.dtype === 'float' ? dtype : item.dtype, device })
        : item;
    const revive = (item) => owner.run(() => JSON.parse(JSON.stringify(item), upload));
    const module = new CLASSES[row.module](...args.slice(0, -1), { ...args.at(-1), dtype, device });
    expect([...module.stateDict().keys()]).toEqual(Object.keys(state));
    module.loadStateDict(new Map(Object.entries(revive(state))));

    const plain = (...given) => module.forward(...given);
    const forward = mode === 'checkpointed' ? checkpoint(plain) : plain;
    let variables: Map<string, unknown>;
    // With the inputs as variables too, one backward pass gives every gradient.
    const learn = (given, cotangents) =>
      valueAndGradOf(
        variables,
        () => {
          const results = leaves(forward(...given));
          return [results.map((each, at) => each.mul(cotangents[at]).sum()).reduce((a, b) => a.add(b)), results];
        },
        { hasAux: true, precision: mode === 'mixed' ? 'mixed' : 'plain' },
      );
    const run = mode === 'compiled' ? compile(learn) : (...given) => scope(() => learn(...given));

    const expectClose = async (actual, wanted, label) => {
      expect(actual.shape, label).toEqual(wanted.shape);
      const errors = Array.from(await actual.data(), (value: number, at) => Math.abs(value - wanted.values[at]));
      const size = Math.max(1, ...wanted.values.map(Math.abs));
      // float16 rounds a dozen times on the way.
      expect(Math.max(...errors) / size, label).toBeLessThan(dtype === 'float16' || mode === 'mixed' ? 1e-2 : 1e-5);
    };
    for (const call of calls) {
      module.train(call.training);
      const asVariables = (item) =>
        Array.isArray(item) ? item.map(asVariables) : isTensor(item) ? variable(item) : item;
      const given = asVariables(revive(call.args));
      const inputs = leaves(given).map((input, at) => [`input ${at}`, input] as const);
      variables = new Map([...inputs, ...module.parameters()]);
      const [[loss, results], gradients] = run(given, revive(call.cotangents));
      const wanted = [
        ...call.inputGradients.map((each, at) => [`input ${at}`, each]),
        ...Object.entries(call.gradients),
      ];
      expect([results.length, [...gradients.keys()]]).toEqual([call.results.length, wanted.map(([name]) => name)]);
      if (mode !== 'mixed') expect(results.map((each) => each.dtype)).toEqual(results.map(() => dtype));
      for (const [at, result] of results.entries()) await expectClose(result, call.results[at], `result ${at}`);
      for (const [name, gradient] of wanted)
        await expectClose(gradients.get(name), gradient, `the gradient of ${name}`);
      expect([...module.buffers().keys()]).toEqual(Object.keys(call.buffers));
      for (const [name, kept] of module.buffers()) await expectClose(kept, call.buffers[name], name);
      for (const each of [loss, ...results, ...gradients.values(), ...leaves(given)]) each.dispose();
    }
    run.dispose?.();
    module.dispose();
    owner.dispose();
    expect(device.stats()).toMatchObject({ liveTensors: before.liveTensors, liveBytes: before.liveBytes });
  });
}
