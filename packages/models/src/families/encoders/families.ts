/** By the `model_type` of `config.json`. */
export const ENCODERS = {
  bert: async () => (await import('./bert.js')).bert,
};
