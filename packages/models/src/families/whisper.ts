import { ArgumentError, type Device, gelu, isTensor, keep, ShapeError, scope, type Tensor } from '@tensorloom/core';
import { describe } from '@tensorloom/core/toolkit';
import {
  Conv1d,
  Embedding,
  LayerNorm,
  type LayerOptions,
  Linear,
  Module,
  scaledDotProductAttention,
} from '@tensorloom/nn';
import { ACTIVATIONS } from '../blocks/activations.js';
import { Decoder, positionEmbeddings } from '../blocks/decoder.js';
import type { Pass } from '../blocks/pass.js';
import { throughBlocks } from '../blocks/stack.js';
import type { Architecture } from '../model/architecture.js';
import type { Config } from '../model/config.js';
import type { DecoderModel } from '../model/language-model.js';
import { type MelSettings, readMelSettings } from '../tasks/speech/log-mel.js';
import { FRAMES_PER_TIME } from '../tasks/speech/segments.js';
import { readSpecialTokens, type SpecialTokens } from '../tasks/speech/special-tokens.js';
import type { SpeechModel } from '../tasks/speech/speech-model.js';

// Fields are named as in the published checkpoints, since a module's state takes its names from them.

function readSettings(config: Config) {
  config.requireAnyOf('architectures', ['WhisperForConditionalGeneration', 'WhisperModel']);
  config.requireOff('scale_embedding', 'pruned_heads');
  const width = config.size('d_model', 384);
  const activation = config.choice('activation_function', ACTIVATIONS, 'gelu');
  const stack = (name: 'encoder' | 'decoder') => {
    const heads = config.size(`${name}_attention_heads`, 6);
    if (width % heads !== 0) config.refuse(`${name}_attention_heads`, `they do not divide a width of ${width}`);
    const [layers, inner] = [config.layers(`${name}_layers`, 4), config.size(`${name}_ffn_dim`, 1536)];
    return { width, heads, layers, inner, activation };
  };
  return {
    encoder: {
      ...stack('encoder'),
      mels: config.size('num_mel_bins', 80),
      positions: config.size('max_source_positions', 1500),
    },
    decoder: {
      ...stack('decoder'),
      vocabSize: config.size('vocab_size', 51865),
      contextLength: config.size('max_target_positions', 448),
    },
    tied: config.flag('tie_word_embeddings', true),
  };
}

type Settings = ReturnType<typeof readSettings> & { melSettings: MelSettings; specialTokens: SpecialTokens };
type Stack = Settings['encoder' | 'decoder'];
/** Each `[batch, heads, positions, headDim]`. */
type Keys = { keys: Tensor; values: Tensor };
type Attend = (q: Tensor, k: Tensor, v: Tensor) => Tensor;

class Attention extends Module {
  readonly q_proj: Linear;
  readonly k_proj: Linear;
  readonly v_proj: Linear;
  readonly out_proj: Linear;
  readonly #heads: number;

  constructor({ width, heads }: Stack, options: LayerOptions) {
    super();
    this.q_proj = new Linear(width, width, options);
    this.k_proj = new Linear(width, width, { bias: false, ...options });
    this.v_proj = new Linear(width, width, options);
    this.out_proj = new Linear(width, width, options);
    this.#heads = heads;
  }

  keysOf(x: Tensor): Keys {
    return scope(() => ({ keys: this.#split(this.k_proj.forward(x)), values: this.#split(this.v_proj.forward(x)) }));
  }

  forward(x: Tensor, { keys, values }: Keys, attend: Attend = scaledDotProductAttention): Tensor {
    return scope(() => {
      const attended = attend(this.#split(this.q_proj.forward(x)), keys, values);
      return this.out_proj.forward(attended.transpose(1, 2).reshape(x.shape));
    });
  }

  #split(x: Tensor): Tensor {
    const [batch, length, width] = x.shape;
    return x.reshape([batch, length, this.#heads, width / this.#heads]).transpose(1, 2);
  }
}

/** What the layers of the encoder and of the decoder share. Their steps run in the scope of `forward`. */
abstract class Layer extends Module {
  readonly self_attn_layer_norm: LayerNorm;
  readonly self_attn: Attention;
  readonly final_layer_norm: LayerNorm;
  readonly fc1: Linear;
  readonly fc2: Linear;
  readonly #activation: Stack['activation'];

  constructor(stack: Stack, options: LayerOptions) {
    super();
    this.self_attn_layer_norm = new LayerNorm(stack.width, options);
    this.self_attn = new Attention(stack, options);
    this.final_layer_norm = new LayerNorm(stack.width, options);
    this.fc1 = new Linear(stack.width, stack.inner, options);
    this.fc2 = new Linear(stack.inner, stack.width, options);
    this.#activation = stack.activation;
  }

  protected attendToSelf(x: Tensor, attend?: Attend): Tensor {
    const normed = this.self_attn_layer_norm.forward(x);
    return x.add(this.self_attn.forward(normed, this.self_attn.keysOf(normed), attend));
  }

  protected feedForward(x: Tensor): Tensor {
    return x.add(this.fc2.forward(this.#activation(this.fc1.forward(this.final_layer_norm.forward(x)))));
  }
}

class EncoderLayer extends Layer {
  forward(x: Tensor): Tensor {
    return scope(() => this.feedForward(this.attendToSelf(x)));
  }
}

class DecoderLayer extends Layer {
  readonly encoder_attn_layer_norm: LayerNorm;
  readonly encoder_attn: Attention;

  constructor(stack: Stack, options: LayerOptions) {
    super(stack, options);
    this.encoder_attn_layer_norm = new LayerNorm(stack.width, options);
    this.encoder_attn = new Attention(stack, options);
  }

  forward(x: Tensor, sound: Keys, pass: Pass, index: number): Tensor {
    return scope(() => {
      const read = this.attendToSelf(x, (q, k, v) => pass.attend(index, q, k, v));
      return this.feedForward(read.add(this.encoder_attn.forward(this.encoder_attn_layer_norm.forward(read), sound)));
    });
  }
}

class AudioEncoder extends Module {
  readonly conv1: Conv1d;
  readonly conv2: Conv1d;
  readonly embed_positions: Embedding;
  readonly layers: EncoderLayer[];
  readonly layer_norm: LayerNorm;

  constructor(stack: Settings['encoder'], options: LayerOptions) {
    super();
    this.conv1 = new Conv1d(stack.mels, stack.width, 3, { padding: 1, ...options });
    this.conv2 = new Conv1d(stack.width, stack.width, 3, { padding: 1, stride: FRAMES_PER_TIME, ...options });
    this.embed_positions = new Embedding(stack.positions, stack.width, options);
    this.layers = Array.from({ length: stack.layers }, () => new EncoderLayer(stack, options));
    this.layer_norm = new LayerNorm(stack.width, options);
  }

  forward(features: Tensor): Tensor {
    return scope(() => {
      const convolved = gelu(this.conv2.forward(gelu(this.conv1.forward(features.cast(this.conv1.weight.dtype)))));
      const embedded = convolved.transpose().add(this.embed_positions.weight);
      return this.layer_norm.forward(throughBlocks(embedded, this.layers, (layer, x) => layer.forward(x)));
    });
  }
}

class TextDecoder extends Module {
  readonly embed_tokens: Embedding;
  readonly embed_positions: Embedding;
  readonly layers: DecoderLayer[];
  readonly layer_norm: LayerNorm;

  constructor(stack: Settings['decoder'], options: LayerOptions) {
    super();
    this.embed_tokens = new Embedding(stack.vocabSize, stack.width, options);
    this.embed_positions = new Embedding(stack.contextLength, stack.width, options);
    this.layers = Array.from({ length: stack.layers }, () => new DecoderLayer(stack, options));
    this.layer_norm = new LayerNorm(stack.width, options);
  }

  forward(ids: Tensor, sound: readonly Keys[], pass: Pass): Tensor {
    return scope(() => {
      const embedded = this.embed_tokens.forward(ids).add(positionEmbeddings(this.embed_positions.weight, pass));
      return this.layer_norm.forward(
        throughBlocks(embedded, this.layers, (layer, x, i) => layer.forward(x, sound[i], pass, i)),
      );
    });
  }
}

/** The decoder once it has heard a window. It owns the keys and values of that sound, and no weights. */
class Listener extends Decoder {
  readonly #model: Whisper;
  readonly #sound: readonly Keys[];

  constructor(model: Whisper, { decoder, specialTokens }: Settings, sound: readonly Keys[]) {
    const shape = { ...decoder, kvHeads: decoder.heads, headDim: decoder.width / decoder.heads };
    const dtype = sound[0].keys.dtype as LayerOptions['dtype'];
    super('Whisper', { ...shape, stopTokens: [specialTokens.end] }, { dtype, device: model.device });
    this.#model = model;
    this.#sound = sound.map(({ keys, values }) => ({ keys: keep(keys), values: keep(values) }));
  }

  protected hiddenStates(ids: Tensor, pass: Pass): Tensor {
    const [windows] = this.#sound[0].keys.shape;
    if (windows !== 1 && windows !== ids.shape[0]) {
      throw new ShapeError(`Whisper: ids are [${ids.shape.join(', ')}], but the features are a batch of ${windows}`);
    }
    return this.#model.decoder.forward(ids, this.#sound, pass);
  }

  protected logits(hiddenStates: Tensor): Tensor {
    return this.#model.proj_out?.forward(hiddenStates) ?? this.#model.decoder.embed_tokens.asLinear(hiddenStates);
  }

  override dispose(): void {
    for (const held of this.#sound.flatMap(({ keys, values }) => [keys, values])) held.dispose();
  }
}

class Whisper extends Module implements SpeechModel {
  readonly encoder: AudioEncoder;
  readonly decoder: TextDecoder;
  readonly proj_out: Linear | null;
  readonly device: Device;
  readonly melSettings: MelSettings;
  readonly specialTokens: SpecialTokens;
  readonly #settings: Settings;

  constructor(settings: Settings, options: LayerOptions) {
    super();
    const { encoder, decoder, tied } = settings;
    this.encoder = new AudioEncoder(encoder, options);
    this.decoder = new TextDecoder(decoder, options);
    this.proj_out = tied ? null : new Linear(decoder.width, decoder.vocabSize, { bias: false, ...options });
    this.device = this.encoder.conv1.weight.device;
    this.melSettings = settings.melSettings;
    this.specialTokens = settings.specialTokens;
    this.#settings = settings;
  }

  forward(features: Tensor, ids: Tensor): Tensor {
    const listener = this.listen(features);
    try {
      return listener.forward(ids);
    } finally {
      listener.dispose();
    }
  }

  encode(features: Tensor): Tensor {
    const { mels, windowFrames } = this.melSettings;
    const expected = `Whisper: features must be a tensor [batch, ${mels}, ${windowFrames}]`;
    if (!isTensor(features)) throw new ArgumentError(`${expected}, but are ${describe(features)}`);
    const [, ...rest] = features.shape;
    if (`${rest}` !== `${[mels, windowFrames]}`)
      throw new ShapeError(`${expected}, but are [${features.shape.join(', ')}]`);
    return this.encoder.forward(features);
  }

  listen(features: Tensor): DecoderModel {
    return scope(() => {
      const encoded = this.encode(features);
      return new Listener(
        this,
        this.#settings,
        this.decoder.layers.map((layer) => layer.encoder_attn.keysOf(encoded)),
      );
    });
  }
}

export const whisper: Architecture<'speech', SpeechModel> = {
  kind: 'speech',
  async plan(config, folder) {
    const settings = readSettings(config);
    const { mels, positions } = settings.encoder;
    const preprocessor = await folder.optionalConfig('preprocessor_config.json');
    const melSettings = readMelSettings(preprocessor, mels, positions * FRAMES_PER_TIME);
    const generation = await folder.repository.readJson('generation_config.json');
    const specialTokens = readSpecialTokens(generation, folder.repository.name, settings.decoder.vocabSize);
    return {
      rename: (name) => name.replace(/^model\./, ''),
      embedding: 'decoder.embed_tokens.weight',
      head: { weight: 'proj_out.weight', tied: settings.tied },
      build: (options, { tied }) => new Whisper({ ...settings, melSettings, specialTokens, tied }, options),
    };
  },
};
