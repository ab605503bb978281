import { ArgumentError } from '@tensorloom/core';
import { describe, type FloatDType } from '@tensorloom/core/toolkit';
import type { Module } from '@tensorloom/nn';
import type { Architecture } from '../model/architecture.js';
import type { Config } from '../model/config.js';
import { bert } from './bert.js';
import { gemma3 } from './gemma3.js';
import { gpt2 } from './gpt2.js';
import { llama } from './llama.js';
import { mistral } from './mistral.js';
import { phi3 } from './phi3.js';
import { qwen2 } from './qwen2.js';
import { qwen3 } from './qwen3.js';
import { qwen3Moe } from './qwen3-moe.js';
import { whisper } from './whisper.js';

/** By the `model_type` of `config.json`. */
const ARCHITECTURES = {
  gpt2,
  llama,
  mistral,
  qwen2,
  qwen3,
  qwen3_moe: qwen3Moe,
  gemma3_text: gemma3,
  phi3,
  bert,
  whisper,
};

type Known = (typeof ARCHITECTURES)[keyof typeof ARCHITECTURES];
type Built<Family, Kind extends string> = Family extends Architecture<Kind, infer Model> ? Model : never;

/** What a model is for. */
export type ModelKind = Known['kind'];

/** What `loadModel` gives for a kind. */
export type ModelOfKind<Kind extends ModelKind> = Built<Known, Kind>;

export const KINDS: readonly ModelKind[] = ['language', 'encoder', 'speech'];

const registered = /* @__PURE__ */ new Map<string, Architecture<ModelKind, Module>>();

/**
 * Has `loadModel` open the folders whose `model_type` is this. It takes the place of any family that had the name, ours too,
 * so that a program goes on working when we add the same one.
 */
export function registerArchitecture<Kind extends ModelKind>(
  modelType: string,
  architecture: Architecture<Kind, ModelOfKind<Kind>>,
): void {
  if (typeof modelType !== 'string' || modelType === '') {
    throw new ArgumentError(`registerArchitecture: modelType must be a name, but is ${describe(modelType)}`);
  }
  if (typeof architecture?.plan !== 'function' || !KINDS.includes(architecture.kind)) {
    throw new ArgumentError(
      `registerArchitecture: an architecture needs a function plan, and a kind that is one of ${KINDS.join(', ')}`,
    );
  }
  registered.set(modelType, architecture);
}

/** Whether the family that a config names is a user's own. */
export function isRegistered(config: Config): boolean {
  return registered.has(String(config.toJSON().model_type));
}

/** The family that a config names, if it can give what is asked for. The models that it builds have `config`. */
export function architectureOf(
  config: Config,
  { kind, dtype }: { kind?: ModelKind; dtype?: FloatDType },
): Architecture<ModelKind, Module> {
  const all = { ...ARCHITECTURES, ...Object.fromEntries(registered) };
  const architecture = config.choice<Architecture<ModelKind, Module>>('model_type', all);
  if (kind !== undefined && kind !== architecture.kind) {
    config.refuse('model_type', `that is of the kind '${architecture.kind}', and '${kind}' is needed`);
  }
  if (!architecture.replacesCustomCode) config.requireOff('auto_map');
  if (dtype === 'float16' && architecture.overflowsFloat16) {
    config.refuse(
      'model_type',
      "its activations overflow float16. Use dtype 'bfloat16', which is as small, or 'float32'",
    );
  }
  return {
    kind: architecture.kind,
    async plan(settings, folder) {
      const blueprint = await architecture.plan(settings, folder);
      // It is not enumerable, so that no walk over the model's fields goes through it.
      const property = { value: settings.toJSON() };
      return { ...blueprint, build: (...how) => Object.defineProperty(blueprint.build(...how), 'config', property) };
    },
  };
}
