import { Command, CommanderError } from '@commander-js/extra-typings';
import { TensorloomError } from '@tensorloom/core';
import { attentionCommand } from './commands/attention.js';
import { chatCommand } from './commands/chat.js';
import { classifyCommand } from './commands/classify.js';
import { conformanceCommand } from './commands/conformance.js';
import { embedCommand } from './commands/embed.js';
import { finetuneCommand } from './commands/finetune.js';
import { generateCommand } from './commands/generate.js';
import { kernelsCommand } from './commands/kernels.js';
import { onnxCommand } from './commands/onnx.js';
import { searchCommand } from './commands/search.js';
import { serveCommand } from './commands/serve.js';
import { trainCommand } from './commands/train.js';
import { transcribeCommand } from './commands/transcribe.js';
import { webCommand } from './commands/web.js';
import { CommandError, UsageError } from './errors.js';

const commands = [
  attentionCommand,
  conformanceCommand,
  kernelsCommand,
  generateCommand,
  chatCommand,
  embedCommand,
  searchCommand,
  transcribeCommand,
  classifyCommand,
  onnxCommand,
  serveCommand,
  trainCommand,
  finetuneCommand,
  webCommand,
];

const oneLine = (message: string) => message.trim().replace(/\s*\n\s*/g, ' ');

const program = new Command('npm start --')
  .description(`Without a command, it runs ${attentionCommand.name()}. Each command takes --help.`)
  .configureOutput({ outputError: (message) => console.error(`${oneLine(message)} (see --help)`) })
  // Commander would exit with 1, which here means that a command ran and failed.
  .exitOverride();
for (const command of commands) program.addCommand(command.copyInheritedSettings(program));
// Its flags, --help among them, are for the package's own command. The settings copied above would undo this.
serveCommand.helpOption(false).allowUnknownOption();

// A reader that has seen enough, such as `head`, is no failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
  process.exit();
});

const args = process.argv.slice(2);
try {
  // With commander's own default command, a misspelt command would be taken for an argument of that one.
  await program.parseAsync(args.length > 0 ? args : [attentionCommand.name()], { from: 'user' });
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  } else if (error instanceof CommandError || error instanceof TensorloomError) {
    console.error(`error: ${oneLine(error.message)}`);
    process.exitCode = error instanceof UsageError ? 2 : 1;
  } else {
    // Anything else is a bug of ours, and its stack is worth having.
    throw error;
  }
}
