import { webgpu } from '@tensorloom/backend-webgpu';
import {
  compile,
  getDevice,
  manualSeed,
  randn,
  registerBackend,
  scope,
  tensor,
  variable,
  zeros,
} from '@tensorloom/core';
import {
  KVCache,
  LayerNorm,
  Linear,
  Module,
  MultiHeadAttention,
  RMSNorm,
  rope,
  scaledDotProductAttention,
} from '@tensorloom/nn';
import { describe, expect, test } from 'vitest';

const [WIDTH, HEADS, HEAD, INNER] = [64, 4, 16, 96];

function attend([q, k, v], cache) {
  const turn = { offset: cache.length };
  const split = (y) => y.reshape([1, 1, HEADS, HEAD]).transpose(1, 2);
  const turned = rope(split(q), turn);
  const { keys, values, keyLengths } = cache.append(rope(split(k), turn), split(v));
  return scaledDotProductAttention(turned, keys, values, { causal: true, keyLengths }).reshape([1, 1, WIDTH]);
}

class Separate extends Module {
  constructor(options) {
    super();
    this.norms = [new RMSNorm(WIDTH, options), new RMSNorm(WIDTH, options)];
    this.attention = [1, 2, 3, 4].map(() => new Linear(WIDTH, WIDTH, { bias: false, ...options }));
    this.gated = [new Linear(WIDTH, INNER, options), new Linear(WIDTH, INNER, options)];
    this.down = new Linear(INNER, WIDTH, options);
  }

  forward(x, cache) {
    const normed = this.norms[0].forward(x);
    const inputs = this.attention.slice(0, 3).map((layer) => layer.forward(normed));
    const h = x.add(this.attention[3].forward(attend(inputs, cache)));
    const [gate, up] = this.gated.map((layer) => layer.forward(this.norms[1].forward(h)));
    return h.add(this.down.forward(gate.silu().mul(up)));
  }
}

class Packed extends Separate {
  constructor(options) {
    super(options);
    for (const layer of [...this.attention, ...this.gated, this.down]) layer.quantize();
  }
}

class Joined extends Module {
  constructor(options) {
    super();
    this.norms = [new RMSNorm(WIDTH, options), new RMSNorm(WIDTH, options)];
    [this.qkv, this.out] = [new Linear(WIDTH, 3 * WIDTH, options), new Linear(WIDTH, WIDTH, options)];
    [this.gated, this.down] = [new Linear(WIDTH, 2 * INNER, options), new Linear(INNER, WIDTH, options)];
  }

  forward(x, cache) {
    const h = x.add(this.out.forward(attend(this.qkv.forward(this.norms[0].forward(x)).split(WIDTH, -1), cache)));
    const [gate, up] = this.gated.forward(this.norms[1].forward(h)).split(INNER, -1);
    return h.add(this.down.forward(gate.silu().mul(up)));
  }
}

class Classic extends Module {
  constructor(options) {
    super();
    this.norms = [new LayerNorm(WIDTH, options), new LayerNorm(WIDTH, options)];
    this.attention = new MultiHeadAttention(WIDTH, HEADS, options);
    [this.up, this.down] = [new Linear(WIDTH, INNER, options), new Linear(INNER, WIDTH, options)];
  }

  forward(x, cache) {
    const h = x.add(this.attention.forward(this.norms[0].forward(x), { cache, causal: true }));
    return h.add(this.down.forward(this.up.forward(this.norms[1].forward(h)).gelu()));
  }
}

/** Decodes a few positions both ways, and gives the dispatches of a compiled one. */
async function decode(Block, device) {
  manualSeed(1);
  const block = new Block({ device }).eval();
  const caches = [0, 1].map(() => new KVCache({ numKvHeads: HEADS, headDim: HEAD, maxLength: 4, device }));
  const step = compile((x) => block.forward(x, caches[0]));
  let dispatches = 0;
  for (let position = 0; position < 3; position++) {
    const x = randn([1, 1, WIDTH], { device });
    const before = device.stats().dispatches;
    const fused = step(x);
    dispatches = device.stats().dispatches - before;
    const error = scope(() => block.forward(x, caches[1]).sub(fused).abs().max());
    expect(await error.item()).toBeLessThan(1e-5);
  }
  expect(device.stats().copiesOnWrite).toBe(0);
  return dispatches;
}

describe("a compiled block of nn's layers", async () => {
  registerBackend(webgpu());
  registerBackend(webgpu({ name: 'baseline', features: [], limits: 'default' }));
  const [device, baseline] = [await getDevice('webgpu'), await getDevice('baseline')];

  test.each([Separate, Packed, Joined, Classic])('decodes in nine dispatches at most: %o', async (Block) => {
    const dispatches = await decode(Block, device);
    expect(dispatches).toBeLessThanOrEqual(9);
  });

  test('gives the same answers at default limits, in more dispatches', async () => {
    expect(await decode(Packed, baseline)).toBeGreaterThan(await decode(Packed, device));
  });

  test.each([
    ['nothing', true],
    ['the place', false],
    ['the old contents', false],
  ])('a write joins an earlier product, past a step that has to do with %s: %s', async (needed, joins) => {
    const [first, second] = [0, 1].map(() => new Linear(WIDTH, HEAD, { device }));
    const [x, place] = [randn([1, WIDTH], { device }), tensor(1, { dtype: 'int32', device })];
    const stepOn = (table) => (x) => {
      const [y, row] = [first.forward(x), second.forward(x)];
      const normed = y.softmax();
      const seen = needed === 'the old contents' ? table.add(normed).softmax() : normed;
      table.write(row, { start: needed === 'the place' ? normed.argMax() : place, outOfRange: 'ignore' });
      return seen;
    };
    const tables = [0, 1].map(() => variable(zeros([HEAD, HEAD], { device })));
    const fused = compile(stepOn(tables[0]));
    expect(fused.explain(x).includes('bundle')).toBe(joins);
    for (const [one, other] of [[fused(x), stepOn(tables[1])(x)], tables]) {
      expect(await one.sub(other).abs().max().item()).toBeLessThan(1e-5);
    }
  });
});
