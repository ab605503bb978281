import { Command, InvalidArgumentError, Option } from '@commander-js/extra-typings';
import { DEFAULTS, LONGEST_TIMEOUT } from '../options.js';
import { HOST, PORT } from './serve.js';

export { CommanderError } from '@commander-js/extra-typings';

function whole(least: number, most = Number.MAX_SAFE_INTEGER) {
  const range = most === Number.MAX_SAFE_INTEGER ? `${least} or more` : `from ${least} to ${most}`;
  return (text: string) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It takes a whole number, ${range}.`);
  };
}

const repeated = (text: string, earlier: string[] = []) => [...earlier, text];

/** Throws a `CommanderError` after it has printed the help, or a mistake. */
export function readFlags(args: readonly string[], name: string) {
  const option = <Usage extends string>(usage: Usage, description: string) => new Option(usage, description);
  const command = new Command(name)
    .description("Serve a language model, an embedding model or both, behind OpenAI's protocol.")
    .optionsGroup('Models:')
    .option('--model <id>', 'A language model on the hub, a local folder, or a .gguf file')
    .option('--file <name>', 'A GGUF file inside that model')
    .option('--name <name>', 'What requests call it (default: the value of --model)')
    .option('--embedding-model <id>', 'A model for /v1/embeddings')
    .option('--embedding-name <name>', 'What requests call that (default: the value of --embedding-model)')
    .addOption(
      option('--backend <name>', 'Where to run them (default: the first that starts)').choices([
        'webgpu',
        'wasm',
        'cpu',
      ] as const),
    )
    .addOption(
      option('--dtype <dtype>', 'What the weights become (default: float32)').choices([
        'float32',
        'float16',
        'bfloat16',
      ] as const),
    )
    .addOption(option('--quantize <dtype>', "Packs the language model's weights").choices(['int8', 'int4'] as const))
    .optionsGroup('Access:')
    .option('--host <address>', 'Where to listen. Any but loopback needs --api-key', HOST)
    .option('--port <n>', '0 takes any that is free', whole(0, 65_535), PORT)
    .addOption(option('--api-key <key>', 'What requests must send as their bearer token').env('TENSORLOOM_API_KEY'))
    .option('--allow-host <name>', 'Another name by which clients reach it, or *. Several add up', repeated)
    .option('--allow-origin <origin>', 'A web page that may call it, or *. Several add up', repeated)
    .optionsGroup('Limits:')
    .option('--max-sequences <n>', 'The most replies that share a step (default: 32)', whole(1))
    .option('--cache-tokens <n>', 'How many tokens their cache holds in all (default: 16384, within 1 GiB)', whole(1))
    .option('--max-requests <n>', 'The most replies that run or wait', whole(1), DEFAULTS.maxRequests)
    .option('--max-body-bytes <n>', "The size of a request's body", whole(1), DEFAULTS.maxBodyBytes)
    .option(
      '--client-timeout <ms>',
      'How long a client may take to send, or to read',
      whole(1, LONGEST_TIMEOUT),
      DEFAULTS.clientTimeout,
    )
    .exitOverride();
  const flags = command.parse(args, { from: 'user' }).opts();
  if (!flags.model && !flags.embeddingModel) {
    command.error('error: name a model, as in --model HuggingFaceTB/SmolLM2-135M-Instruct');
  }
  return flags;
}

export type Flags = ReturnType<typeof readFlags>;
