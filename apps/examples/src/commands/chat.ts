import { createInterface } from 'node:readline';
import { Conversation } from '../conversation.js';
import { CommandError } from '../errors.js';
import { nonEmpty, nonNegative, positiveInteger } from '../flag-values.js';
import { adapterFlag, modelCommand, openModel, seedFlag, withAdaptersBase } from '../model-flags.js';
import { readLines } from '../piped-lines.js';

/** A cache for all of a long context would take gigabytes. */
const USUAL_CONTEXT = 4096;

const write = (reply: string) => void process.stdout.write(reply);

export const chatCommand = modelCommand('chat', 'HuggingFaceTB/SmolLM2-135M-Instruct')
  .description(
    'Chat with a language model: a message for each line of stdin. Replies go to stdout, all else to stderr.',
  )
  .option('--prompt <text>', 'Answer this one message, and exit', nonEmpty)
  .option('--system <text>', "Instructions for the model (default: its template's own)", nonEmpty)
  .option('--max-tokens <n>', 'The most tokens of one reply', positiveInteger, 512)
  .option(
    '--context <n>',
    `The most tokens to remember (default: ${USUAL_CONTEXT}, or all that the model can)`,
    positiveInteger,
  )
  .option('--temperature <x>', "0 is greedy, more is more random (default: as the model's folder says)", nonNegative)
  .addOption(seedFlag)
  .addOption(adapterFlag)
  .action(async ({ prompt, system, maxTokens, context, temperature, seed, ...choice }, command) => {
    const { tokenizer, load } = await openModel(await withAdaptersBase(choice, command));
    // A model that is not made for chat is refused before its weights are downloaded.
    tokenizer.applyChatTemplate([{ role: 'user', content: 'Hello' }]);
    const model = await load('language');
    const conversation = new Conversation(model, tokenizer, {
      system,
      context: context ?? Math.min(USUAL_CONTEXT, model.contextLength),
      maxTokens,
      temperature,
      seed,
      notify: console.error,
    });

    if (prompt === undefined && process.stdin.isTTY) return converse(conversation);
    for await (const message of prompt === undefined ? readLines() : [prompt]) await conversation.reply(message, write);
  });

async function converse(conversation: Conversation): Promise<void> {
  console.error('Ctrl-C stops a reply. At the prompt, it or Ctrl-D ends the chat.');
  const terminal = createInterface({ input: process.stdin, output: process.stderr, prompt: '> ' });
  let replying: AbortController | undefined;
  let open = true;
  const interrupt = () => (replying ? replying.abort() : terminal.close());
  terminal.on('SIGINT', interrupt).on('close', () => {
    open = false;
  });
  // With stderr redirected, readline does not take the keys, and Ctrl-C comes as a signal.
  process.on('SIGINT', interrupt);
  try {
    terminal.prompt();
    for await (const line of terminal) {
      replying = new AbortController();
      if (line.trim()) await conversation.reply(line, write, replying.signal).catch(reportRefusal);
      replying = undefined;
      if (open) terminal.prompt();
    }
  } finally {
    process.off('SIGINT', interrupt);
    terminal.close();
    console.error();
  }
}

/** A message that is too long need not end the chat. */
function reportRefusal(error: unknown): void {
  if (!(error instanceof CommandError)) throw error;
  console.error(error.message);
}
