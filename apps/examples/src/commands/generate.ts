import { generate, loadModel, loadTokenizer } from '@tensorloom/models';
import { decimal, defineCommand, integer, text } from '../command.js';
import { startDevice } from '../devices.js';
import { ProgressBar } from '../progress-bar.js';
import { TextStream } from '../text-stream.js';

const USUAL_TOKENS = 50;

export const command = defineCommand({
  summary: 'Continue a prompt with a language model. The text goes to stdout, all else to stderr.',
  flags: {
    prompt: { type: text('TEXT'), required: true, help: 'The text to continue' },
    model: { type: text('ID'), default: 'openai-community/gpt2', help: 'A model on the hub, or a local folder' },
    backend: { type: text('NAME'), help: 'Where to run it (default: the best backend that starts)' },
    'max-tokens': {
      type: integer({ min: 1 }),
      help: `The most tokens to add (default: ${USUAL_TOKENS}, or all that fit)`,
    },
    temperature: { type: decimal({ min: 0 }), help: '0 is greedy, more is more random (default: 0, or 1 with --seed)' },
    seed: { type: integer({ min: 0 }), help: 'Makes sampling repeatable' },
  },
  async run({ prompt, model: source, backend, 'max-tokens': askedTokens, temperature, seed }) {
    const device = await startDevice(backend);
    const bar = new ProgressBar(process.stderr);
    const onProgress = bar.update.bind(bar);
    const tokenizer = await loadTokenizer(source, { onProgress }).finally(() => bar.close());
    const model = await loadModel(source, { device, onProgress }).finally(() => bar.close());

    const promptIds = tokenizer.encode(prompt);
    const fits = promptIds.length + USUAL_TOKENS <= model.contextLength;
    const maxTokens = askedTokens ?? (fits ? USUAL_TOKENS : undefined);
    const tokens = generate(model, promptIds, { maxTokens, temperature, seed });
    const arrivals = await print(prompt, tokens, new TextStream((ids) => tokenizer.decode(ids), promptIds));
    console.error(`${describeSpeed(arrivals)}, on ${device.name} (${device.info.adapter})`);
  },
});

/** Writes the text as it comes, and gives the millisecond at which each token came. */
async function print(prompt: string, tokens: AsyncGenerator<number>, stream: TextStream): Promise<number[]> {
  const arrivals = [];
  const start = performance.now();
  // Before any output, so that a request that is refused leaves stdout empty.
  let next = await tokens.next();
  process.stdout.write(prompt);
  try {
    for (; !next.done; next = await tokens.next()) {
      arrivals.push(performance.now() - start);
      process.stdout.write(stream.push(next.value));
    }
  } finally {
    process.stdout.write(`${stream.rest()}\n`);
  }
  return arrivals;
}

/** The first token stands apart, since it pays for reading the prompt and compiling the kernels. */
function describeSpeed(arrivals: number[]): string {
  if (arrivals.length === 0) return 'The model stopped before its first token';
  const [first, last] = [arrivals[0] / 1000, arrivals[arrivals.length - 1] / 1000];
  if (arrivals.length === 1) return `1 token after ${first.toFixed(2)} s`;
  const rate = (arrivals.length - 1) / (last - first);
  return `${arrivals.length} tokens: the first after ${first.toFixed(2)} s, then ${rate.toFixed(rate < 10 ? 2 : 1)} tokens/s`;
}
