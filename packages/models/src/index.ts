export type { ModelKind, ModelOfKind } from './architectures.js';
export type { ChatMessage, ChatOptions } from './chat-template.js';
export { type EmbedOptions, embed } from './embedding/embed.js';
export type { Pooling } from './embedding/pooling.js';
export type { SentenceSettings } from './embedding/settings.js';
export type { EncoderModel, EncoderOptions } from './encoder-model.js';
export { generate } from './generation/generate.js';
export type { GenerateOptions } from './generation/options.js';
export type { ForwardOptions, LanguageModel } from './language-model.js';
export { type LoadModelOptions, loadModel } from './load-model.js';
export type { Quantization } from './quantization.js';
export {
  type ChatTokenizer,
  type DecodeOptions,
  type EncodeOptions,
  loadTokenizer,
  type Tokenizer,
} from './tokenizer.js';
