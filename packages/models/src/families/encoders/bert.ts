import { tanh } from '@tensorloom/core';
import { encoderFamily } from '../../blocks/encoders/family.js';
import { PostNormEncoder, readPostNorm } from '../../blocks/encoders/post-norm.js';

export const bert = /* @__PURE__ */ encoderFamily({
  name: 'BERT',
  prefix: 'bert',
  headLayers: ['pooler', 'cls'],
  compiles: true,
  read(config) {
    const settings = readPostNorm(config);
    return {
      ...settings,
      tasks: { sequence: { dense: { name: 'bert.pooler.dense', activation: tanh } } },
      build: (setup) => new PostNormEncoder(settings, setup),
    };
  },
});
