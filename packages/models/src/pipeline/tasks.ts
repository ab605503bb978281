import type { ModelKind, ModelOfKind } from '../families/architectures.js';
import type { Config } from '../model/config.js';
import type { Parts } from './call.js';
import type { FeatureExtractor } from './feature-extraction.js';
import type { ImageClassifier } from './image-classification.js';
import type { ImageFeatureExtractor } from './image-feature-extraction.js';
import type { QuestionAnswerer } from './question-answering.js';
import type { SpeechRecognizer } from './speech-recognition.js';
import type { Needs } from './suitability.js';
import type { TextClassifier } from './text-classification.js';
import type { TextGenerator } from './text-generation.js';
import type { TextRewriter } from './text2text-generation.js';
import type { TokenClassifier } from './token-classification.js';
import type { ZeroShotClassifier } from './zero-shot-classification.js';

/** What each task's pipeline is called with and gives, and the kind of model that it runs. */
export interface PipelineTasks {
  'text-generation': { call: TextGenerator; kind: 'language' };
  'text2text-generation': { call: TextRewriter; kind: 'seq2seq' };
  'text-classification': { call: TextClassifier; kind: 'classifier' };
  'zero-shot-classification': { call: ZeroShotClassifier; kind: 'classifier' };
  'token-classification': { call: TokenClassifier; kind: 'classifier' };
  'question-answering': { call: QuestionAnswerer; kind: 'classifier' };
  'feature-extraction': { call: FeatureExtractor; kind: 'encoder' };
  'automatic-speech-recognition': { call: SpeechRecognizer; kind: 'speech' };
  'image-classification': { call: ImageClassifier; kind: 'vision' };
  'image-feature-extraction': { call: ImageFeatureExtractor; kind: 'vision' };
  'sentiment-analysis': PipelineTasks['text-classification'];
  ner: PipelineTasks['token-classification'];
  embeddings: PipelineTasks['feature-extraction'];
  asr: PipelineTasks['automatic-speech-recognition'];
}

export const ALIASES = {
  'sentiment-analysis': 'text-classification',
  ner: 'token-classification',
  embeddings: 'feature-extraction',
  asr: 'automatic-speech-recognition',
} as const;

export interface TaskEntry<Kind extends ModelKind, Call> extends Needs {
  readonly kind: Kind;
  /** For a caller who names none. */
  readonly usualModel: string;
  /** Fetches the task's code. `defaults` is the folder's `generation_config.json`, for a task that writes text. */
  load(): Promise<{ create(parts: Parts<ModelOfKind<Kind>>, defaults: Config): Call }>;
}

export type TaskName = Exclude<keyof PipelineTasks, keyof typeof ALIASES>;

export const TASKS: { [Name in TaskName]: TaskEntry<PipelineTasks[Name]['kind'], PipelineTasks[Name]['call']> } = {
  'text-generation': {
    kind: 'language',
    usualModel: 'HuggingFaceTB/SmolLM2-135M-Instruct',
    load: () => import('./text-generation.js'),
  },
  'text2text-generation': {
    kind: 'seq2seq',
    usualModel: 'google/flan-t5-small',
    load: () => import('./text2text-generation.js'),
  },
  'text-classification': {
    kind: 'classifier',
    head: 'sequence',
    usualModel: 'distilbert/distilbert-base-uncased-finetuned-sst-2-english',
    load: () => import('./text-classification.js'),
  },
  'zero-shot-classification': {
    kind: 'classifier',
    head: 'sequence',
    needsEntailment: true,
    usualModel: 'cross-encoder/nli-MiniLM2-L6-H768',
    load: () => import('./zero-shot-classification.js'),
  },
  'token-classification': {
    kind: 'classifier',
    head: 'token',
    usualModel: 'dslim/bert-base-NER',
    load: () => import('./token-classification.js'),
  },
  'question-answering': {
    kind: 'classifier',
    head: 'span',
    usualModel: 'distilbert/distilbert-base-cased-distilled-squad',
    load: () => import('./question-answering.js'),
  },
  'feature-extraction': {
    kind: 'encoder',
    usualModel: 'sentence-transformers/all-MiniLM-L6-v2',
    load: () => import('./feature-extraction.js'),
  },
  'automatic-speech-recognition': {
    kind: 'speech',
    usualModel: 'openai/whisper-tiny',
    load: () => import('./speech-recognition.js'),
  },
  'image-classification': {
    kind: 'vision',
    head: 'image',
    usualModel: 'google/vit-base-patch16-224',
    load: () => import('./image-classification.js'),
  },
  'image-feature-extraction': {
    kind: 'vision',
    usualModel: 'facebook/dinov2-small',
    load: () => import('./image-feature-extraction.js'),
  },
};
