// What the page and its worker say to each other. All tensors stay in the worker.
import type { ConformanceProgress, ConformanceReport } from '@tensorloom/conformance';
import type { DeviceInfo } from '@tensorloom/core';
import type { Progress } from '@tensorloom/io';
import type { ChatMessage, PipelineTask } from '@tensorloom/models';
import type { Settings } from '../src/training/trainer.js';

export const BACKENDS = { webgpu: 'WebGPU', wasm: 'Wasm', cpu: 'CPU' } as const;
export type BackendName = keyof typeof BACKENDS;

export interface Backend {
  name: BackendName;
  /** Absent if it cannot start, and then there is a `reason`. */
  info?: DeviceInfo;
  reason?: string;
  isSoftwareGpu: boolean;
}

export type ModelSource = { name: string; gguf?: string } & (
  | { kind: 'hub'; endpoint: string; revision?: string }
  /** `id` tells one drop from the next. */
  | { kind: 'folder'; id: number; files: Map<string, Blob> }
);

export interface ModelChoice {
  source: ModelSource;
  backend: BackendName;
  weights: 'float32' | 'float16' | 'bfloat16' | 'int8' | 'int4';
  /** Without one, it is a language model for Chat. */
  task?: PipelineTask;
}

export interface LoadedModel {
  name: string;
  backend: BackendName;
  bytes: number;
  /** It came from the hub, and the browser would not keep its weights. */
  isUncached: boolean;
}

/** The models that the worker holds. */
export interface Models {
  loaded?: LoadedModel & { contextLength: number; hasChatTemplate: boolean };
  pipeline?: LoadedModel & { task: PipelineTask };
  trained?: { backend: BackendName };
}

export type ModelName = 'untrained' | 'trained' | 'loaded';

/** What the cache holds of one model on the hub. */
export interface Download {
  id: string;
  bytes: number;
  /** What can be loaded from it: its id, or its id and a GGUF file. */
  names: string[];
}

export interface AttentionRequest {
  model: ModelName;
  /** For the untrained model. The others stay where they are. */
  backend: BackendName;
  text: string;
  /** From 0. The last is taken if there are fewer. */
  layer: number;
  causal: boolean;
  window?: number;
}

export interface AttentionMaps {
  tokens: string[];
  /** `[heads, tokens, tokens]`. */
  weights: Float32Array;
  heads: number;
  layer: number;
  layers: number;
  /** Such as what of the text was left out. */
  notes: string[];
}

/** For the loaded model. One without a chat template continues the message, and sees nothing else. */
export interface ChatRequest {
  /** Left out if it is empty. */
  system: string;
  /** Each earlier message, with its reply. */
  history: [ChatMessage, ChatMessage][];
  message: string;
  maxTokens: number;
  temperature: number;
}

export interface Speed {
  tokens: number;
  secondsToFirst: number;
  /** Of the tokens after the first, which pays for the prompt and for compiling. */
  tokensPerSecond?: number;
}

export type ChatEvent =
  /** The message fits the context, once so many of the oldest exchanges are left out. */
  | { type: 'start'; isContinuation: boolean; leftOut: number }
  | { type: 'text'; text: string }
  | { type: 'speed'; speed: Speed };

export type TrainingEvent = { step: number; loss: number; seconds: number } | { step: number; sample: string };

export interface Measurement {
  work: string;
  size: string;
  milliseconds: number;
  rate: number;
  unit: 'GFLOP/s' | 'GB/s';
}

interface Job<Request, Event, Result> {
  request: Request;
  event: Event;
  result: Result;
}

export interface Jobs {
  backends: Job<undefined, never, Backend[]>;
  attention: Job<AttentionRequest, never, AttentionMaps>;
  load: Job<ModelChoice, Progress, void>;
  /** Removes the model with this id, if there is one, and lists what is left. */
  downloads: Job<{ remove?: string }, never, Download[]>;
  chat: Job<ChatRequest, ChatEvent, 'stop token' | 'limit' | 'context'>;
  /** Calls the loaded pipeline. */
  task: Job<{ inputs: unknown[]; options?: object }, { done: number; total: number }, unknown>;
  train: Job<{ backend: BackendName; settings: Settings; text?: string }, TrainingEvent, void>;
  /** Takes the steps that the trained model has left. */
  resume: Job<undefined, TrainingEvent, void>;
  sample: Job<undefined, TrainingEvent, void>;
  conformance: Job<{ backend: BackendName; filter: string[]; seed: number }, ConformanceProgress, ConformanceReport>;
  benchmark: Job<{ backend: BackendName }, Measurement, void>;
}

export type ToWorker = { id: number; job: keyof Jobs; request: unknown } | { id: number; stop: true };

/** What the worker tells unasked. */
export type News = { type: 'models'; models: Models } | { type: 'lost'; backend: BackendName; message: string };

export type FromWorker =
  | { type: 'event'; id: number; event: unknown }
  | { type: 'result'; id: number; result: unknown }
  | { type: 'failure'; id: number; message: string }
  | { type: 'stopping'; id: number }
  | { type: 'stopped'; id: number }
  | News;
