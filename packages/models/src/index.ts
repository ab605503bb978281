export type { ModelKind, ModelOfKind } from './architectures.js';
export type { ChatMessage, ChatOptions } from './chat-template.js';
export { type EmbedOptions, embed } from './embedding/embed.js';
export type { Pooling } from './embedding/pooling.js';
export type { SentenceSettings } from './embedding/settings.js';
export type { EncoderModel, EncoderOptions } from './encoder-model.js';
export { generate } from './generation/generate.js';
export type { GenerateOptions } from './generation/options.js';
export type { AttentionInputs, ForwardOptions, LanguageModel } from './language-model.js';
export { type LoadModelOptions, loadModel } from './load-model.js';
export type { Quantization } from './quantization.js';
export { type AudioSource, type LoadAudioOptions, loadAudio } from './speech/audio.js';
export type { MelSettings } from './speech/log-mel.js';
export type { Segment, TranscribeOptions } from './speech/options.js';
export type { SpecialTokens, Task } from './speech/special-tokens.js';
export type { SpeechModel } from './speech/speech-model.js';
export { logMelSpectrogram, type Transcript, transcribe } from './speech/transcribe.js';
export type { Waveform } from './speech/wav.js';
export {
  type ChatTokenizer,
  type DecodeOptions,
  type EncodeOptions,
  loadTokenizer,
  type Tokenizer,
} from './tokenizer.js';
