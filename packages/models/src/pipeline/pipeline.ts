import { DisposedError, FormatError } from '@tensorloom/core';
import { checkRules, describe, oneOf } from '@tensorloom/core/toolkit';
import { DownloadError, type RepositorySource } from '@tensorloom/io';
import type { ModelKind, ModelOfKind } from '../families/architectures.js';
import { loadModel } from '../loading/load-model.js';
import type { Configured } from '../model/architecture.js';
import type { ChatTokenizer } from '../text/tokenizer.js';
import type { Parts } from './call.js';
import { readFolder } from './folder.js';
import { type PipelineOptions, toLoadOptions } from './load-options.js';
import { ALIASES, type PipelineTasks, TASKS, type TaskEntry, type TaskName } from './tasks.js';

/** The name of something that {@link pipeline} can do. */
export type PipelineTask = keyof PipelineTasks;

/** A function from plain values to plain values. Calls may overlap, and leave no tensor to free. */
export type Pipeline<Task extends PipelineTask> = PipelineTasks[Task]['call'] & {
  readonly task: PipelineTask;
  readonly model: ModelOfKind<PipelineTasks[Task]['kind']> & Configured;
  readonly tokenizer: PipelineTasks[Task]['kind'] extends 'vision' ? null : ChatTokenizer;
  /** Frees the model, as soon as the calls that are under way have ended. Later calls are a `DisposedError`. */
  dispose(): Promise<void>;
  [Symbol.dispose](): void;
};

/** Where the models of programs for Transformers.js are kept. */
const ONNX_EXPORT = /^(Xenova|onnx-community)\//;

type Call = (...args: unknown[]) => Promise<unknown>;

/**
 * Loads a model and any tokenizer for a task, with Transformers.js's names, options and results. A model that does not suit the task
 * is a `FormatError` that names the tasks that it does suit, before its weights are downloaded.
 *
 * @example
 * const classify = await pipeline('text-classification', 'distilbert/distilbert-base-uncased-finetuned-sst-2-english');
 * const [{ label, score }] = await classify('A fine piece of weaving.');
 */
export async function pipeline<Task extends PipelineTask>(
  task: Task,
  hubIdOrFolder?: RepositorySource | null,
  options: PipelineOptions = {},
): Promise<Pipeline<Task>> {
  checkRules('pipeline', { task: task ?? null }, { task: oneOf([...Object.keys(TASKS), ...Object.keys(ALIASES)]) });
  const name = (task in ALIASES ? ALIASES[task as keyof typeof ALIASES] : task) as TaskName;
  const entry = TASKS[name] as TaskEntry<ModelKind, Call>;
  const source = hubIdOrFolder ?? entry.usualModel;
  const label = source instanceof Map ? describe(source) : String(source);
  const loadOptions = await toLoadOptions(label, options);

  const { defaults, tokenizer } = await readFolder(name, source, loadOptions);
  const { create } = await entry.load();
  const model = await loadModel(source, { ...loadOptions, kind: entry.kind }).catch((cause) => {
    if (!(cause instanceof DownloadError && cause.status === 404 && ONNX_EXPORT.test(label))) throw cause;
    throw new FormatError(`${label} is an ONNX export, with no safetensors. Name the model that it was made from`, {
      cause,
    });
  });
  try {
    // The tasks without a tokenizer never ask for it.
    const parts = { task: name, model, tokenizer: tokenizer as ChatTokenizer };
    const call = owning(parts, create(parts, defaults));
    options.progress_callback?.({ status: 'ready', task: name, model: label });
    return call as unknown as Pipeline<Task>;
  } catch (error) {
    model.dispose();
    throw error;
  }
}

/** The call, with the model kept alive for as long as any runs. */
function owning(parts: Parts<ModelOfKind<ModelKind>>, call: Call) {
  const running = new Set<Promise<unknown>>();
  let disposal: Promise<void> | undefined;
  const free = async () => {
    if (running.size > 0) await Promise.allSettled(running);
    parts.model.dispose();
  };
  const dispose = () => (disposal ??= free());
  const run: Call = async (...args) => {
    if (disposal) throw new DisposedError(`${parts.task}: this pipeline has been disposed`);
    const result = call(...args);
    running.add(result);
    return result.finally(() => running.delete(result));
  };
  return Object.assign(run, parts, { dispose, [Symbol.dispose]: dispose });
}
