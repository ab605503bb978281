export type { BatchOptions } from './batches.js';
export type { CallOptions } from './call.js';
export type { FeatureExtractionOptions, FeatureExtractor } from './feature-extraction.js';
export type { Features, Vectors } from './features.js';
export type { PipelineOptions, ProgressInfo } from './load-options.js';
export { type Pipeline, type PipelineTask, pipeline } from './pipeline.js';
export type { Answer, QuestionAnswerer, QuestionAnsweringOptions } from './question-answering.js';
export type { AudioInput, RecognizedSpeech, SpeechRecognitionOptions, SpeechRecognizer } from './speech-recognition.js';
export { type Streamer, TextStreamer, type TextStreamerOptions } from './streamer.js';
export type { Label, TextClassificationOptions, TextClassifier, TextOrPair } from './text-classification.js';
export type { Generated, TextGenerationOptions, TextGenerator } from './text-generation.js';
export type { TextRewriter } from './text2text-generation.js';
export type {
  AggregationStrategy,
  Entity,
  LabelledToken,
  TokenClassificationOptions,
  TokenClassifier,
} from './token-classification.js';
export type { WritingOptions } from './writing.js';
export type { ZeroShotClassifier, ZeroShotOptions, ZeroShotResult } from './zero-shot-classification.js';
