export { type ModelKind, type ModelOfKind, registerArchitecture } from './families/architectures.js';
export { generate } from './generation/generate.js';
export type { GenerateOptions, TokenLogprobs } from './generation/options.js';
export type { SourceOptions } from './gguf/source.js';
export { type LoadModelOptions, loadModel } from './loading/load-model.js';
export type { Quantization } from './loading/quantization.js';
export type { Configured } from './model/architecture.js';
export type { ClassifierModel, Head } from './model/classifier-model.js';
export type { EncoderModel, EncoderOptions } from './model/encoder-model.js';
export type { GenerationConfig } from './model/generation-config.js';
export type {
  AttentionInputs,
  CacheOptions,
  DecoderModel,
  ForwardOptions,
  LanguageModel,
} from './model/language-model.js';
export type { Seq2SeqModel, Seq2SeqOptions } from './model/seq2seq-model.js';
export * from './pipeline/index.js';
export * from './tasks/embedding/index.js';
export * from './tasks/speech/index.js';
export * from './text/index.js';
