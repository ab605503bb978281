import { TensorloomError } from '@tensorloom/core';
import { type Command, CommandError, UsageError } from './command.js';
import { table } from './table.js';

/** To add a command, write a file that exports `command`, and list it here. */
const commands: Record<string, () => Promise<{ command: Command }>> = {
  attention: () => import('./commands/attention.js'),
  conformance: () => import('./commands/conformance.js'),
  kernels: () => import('./commands/kernels.js'),
  generate: () => import('./commands/generate.js'),
  chat: () => import('./commands/chat.js'),
  embed: () => import('./commands/embed.js'),
  transcribe: () => import('./commands/transcribe.js'),
  train: () => import('./commands/train.js'),
  web: () => import('./commands/web.js'),
};

const DEFAULT_COMMAND = 'attention';

async function main(args: string[]): Promise<void> {
  const [name = DEFAULT_COMMAND, ...rest] = args;
  if (name === 'help' && Object.hasOwn(commands, rest[0])) return main([rest[0], '--help']);
  if (['--help', '-h', 'help'].includes(name)) return console.log(await overview());
  if (!Object.hasOwn(commands, name)) {
    throw new UsageError(`Unknown command '${name}'. The commands are: ${Object.keys(commands).join(', ')}.`);
  }
  const { command } = await commands[name]();
  await command.run(rest, name);
}

async function overview(): Promise<string> {
  const rows = Object.entries(commands).map(async ([name, load]) => [name, (await load()).command.summary]);
  return [
    'Usage: npm start -- [command] [flags]',
    table(await Promise.all(rows)),
    `The default is ${DEFAULT_COMMAND}. Each command takes --help.`,
  ].join('\n\n');
}

// A reader that has seen enough, such as `head`, is no failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
  process.exit();
});

try {
  await main(process.argv.slice(2));
} catch (error) {
  // Anything else is a bug of ours, and its stack is worth having.
  if (!(error instanceof CommandError || error instanceof TensorloomError)) throw error;
  console.error(`error: ${error.message.replace(/\s*\n\s*/g, ' ')}`);
  process.exitCode = error instanceof UsageError ? 2 : 1;
}
