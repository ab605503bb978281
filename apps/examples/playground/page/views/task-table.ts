// Each task of `pipeline` that the page offers. A new one needs only an entry here.
import type { Answer, Entity, Label, PipelineTask, RecognizedSpeech, ZeroShotResult } from '@tensorloom/models';
import type { Child } from '../ui/dom.js';
import { fileInput, lineInput, listInput, passageInput, type TaskInput } from './task-inputs.js';
import { markedText, percent, pictures, plainText, scoreBars, similarities } from './task-results.js';

export interface TaskEntry {
  task: PipelineTask;
  title: string;
  /** The first is the default. */
  models: string[];
  /** The arguments of the pipeline's call, in their order. */
  inputs: TaskInput[];
  options?: object;
  /** Draws what the call gave for those arguments. */
  show(result: never, inputs: never): Child;
}

const JACQUARD =
  'Joseph Marie Jacquard built his loom in Lyon in 1804. Its punched cards later gave Charles Babbage a way to ' +
  'program the Analytical Engine, which Ada Lovelace described in London.';

export const TASKS: TaskEntry[] = [
  {
    task: 'text-classification',
    title: 'Classify a text',
    models: ['distilbert/distilbert-base-uncased-finetuned-sst-2-english'],
    inputs: [passageInput('Text', 'The cloth is soft and beautifully made.')],
    options: { top_k: 5 },
    show: (labels: Label[]) => scoreBars(labels),
  },
  {
    task: 'zero-shot-classification',
    title: 'Classify by labels of your own',
    models: ['cross-encoder/nli-MiniLM2-L6-H768'],
    inputs: [
      passageInput('Text', 'The striker scored twice in the second half.'),
      listInput('Labels, one on each line', ['sport', 'cooking', 'politics']),
    ],
    show: ({ labels, scores }: ZeroShotResult) => scoreBars(labels.map((label, i) => ({ label, score: scores[i] }))),
  },
  {
    task: 'token-classification',
    title: 'Find names and places',
    models: ['dslim/bert-base-NER'],
    inputs: [passageInput('Text', JACQUARD)],
    options: { aggregation_strategy: 'first' },
    show: (entities: Entity[], [text]: [string]) =>
      markedText(
        text,
        entities.map(({ start, end, entity_group }) => ({ start, end, label: entity_group })),
      ),
  },
  {
    task: 'question-answering',
    title: 'Answer from a text',
    models: ['distilbert/distilbert-base-cased-distilled-squad'],
    inputs: [lineInput('Question', 'Where was the loom built?'), passageInput('Text', JACQUARD)],
    show: ({ start, end, score }: Answer, [, text]: [string, string]) =>
      markedText(text, [{ start, end, label: percent(score) }]),
  },
  {
    task: 'feature-extraction',
    title: 'Compare sentences',
    models: ['sentence-transformers/all-MiniLM-L6-v2', 'sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2'],
    inputs: [
      listInput('Sentences, one on each line', [
        'A cat sits outside.',
        'The kitten is in the garden.',
        'A dog sleeps by the door.',
        'Interest rates rose again.',
      ]),
    ],
    options: { pooling: 'mean', normalize: true },
    show: (vectors: number[][], [sentences]: [string[]]) => similarities(vectors, sentences),
  },
  {
    task: 'text-generation',
    title: 'Continue a text',
    models: ['HuggingFaceTB/SmolLM2-135M-Instruct', 'openai-community/gpt2'],
    inputs: [passageInput('Text', 'A loom is a machine that')],
    options: { max_new_tokens: 40 },
    show: ([{ generated_text }]: { generated_text: string }[]) => plainText(generated_text),
  },
  {
    task: 'text2text-generation',
    title: 'Translate or summarise',
    models: ['google/flan-t5-small', 'google-t5/t5-small'],
    inputs: [passageInput('Instruction and text', 'Translate to German: The house is wonderful.')],
    show: ([{ generated_text }]: { generated_text: string }[]) => plainText(generated_text),
  },
  {
    task: 'automatic-speech-recognition',
    title: 'Transcribe speech',
    models: ['openai/whisper-tiny', 'openai/whisper-base'],
    inputs: [fileInput('Recording', 'audio')],
    show: ({ text }: RecognizedSpeech) => plainText(text.trim()),
  },
  {
    task: 'image-classification',
    title: 'Classify a picture',
    models: ['google/vit-base-patch16-224', 'microsoft/resnet-50'],
    inputs: [fileInput('Picture', 'image')],
    show: (labels: Label[], [file]: [File]) => [pictures([file]), scoreBars(labels)],
  },
  {
    task: 'image-feature-extraction',
    title: 'Compare pictures',
    models: ['facebook/dinov2-small'],
    inputs: [fileInput('Two or more pictures', 'image', { multiple: true })],
    options: { pool: true },
    show: (features: (number | number[][])[][], [files]: [File[]]) => [
      pictures(files),
      // A ResNet's features keep an axis of rows and one of columns.
      similarities(
        features.map((vector) => vector.flat(2)),
        files.map(({ name }) => name),
      ),
    ],
  },
];
