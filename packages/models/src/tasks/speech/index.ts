export { type AudioSource, type LoadAudioOptions, loadAudio } from './audio/load-audio.js';
export type { Waveform } from './audio/waveform.js';
export type { MelSettings } from './log-mel.js';
export type { Segment, TranscribeOptions, Word } from './options.js';
export type { SpecialTokens, Task } from './special-tokens.js';
export type { Alignment, SpeechDecoder, SpeechModel } from './speech-model.js';
export { logMelSpectrogram, type Transcript, transcribe } from './transcribe.js';
