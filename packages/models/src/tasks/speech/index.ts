export { type AudioSource, type LoadAudioOptions, loadAudio } from './audio.js';
export type { MelSettings } from './log-mel.js';
export type { Segment, TranscribeOptions, Word } from './options.js';
export type { SpecialTokens, Task } from './special-tokens.js';
export type { SpeechModel } from './speech-model.js';
export { logMelSpectrogram, type Transcript, transcribe } from './transcribe.js';
export type { Waveform } from './wav.js';
