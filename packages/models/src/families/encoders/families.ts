/** By the `model_type` of `config.json`. */
export const ENCODERS = {
  bert: async () => (await import('./bert.js')).bert,
  distilbert: async () => (await import('./distilbert.js')).distilbert,
  roberta: async () => (await import('./roberta.js')).roberta,
  'xlm-roberta': async () => (await import('./roberta.js')).xlmRoberta,
  mpnet: async () => (await import('./mpnet.js')).mpnet,
  modernbert: async () => (await import('./modernbert.js')).modernbert,
};
