import { expect, test } from 'vitest';
import { runCli, tinyModel } from './cli.js';

const generate = ['generate', '--model', tinyModel, '--prompt', 'The'];

test('--help lists the commands', async () => {
  const { code, stdout, stderr } = await runCli(['--help']);
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(stdout).toMatch(/^ {2}attention +\S/m);
  expect(stdout).toMatch(/^ {2}generate +\S/m);
});

test.each(['generate --help', 'generate --max-tokens 3 -h', 'help generate'])('%s lists the flags', async (line) => {
  const { code, stdout, stderr } = await runCli(line.split(' '));
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  for (const flag of ['prompt', 'model', 'backend', 'max-tokens', 'temperature', 'seed']) {
    expect(stdout).toContain(`  --${flag} `);
  }
});

test.each([
  [['weave'], /unknown command 'weave'.*--help/],
  [['generat'], /Did you mean generate/],
  [['constructor'], /unknown command 'constructor'/],
  [['attention', '--fast'], /unknown option '--fast'/],
  [['web', '--port', '70000'], /--port.*'70000'.*from 0 to 65535/],
  [['generate'], /required option '--prompt/],
  [['generate', '--prompt'], /--prompt.*argument missing/],
  [['generate', '--prompt', ''], /--prompt.*must not be empty/],
  [['train', '--width', '20'], /--width.*'20'.*a multiple of/],
  [['train', '--dropout', '1'], /--dropout.*from 0 to below 1/],
  [[...generate, 'weaver'], /too many arguments for 'generate'/],
  [[...generate, '--max-tokens', '0'], /--max-tokens.*'0'.*takes a whole number, 1 or more/],
  [[...generate, '--max-tokens=2.5'], /--max-tokens.*takes a whole number/],
  [[...generate, '--temperature', '-1'], /--temperature.*'-1'.*takes a number, 0 or more/],
  [[...generate, '--temperature', 'Infinity'], /--temperature.*takes a number/],
  [[...generate, '--temperature', ' '], /--temperature.*takes a number/],
  [[...generate, '--seed', 'a\nb'], /--seed.*takes a whole number/],
  [[...generate, '--backend', 'abacus'], /Unknown backend 'abacus'.*webgpu, wasm, cpu/],
])('mistake %# gets one line that names it, and exit code 2', async (args, message) => {
  const { code, stdout, stderr } = await runCli(args);
  expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
  expect(stderr).toMatch(/^error: .*\n$/);
  expect(stderr).toMatch(message);
});
