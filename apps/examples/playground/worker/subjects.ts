// The three models whose attention the page can show.
import { type Device, eye, getRandomState, keep, manualSeed, setRandomState, type Tensor } from '@tensorloom/core';
import type { AttentionInputs, ChatTokenizer } from '@tensorloom/models';
import { type AttentionOptions, scaledDotProductAttention } from '@tensorloom/nn';
import { CharGPT } from '../../src/training/char-gpt.js';
import { fromShelf } from './shelf.js';

/** A model, and a text as it sees it. */
interface Subject {
  device: Device;
  tokens: { id: number; text: string }[];
  contextLength: number;
  notes: string[];
  /** int32 `[length]` to each layer's `[heads, length, length]`. Call it in a scope. */
  weightsOfLayers(ids: Tensor, mask: AttentionOptions): Tensor[];
}

const UNTRAINED_IDS = 256;
const untrainedModels = new WeakMap<Device, CharGPT>();

export function untrainedSubject(text: string, device: Device): Subject {
  const model = untrainedModels.get(device) ?? makeUntrained(device);
  untrainedModels.set(device, model);
  return {
    device,
    // To random weights one id is as good as another, so any character will do.
    tokens: [...text].map((each) => ({ id: (each.codePointAt(0) as number) % UNTRAINED_IDS, text: each })),
    contextLength: Number.POSITIVE_INFINITY,
    notes: [],
    weightsOfLayers: (ids, mask) => model.attentionWeights(ids, mask),
  };
}

/** The same weights on every backend, drawn without disturbing a training run. */
function makeUntrained(device: Device): CharGPT {
  const state = getRandomState();
  try {
    manualSeed(0);
    return new CharGPT(UNTRAINED_IDS, { layers: 2, width: 64, dropout: 0 }, device);
  } finally {
    setRandomState(state);
  }
}

export function trainedSubject(text: string): Subject {
  const { model, corpus, settings, losses } = fromShelf('trained').trainer;
  const characters = [...text.normalize()].map((each) => (corpus.alphabet.includes(each) ? each : each.toLowerCase()));
  const tokens = characters.map((each) => ({ id: corpus.alphabet.indexOf(each), text: each }));
  const unknown = new Set(tokens.filter(({ id }) => id < 0).map((token) => token.text));
  const notes = [`It has taken ${losses.length} of ${settings.steps} steps.`];
  if (unknown.size > 0) notes.push(`Left out, as its text never had them: ${[...unknown].join(' ')}`);
  return {
    device: model.characters.weight.device,
    tokens: tokens.filter(({ id }) => id >= 0),
    contextLength: settings.context,
    notes,
    weightsOfLayers: (ids, mask) => model.attentionWeights(ids, mask),
  };
}

export function loadedSubject(text: string): Subject {
  const { model, tokenizer } = fromShelf('loaded');
  return {
    device: model.device,
    tokens: labelled(tokenizer.encode(text), tokenizer),
    contextLength: model.contextLength,
    notes: [],
    weightsOfLayers(ids, mask) {
      const layers: Tensor[] = [];
      try {
        const onAttention = (inputs: AttentionInputs) => layers.push(keep(weightsOf(inputs, mask)));
        model.forward(ids.unsqueeze(0), { lastOnly: true, onAttention });
        return layers;
      } catch (error) {
        for (const weights of layers) weights.dispose();
        throw error;
      }
    },
  };
}

/** A token that holds only some bytes of a character is labelled with the character and its place, as in `語 1/2`. */
function labelled(ids: number[], tokenizer: ChatTokenizer): Subject['tokens'] {
  const tokens: Subject['tokens'] = [];
  for (const index of ids.keys()) {
    const parts = ids.slice(tokens.length, index + 1);
    const stream = tokenizer.decodeStream({ after: tokens.map(({ id }) => id).slice(-1) });
    const text = parts.map(stream.push).join('') + stream.flush();
    if ((text === '' || text.endsWith('\uFFFD')) && index < ids.length - 1) continue;
    const place = (part: number) => (parts.length > 1 ? ` ${part + 1}/${parts.length}` : '');
    tokens.push(...parts.map((each, part) => ({ id: each, text: text + place(part) })));
  }
  return tokens;
}

/** Attention kernels never store their weights, but give them as their output if the values are the identity. */
function weightsOf({ q, k, scale }: AttentionInputs, mask: AttentionOptions): Tensor {
  const [, kvHeads, length] = k.shape;
  // A kernel is made for each width of the values, so few widths are used.
  const width = 16 * Math.ceil(length / 16);
  const identity = eye(width, { dtype: k.dtype, device: k.device }).slice([0, length]);
  const values = identity.broadcastTo([1, kvHeads, length, width]);
  const weights = scaledDotProductAttention(q, k, values, { ...mask, scale });
  return weights.squeeze(0).slice(null, null, [0, length]).cast('float32');
}
