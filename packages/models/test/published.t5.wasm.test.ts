import { wasm } from '@tensorloom/backend-wasm';
import { init, registerBackend, scope, tensor } from '@tensorloom/core';
import { generate, loadModel, loadTokenizer } from '@tensorloom/models';
import { expect, onTestFinished, test } from 'vitest';
import { THOROUGH } from '../../../test/thorough.js';
import { collect, expectWithin, recorded } from './checkpoints.js';
import { fromHub, TIMEOUT } from './published.suite.js';

registerBackend(wasm());
await init();
const ints = (values) => tensor(values, { dtype: 'int32' });

for (const { id, text, ids, greedy, answer, longIds, columns, logits } of recorded('t5').published) {
  const tier = id === 'google/flan-t5-small' ? {} : THOROUGH;
  test(`${id} gives PyTorch's text and logits`, { ...tier, timeout: TIMEOUT }, async (context) => {
    const tokenizer = await fromHub(loadTokenizer(id), context);
    const model = await fromHub(loadModel(id, { kind: 'seq2seq' }), context);
    onTestFinished(() => model.dispose());
    expect(tokenizer.encode(text)).toEqual(ids);
    const written = await collect(generate(model, ids));
    expect(written).toEqual(greedy);
    expect(tokenizer.decode(written)).toBe(answer);

    const actual = scope(() =>
      model.forward(ints([longIds]), ints([[model.startToken, ...greedy]])).take(ints(columns), -1),
    );
    const error = await expectWithin(actual, logits, 1e-3);
    await context.annotate(`largest error in the logits: ${error.toExponential(1)}`);
  });
}
