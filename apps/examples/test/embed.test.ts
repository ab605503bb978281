import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { runCli, tinyBert, tinyModel } from './cli.js';

const { sentences, vectors } = JSON.parse(readFileSync(`${tinyBert}.expected.json`, 'utf8'));
const vectorOf = (row) => vectors.slice(32 * row, 32 * (row + 1));
const flags = ['embed', '--backend', 'cpu', '--model', tinyBert];

test.each(['utf8', 'utf16le'])("each piped line in %s gets a line of JSON with PyTorch's vector", async (encoding) => {
  const input = Buffer.from(`\ufeff${sentences[0]}\r\n\r\n${sentences[3]}\r\n`, encoding);
  const { code, stdout } = await runCli(flags, { input });
  expect(code).toBe(0);
  const expected = [0, 3].map((row) => ({
    text: sentences[row],
    embedding: vectorOf(row).map((x) => expect.closeTo(x, 4)),
  }));
  expect(stdout.trim().split('\n').map(JSON.parse)).toEqual(expected);
});

test('a query ranks the texts by cosine, with packed weights too', async () => {
  const texts = ['--text', sentences[3], '--text', sentences[0]];
  const { stdout } = await runCli([...flags, ...texts, '--query', sentences[0], '--quantize', 'int8']);
  const [first, second] = stdout.split('\n');
  expect(first).toBe(` 1.0000  ${sentences[0]}`);
  expect(Number.parseFloat(second)).toBeCloseTo(vectorOf(0).reduce((sum, x, i) => sum + x * vectorOf(3)[i], 0));
});

test("a model's Dense modules set the size, and a query and its texts get their own prompts", async () => {
  const model = tinyBert.replace(/bert$/, 'sentence');
  const { sentences, cases } = JSON.parse(readFileSync(`${model}.expected.json`, 'utf8'));
  const [asQuery, asDocument] = cases.map(({ vectors }) => vectors.slice(0, 8));
  const args = [...flags, '--model', model, '--text', sentences[0]];
  expect(JSON.parse((await runCli(args)).stdout).embedding).toEqual(asQuery.map((x) => expect.closeTo(x, 4)));
  const { stdout } = await runCli([...args, '--query', sentences[0]]);
  expect(Number.parseFloat(stdout)).toBeCloseTo(
    asQuery.reduce((sum, x, i) => sum + x * asDocument[i], 0),
    3,
  );
});

test('a classifier embeds only with --pooling', async () => {
  const args = [...flags, '--model', `${tinyBert}-sequence`, '--text', 'a'];
  expect(await runCli(args)).toMatchObject({ code: 1, stderr: expect.stringMatching(/error: .*not for embedding/) });
  const { stdout } = await runCli([...args, '--pooling', 'cls']);
  expect(JSON.parse(stdout).embedding).toHaveLength(16);
});

test('--dtype bfloat16 gives nearly the same vector', async () => {
  const { stdout } = await runCli([...flags, '--text', sentences[0], '--dtype', 'bfloat16']);
  const errors = JSON.parse(stdout).embedding.map((x, i) => Math.abs(x - vectorOf(0)[i]));
  expect(Math.max(...errors)).toBeGreaterThan(1e-4);
  expect(Math.max(...errors)).toBeLessThan(2e-2);
});

test.each([
  ['no text', [], '\n', 2, /There is no text/],
  ['UTF-16 without a mark', [], Buffer.from('The loom', 'utf16le'), 1, /Line 1 of stdin is not UTF-8/],
  ['a NUL before the last line', [], 'The loom\nis\0\nold\n', 1, /Line 2 of stdin is not UTF-8/],
  ['a language model', ['--model', tinyModel], 'The loom', 1, /'encoder' is needed/],
  ['an unknown quantisation', ['--quantize', 'int2'], '', 2, /--quantize.*'int2'.*int8, int4/],
])('%s is refused in one line', async (_, args, input, status, message) => {
  const { code, stdout, stderr } = await runCli([...flags, ...args], { input });
  expect({ code, stdout }).toEqual({ code: status, stdout: '' });
  expect(stderr).toMatch(/^error: .*\n$/);
  expect(stderr).toMatch(message);
});
