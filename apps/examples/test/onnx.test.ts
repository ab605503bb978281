import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { model, node } from '../../../packages/onnx/test/graphs.js';
import { runCli } from './cli.js';

const folder = mkdtempSync(join(tmpdir(), 'onnx-command-'));
afterAll(() => rmSync(folder, { recursive: true }));
const file = join(folder, 'relu.onnx');
const port: ['float32', (string | number)[]] = ['float32', ['batch', 3]];
writeFileSync(file, model({ inputs: { x: port }, nodes: [node('x -> y', 'Relu')], outputs: { y: port } }));

test('onnx lists a graph and times it at the given sizes', async () => {
  const { code, stdout, stderr } = await runCli(['onnx', file, '--backend', 'cpu', '--size', 'batch=4']);
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(stdout).toContain('Inputs\n  x  float32  [batch, 3]\nOutputs\n  y  float32  [batch, 3]\n');
  expect(stdout).toMatch(/from x \[4, 3\]\n {2}to y \[4, 3\]\n.*\n {2}The median of 5 more: [\d.]+ ms/);
});

test('onnx refuses a size that names nothing', async () => {
  const { code, stderr } = await runCli(['onnx', file, '--backend', 'cpu', '--size', 'bach=4']);
  expect(code).toBe(2);
  expect(stderr).toMatch(/^error: --size bach is neither/);
});
