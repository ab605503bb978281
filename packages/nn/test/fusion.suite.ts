import { compile, randn, variable } from '@tensorloom/core';
import { Adam, AdamW, layerNorm, rmsNorm } from '@tensorloom/nn';
import { expect, test } from 'vitest';

/** What the fast backends must fuse. The device is the default one. */
export function describeFusion(device) {
  function dispatchesOf(fn) {
    const before = device.stats().dispatches;
    fn();
    return device.stats().dispatches - before;
  }

  test.each([rmsNorm, layerNorm])('a residual sum and %o are one dispatch, with both results', async (norm) => {
    const block = (x, y, weight) => {
      const sum = x.add(y);
      return [sum, norm(sum, weight)];
    };
    const inputs = [randn([5, 96]), randn([5, 96]), randn([96])];
    let results = [];
    expect(
      dispatchesOf(() => {
        results = compile(block)(...inputs);
      }),
    ).toBe(1);
    for (const [index, expected] of block(...inputs).entries()) {
      expect(await results[index].sub(expected).abs().max().item()).toBeLessThan(1e-5);
    }
  });

  test.each([Adam, AdamW])('%o updates a parameter in one kernel', (Optimizer) => {
    const dispatchesFor = (count) => {
      const entries = (make) => new Map(Array.from({ length: count }, (_, i) => [`p${i}`, make(randn([300, 300]))]));
      const [optimizer, gradients] = [new Optimizer(entries(variable)), entries((x) => x)];
      optimizer.step(gradients);
      return dispatchesOf(() => optimizer.step(gradients));
    };
    // An update binds eleven buffers, and where fewer are allowed it is cut into up to four kernels.
    const hasRoom = device.info.limits.maxKernelInputs >= 9;
    expect(dispatchesFor(4) - dispatchesFor(3)).toBeLessThanOrEqual(hasRoom ? 1 : 4);
  });
}
