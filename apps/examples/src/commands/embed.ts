import { Option } from '@commander-js/extra-typings';
import { embed } from '@tensorloom/models';
import { UsageError } from '../errors.js';
import { nonEmpty, repeated } from '../flag-values.js';
import { modelCommand, openModel } from '../model-flags.js';
import { readLines } from '../piped-lines.js';

const POOLINGS = ['mean', 'cls', 'lastToken', 'max', 'meanSqrtLength'] as const;

export const embedCommand = modelCommand('embed', 'sentence-transformers/all-MiniLM-L6-v2')
  .description('Turn texts into vectors, a line of JSON for each, or rank them by their likeness to a query.')
  .option('--text <text>', 'A text; give it again for more (default: each line of stdin)', repeated)
  .option('--query <text>', "Print each text's cosine with this one, the closest first", nonEmpty)
  .addOption(new Option('--pooling <mode>', "How a text's states become one (default: the model's)").choices(POOLINGS))
  .action(async ({ text: texts = [], query, pooling, ...choice }) => {
    if (texts.length === 0 && !process.stdin.isTTY) for await (const line of readLines()) texts.push(line);
    if (texts.length === 0) throw new UsageError('There is no text. Give --text, or pipe in a text on each line.');
    const { tokenizer, load } = await openModel(choice);
    const model = await load('encoder');

    if (query === undefined) {
      const vectors = await (await embed(model, tokenizer, texts, { pooling })).data();
      const size = vectors.length / texts.length;
      for (const [row, text] of texts.entries()) {
        const vector = vectors.subarray(row * size, (row + 1) * size);
        console.log(JSON.stringify({ text, embedding: Array.from(vector, (value) => Number(value.toPrecision(7))) }));
      }
      return;
    }
    const embedAs = (role: string, input: string | string[]) =>
      embed(model, tokenizer, input, { pooling, normalize: true, promptName: model.sentenceSettings.prompts && role });
    const cosines = await (await embedAs('document', texts)).matmul(await embedAs('query', query)).data();
    for (const row of [...texts.keys()].sort((a, b) => cosines[b] - cosines[a])) {
      console.log(`${cosines[row].toFixed(4).padStart(7)}  ${texts[row]}`);
    }
  });
