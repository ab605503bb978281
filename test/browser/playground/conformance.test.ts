import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { SAMPLE } from '../../../apps/examples/playground/page/views/conformance-sample.js';
import { THOROUGH } from '../../thorough.js';
import { describePlayground } from './visit.js';

/** Words from the labels of the shaders, for each kind of kernel. SwiftShader has no subgroup matrices. */
// biome-ignore format: a list of words
const KERNELS = [
  'map vector', 'map scalar', 'map transposing', 'reduce sum', 'scan', 'sort merge', 'gather', 'scatter', 'matmul (tile',
  'matmul vector', 'projection (vector', 'softmax (', 'softmax gradient', 'layerNorm (', 'layerNorm statistics',
  'layerNorm gradient', 'crossEntropy (', 'crossEntropy gradient', 'attention', 'decode', 'gradient of q',
  'gradient of k and v', 'topK sift', 'choice weights',
];

const command = fileURLToPath(new URL('../../../packages/conformance/bin/tensorloom-conformance.js', import.meta.url));
const names = execFileSync(process.execPath, [command, '--list'], { encoding: 'utf8' }).trim().split(/\r?\n/);
const groups = [...new Set(names.map((name) => name.split('/')[0]))];

describePlayground((visit) => {
  const timeout = 7_200_000;
  test('WebGPU conforms in the page, on the sample', { timeout }, () =>
    expectToConform(names.filter((name) => SAMPLE.includes(name))),
  );
  // SwiftShader compiles too slowly for CI to run them all.
  test('WebGPU conforms in the page, on every case', { ...THOROUGH, timeout }, () => expectToConform(names));

  async function expectToConform(cases: string[]): Promise<void> {
    const visitor = await visit('conformance');
    await visitor.field('Only a sample').setChecked(cases !== names);
    await visitor.inWorker(() => {
      const { createShaderModule } = GPUDevice.prototype;
      self.labels = [];
      GPUDevice.prototype.createShaderModule = function (descriptor) {
        self.labels.push(descriptor.label);
        return createShaderModule.call(this, descriptor);
      };
    });
    const outcome = await visitor.run('Run the suite');
    const { runs, backends } = await visitor.exported();
    const [{ results, passed, skipped }] = runs;
    expect(results.filter(({ status }) => status === 'failed')).toEqual([]);
    expect(runs).toMatchObject([{ backend: 'webgpu', isComplete: true }]);
    expect(backends[0].info.adapter).toContain('swiftshader');
    expect(results.map(({ name }) => name)).toEqual(cases);
    expect(passed).toBeGreaterThan(0.75 * cases.length);
    expect(outcome).toBe(`${passed} passed, 0 failed, ${skipped} skipped.`);
    expect(await visitor.view.getByRole('rowheader').allTextContents()).toEqual(groups);
    const labels = await visitor.inWorker(() => self.labels);
    expect(KERNELS.filter((kernel) => !labels.some((label) => label.startsWith(kernel)))).toEqual([]);
    expect(visitor.complaints).toEqual([]);
  }

  test('shows a wrong answer in the column of its backend', async () => {
    const visitor = await visit('conformance');
    await visitor.field('Wasm').check();
    await visitor.inWorker(() => {
      const { createShaderModule } = GPUDevice.prototype;
      GPUDevice.prototype.createShaderModule = function ({ code }) {
        return createShaderModule.call(this, { code: code.replace(/\bfloor\(/g, 'ceil(') });
      };
    });
    await visitor.fill({ Cases: 'unary/floor/float32/values' });
    expect(await visitor.run('Run the suite')).toBe('1 passed, 1 failed, 0 skipped.');
    expect(await visitor.view.getByRole('cell').allTextContents()).toEqual(['✗ 1 failed', '✓ 1 passed']);
    expect(await visitor.view.getByRole('listitem').textContent()).toMatch(/^WebGPU.*unary\/floor.*but should be/);
  });

  test('exports a stopped run as incomplete, and keeps it after a filter that matches nothing', async () => {
    const visitor = await visit('conformance');
    await visitor.field('WebGPU (software)').uncheck();
    expect(await visitor.run('Run the suite')).toBe('Tick at least one backend.');
    await visitor.field('CPU').check();
    await visitor.press('Run the suite');
    await visitor.view.getByRole('table').waitFor();
    await visitor.press('Stop');
    expect(await visitor.outcomeOf('Run the suite')).toBe('Stopped.');

    await visitor.fill({ Cases: 'weave' });
    expect(await visitor.run('Run the suite')).toContain("No case matches the filter 'weave'");
    expect(await visitor.figure('CPU')).toMatch(/passed.*incomplete$/);
    const { runs, filter } = await visitor.exported();
    expect(filter).toEqual([]);
    expect(runs).toMatchObject([{ backend: 'cpu', isComplete: false, failed: 0 }]);
    expect(runs[0].passed).toBeGreaterThan(0);
  });

  test('does not blame the backend for code that the network did not bring', async () => {
    const visitor = await visit('conformance');
    await visitor.field('WebGPU (software)').uncheck();
    await visitor.field('CPU').check();
    await visitor.fill({ Cases: 'unary/floor/float32/values' });
    await visitor.run('Run the suite');
    // These cases load a library of their own.
    await visitor.fill({ Cases: 'chain/chain/uint8' });
    await visitor.page.route('**', (route) => route.abort());
    expect(await visitor.run('Run the suite')).toMatch(/^Some of this page’s code could not be loaded/);
    expect(await visitor.figure('CPU')).toBe('✓ 1 passed');
  });
});
