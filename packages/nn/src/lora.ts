import { ArgumentError, type Variable } from '@tensorloom/core';
import { checkChance } from '@tensorloom/core/fused';
import { checkRules, describe, RULES } from '@tensorloom/core/toolkit';
import { type Lora, Projection } from './layers/projection.js';
import { Module } from './module.js';

/** Options of {@link applyLora}. */
export interface LoraOptions {
  /** Default: 8. */
  rank?: number;
  /** The product of the factors is multiplied by alpha / rank. Default: 8, as in PEFT. */
  alpha?: number;
  /** The chance that an input of the factors is dropped in training mode. Default: 0. */
  dropout?: number;
  /** The last parts of layers' names, such as `'q_proj'` or `'attn.c_proj'`. Default: every linear layer but an `lm_head`. */
  targets?: readonly string[];
}

const isNames = (value: unknown) =>
  Array.isArray(value) && value.length > 0 && value.every((name) => typeof name === 'string' && name !== '');

/**
 * Gives linear layers, packed ones too, two thin float32 factors whose product is added to their weight, and freezes all other
 * parameters. The module's results stay as they are until the factors are trained. A target that names no layer is an error.
 *
 * @example
 * applyLora(model, { rank: 16, alpha: 32, targets: ['q_proj', 'v_proj'] });
 * const optimizer = new AdamW(model.trainableParameters());
 */
export function applyLora<Some extends Module>(module: Some, options: LoraOptions = {}): Some {
  const op = 'applyLora';
  requireModule(op, module);
  checkRules(op, options, {
    rank: RULES.count,
    alpha: ['a finite number above 0', (value) => Number.isFinite(value) && Number(value) > 0],
    dropout: ['a number', Number.isFinite],
    targets: ['a list of one or more names', isNames],
  });
  const { rank = 8, alpha = 8, dropout = 0, targets } = options;
  const settings = { rank, alpha, dropout: checkChance(op, 'dropout', dropout) };

  const made = new Map<Projection, Lora>();
  try {
    for (const layer of layersNamedBy(module, targets)) made.set(layer, layer.makeLora(settings));
  } catch (error) {
    for (const { a, b } of made.values()) for (const factor of [a, b]) factor.dispose();
    throw error;
  }
  // The factors of an earlier call, on other layers, go on learning.
  module.freeze((name) => !/(^|\.)lora_[AB]\.weight$/.test(name));
  for (const [layer, lora] of made) layer.setLora(lora);
  return module;
}

/**
 * Adds each layer's LoRA to its weight and frees the factors, so that the module runs as fast as its base. A packed weight
 * becomes one in floats, since packing it again would round most of the change away. What was frozen stays so.
 */
export function mergeLora<Some extends Module>(module: Some): Some {
  requireModule('mergeLora', module);
  const all = [...projectionsOf(module).values()];
  const layers = new Set(all.filter(({ appliedLora }) => appliedLora));
  if (layers.size === 0) throw new ArgumentError('mergeLora: no layer of the module has LoRA');
  // Counted by name, since a weight that another layer shares must outlive this one's use of it.
  const uses = new Map<Variable, number>();
  for (const state of module.stateDict().values()) uses.set(state, (uses.get(state) ?? 0) + 1);
  for (const layer of layers) {
    const names = all.filter((each) => each === layer).length;
    const before = [...layer.stateDict().values()];
    layer.absorbLora();
    const after = new Set(layer.stateDict().values());
    for (const state of before.filter((each) => !after.has(each))) {
      uses.set(state, (uses.get(state) ?? 0) - names);
      if (uses.get(state) === 0) state.dispose();
    }
  }
  return module;
}

/** The layers inside a module that can take LoRA, by name. A shared one is there under each of its names. */
export function projectionsOf(module: Module): Map<string, Projection> {
  requireModule('projectionsOf', module);
  return new Map(module.walk().flatMap(({ name, item }) => (item instanceof Projection ? [[name, item]] : [])));
}

function layersNamedBy(module: Module, targets: readonly string[] | undefined): Set<Projection> {
  const projections = [...projectionsOf(module)];
  const fits = (name: string, target: string) => `.${name}`.endsWith(`.${target}`);
  const choices = [...new Set(projections.map(([name]) => name.split('.').at(-1)))].join(', ');
  for (const target of targets ?? []) {
    if (projections.some(([name]) => fits(name, target))) continue;
    const tie = target === 'lm_head' ? ' A head that is tied to the embedding is none.' : '';
    throw new ArgumentError(
      `applyLora: the target ${describe(target)} names no linear layer.${tie} There are: ${choices || 'none'}`,
    );
  }
  const chosen = projections.filter(([name]) => targets?.some((each) => fits(name, each)) ?? !fits(name, 'lm_head'));
  if (chosen.length === 0) throw new ArgumentError('applyLora: the module has no linear layer to adapt');
  const [adapted] = chosen.find(([, layer]) => layer.appliedLora) ?? [];
  if (adapted !== undefined) {
    throw new ArgumentError(`applyLora: ${adapted || 'the layer'} has LoRA already. Call mergeLora first`);
  }
  return new Set(chosen.map(([, layer]) => layer));
}

function requireModule(op: string, module: Module): void {
  if (!(module instanceof Module)) throw new ArgumentError(`${op}: expected a module, not ${describe(module)}`);
}
