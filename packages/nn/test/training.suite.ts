import { compile, scope, tensor, variable } from '@tensorloom/core';
import { Adam } from '@tensorloom/nn';
import { expect, test } from 'vitest';
import { eager, fixture, startTraining } from './transformer.js';

/** What must hold on every backend. */
export function describeTraining(device, { eagerSteps, adamWOptions = {} }) {
  test.each([
    ['eager', eagerSteps, eager],
    ['compiled', 200, compile],
  ])(
    `%s AdamW on ${device.name} follows PyTorch, and holds at step %i what it held at 3`,
    adamWOptions,
    async (mode, steps, transform) => {
      const before = device.stats();
      const training = startTraining(transform, { device });
      const liveBytes = [];
      for (let index = 0; index < steps; index++) {
        const { loss, norm } = await training.run(index);
        liveBytes.push(device.stats().liveBytes);
        const expected = fixture.transformer.steps[index];
        if (!expected) continue;
        expect(Math.abs(loss - expected.loss), `the loss of step ${index}`).toBeLessThan(1e-3);
        expect(Math.abs(norm / expected.norm - 1), `the norm of step ${index}`).toBeLessThan(1e-3);
      }
      expect(liveBytes.at(-1)).toBe(liveBytes[2]);
      expect(training.calls).toBe(mode === 'compiled' ? 1 : steps);
      training.dispose();
      const { liveTensors, copiesOnWrite } = before;
      expect(device.stats()).toMatchObject({ liveTensors, liveBytes: before.liveBytes, copiesOnWrite });
    },
  );

  test.each(['float16', 'bfloat16'])(
    `a %s parameter adds up steps too small for it, on ${device.name}`,
    async (dtype) => {
      const placement = { dtype, device };
      const weight = scope(() => variable(tensor([1, -64], placement)));
      const gradient = tensor([2 ** -14, -1], placement);
      const lr = dtype === 'float16' ? 2 ** -13 : 2 ** -10;
      const optimizer = new Adam(new Map([['weight', weight]]), { lr, eps: 0 });
      for (let step = 0; step < 256; step++) optimizer.step(new Map([['weight', gradient]]));
      expect(await weight.array()).toEqual([1 - 256 * lr, -64 + 256 * lr]);
      expect(optimizer.stateDict().get('weight.exp_avg_sq').dtype).toBe('float32');
      for (const owner of [optimizer, weight, gradient]) owner.dispose();
    },
  );
}
