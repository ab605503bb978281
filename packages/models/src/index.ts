export { type ModelKind, type ModelOfKind, registerArchitecture } from './families/architectures.js';
export { generate } from './generation/generate.js';
export type { GenerateOptions, TokenLogprobs } from './generation/options.js';
export type { SourceOptions } from './gguf/source.js';
export { type LoadModelOptions, loadModel } from './loading/load-model.js';
export type { Quantization } from './loading/quantization.js';
export type { Configured } from './model/architecture.js';
export type { GenerationConfig } from './model/generation-config.js';
export type {
  AttentionInputs,
  CacheOptions,
  DecoderModel,
  ForwardOptions,
  LanguageModel,
} from './model/language-model.js';
export { type EmbedOptions, embed } from './tasks/embedding/embed.js';
export type { EncoderModel, EncoderOptions } from './tasks/embedding/encoder-model.js';
export type { Pooling } from './tasks/embedding/pooling.js';
export type { SentenceSettings } from './tasks/embedding/settings.js';
export { type AudioSource, type LoadAudioOptions, loadAudio } from './tasks/speech/audio.js';
export type { MelSettings } from './tasks/speech/log-mel.js';
export type { Segment, TranscribeOptions } from './tasks/speech/options.js';
export type { SpecialTokens, Task } from './tasks/speech/special-tokens.js';
export type { SpeechModel } from './tasks/speech/speech-model.js';
export { logMelSpectrogram, type Transcript, transcribe } from './tasks/speech/transcribe.js';
export type { Waveform } from './tasks/speech/wav.js';
export type { ChatMessage, ChatOptions } from './text/chat-template.js';
export {
  type ChatTokenizer,
  type DecodeOptions,
  type EncodeOptions,
  loadTokenizer,
  type Tokenizer,
} from './text/tokenizer.js';
