import { webgpu } from '@tensorloom/backend-webgpu';
import { registerBackend } from '@tensorloom/core';
import { expect, test } from 'vitest';
import { fixture, recorded } from './checkpoints.js';
import { expectAsPython, open } from './pipeline.suite.js';

registerBackend(webgpu());

test("a pipeline on the device named 'gpu' gives what Python's gives", async () => {
  const [call] = recorded('pipeline-tiny').calls['tiny-bert-token'];
  const run = await open(call.task, fixture('tiny-bert-token'), { device: 'gpu' });
  expect(run.model.device.name).toBe('webgpu');
  await expectAsPython(run, call, 1e-4);
});
