import { Command } from '@commander-js/extra-typings';

const USUAL_MODEL = 'HuggingFaceTB/SmolLM2-135M-Instruct';

/** It is the command `tensorloom-serve`, which reads its own flags. */
export const serveCommand = new Command('serve')
  .description(`Serve models behind OpenAI's protocol, by default ${USUAL_MODEL}.`)
  .argument('[flags...]', 'serve --help lists them')
  .action(async (flags) => {
    const { runCommand } = await import('@tensorloom/serve/server');
    // Of two values of a flag, the later counts.
    process.exitCode = await runCommand(['--model', USUAL_MODEL, ...flags], 'npm start -- serve');
  });
