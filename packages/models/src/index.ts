export type { ModelKind, ModelOfKind } from './architectures.js';
export { generate } from './generation/generate.js';
export type { GenerateOptions } from './generation/options.js';
export type { ForwardOptions, LanguageModel } from './language-model.js';
export { type LoadModelOptions, loadModel } from './load-model.js';
export { loadTokenizer, type Tokenizer } from './tokenizer.js';
