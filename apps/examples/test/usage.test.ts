import { expect, test } from 'vitest';
import { runCli, tinyModel } from './cli.js';

const generate = ['generate', '--model', tinyModel, '--prompt', 'The'];

test('--help lists the commands', async () => {
  const { code, stdout, stderr } = await runCli(['--help']);
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(stdout).toMatch(/^ {2}attention +\S/m);
  expect(stdout).toMatch(/^ {2}generate +\S/m);
});

test.each(['generate --max-tokens many --help', 'generate --max-tokens many -h', 'help generate'])(
  '%s lists the flags',
  async (line) => {
    const { code, stdout, stderr } = await runCli(line.split(' '));
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    for (const flag of ['prompt', 'model', 'backend', 'max-tokens', 'temperature', 'seed']) {
      expect(stdout).toContain(`  --${flag} `);
    }
  },
);

test.each([
  [['weave'], /Unknown command 'weave'.*generate/],
  [['constructor'], /Unknown command 'constructor'/],
  [['attention', '--fast'], /Unknown flag --fast/],
  [['web', '--port', '70000'], /--port is 65535 at most/],
  [['generate'], /--prompt is required/],
  [['generate', '--prompt'], /--prompt takes a value/],
  [[...generate, 'weaver'], /Unexpected argument 'weaver'/],
  [[...generate, '--max-tokens', '0'], /--max-tokens takes a whole number, 1 or more; got '0'/],
  [[...generate, '--max-tokens=2.5'], /--max-tokens takes a whole number/],
  [[...generate, '--temperature', '-1'], /--temperature takes a number, 0 or more; got '-1'/],
  [[...generate, '--temperature', 'Infinity'], /--temperature takes a number/],
  [[...generate, '--temperature', ' '], /--temperature takes a number/],
  [[...generate, '--seed', 'a\nb'], /--seed takes a whole number/],
  [[...generate, '--backend', 'abacus'], /Unknown backend 'abacus'.*webgpu, wasm, cpu/],
])('mistake %# gets one line that names it, and exit code 2', async (args, message) => {
  const { code, stdout, stderr } = await runCli(args);
  expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
  expect(stderr).toMatch(/^error: .*\n$/);
  expect(stderr).toMatch(message);
});
