import { expect, test } from 'vitest';
import { fixture, recorded } from '../../../packages/models/test/checkpoints.js';
import { imagePath } from '../../../packages/models/test/images.js';
import { runCli } from './cli.js';

const { image, labels } = recorded('vision').models['tiny-resnet'];
const run = (...args) => runCli(['classify', '--backend=cpu', '--model', fixture('tiny-resnet'), ...args]);

test("stdout holds transformers' labels and nothing else", async () => {
  const { code, stdout, stderr } = await run(imagePath(image), '--top', '2');
  const lines = labels.slice(0, 2).map(({ label, score }) => `${score.toFixed(4)}  ${label}\n`);
  expect({ code, stdout }).toEqual({ code: 0, stdout: lines.join('') });
  expect(stderr).toMatch(/^21 × 37 pixels in [\d.]+ s, on cpu/m);
});

test('--json gives the same as a list', async () => {
  const { stdout } = await run(imagePath(image), '--json');
  expect(JSON.parse(stdout)).toEqual(labels.map(({ label, score }) => ({ label, score: expect.closeTo(score, 4) })));
});

test('a file that is no image is told in one line', async () => {
  const { code, stdout, stderr } = await run(fixture('weaver.wav'));
  expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
  expect(stderr).toMatch(/^error: .*weaver\.wav is not a PNG or JPEG file\n$/);
});
