import { runConformance } from '@tensorloom/conformance';
import { expect, test } from 'vitest';
import { baseline } from './baseline.js';
import { CASES } from './describe-cases.js';
import { planShaders } from './plan-shaders.js';

const casesNamed = (wanted: string) => CASES.filter(({ name }) => name === wanted);

test.for(['reduce/sum/float32/rows', 'order/argSort/float32/values'])(
  'the shaders that are planned for %s are those that its run prepares',
  async (filter) => {
    const prepared = new Set<string>();
    const start = async () => {
      const backend = await baseline.start();
      const prepare = backend.prepare.bind(backend);
      backend.prepare = (kernel) => {
        const program = prepare(kernel);
        for (const shader of backend.sourceOf?.(program).split(/\n+(?=\/\/ )/) ?? []) prepared.add(shader);
        return program;
      };
      return backend;
    };
    expect(await runConformance({ ...baseline, start }, { filter })).toMatchObject({ passed: 1 });
    const [{ shaders }] = await planShaders(baseline, casesNamed(filter));
    expect(shaders.length).toBeGreaterThan(0);
    expect(new Set(shaders)).toEqual(prepared);
  },
);

test('a case that throws, or does its own checking, gets no plan', async () => {
  const [sound] = casesNamed('unary/exp/float32/values');
  const throwing = { ...sound, name: 'throwing', trials: [{ inputs: [], run: () => expect.unreachable() }] };
  const checking = { ...sound, name: 'checking', trials: undefined };
  const planned = await planShaders(baseline, [throwing, sound, checking]);
  expect(planned.map(({ name }) => name)).toEqual([sound.name]);
});
