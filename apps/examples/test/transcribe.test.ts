import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { loadTokenizer } from '@tensorloom/models';
import { afterAll, expect, test } from 'vitest';
import { fixture, recorded, recordedSpeech, TINY_WHISPER } from '../../../packages/models/test/speech.js';
import { runCli } from './cli.js';

const cwd = mkdtempSync(join(tmpdir(), 'tensorloom-'));
afterAll(() => rmSync(cwd, { recursive: true }));

// Just over the tiny model's window.
const { samples, options, segments } = recorded.cases[4];
const wav = readFileSync(fixture('weaver.wav'));
writeFileSync(join(cwd, 'a talk.wav'), wav.subarray(0, 44 + 2 * samples));
writeFileSync(join(cwd, 'empty.wav'), wav.subarray(0, 44));
writeFileSync(join(cwd, 'song.wav'), '\0\0\0 ftypM4A ');

const tokenizer = await loadTokenizer(TINY_WHISPER);
const texts = segments.map(({ tokens }) => tokenizer.decode(tokens));
const run = (...args) => runCli(['transcribe', '--backend=cpu', '--model', TINY_WHISPER, ...args], { cwd });

test("stdout holds transformers' text and nothing else, and stderr the speed", async () => {
  const { code, stdout, stderr } = await run('a talk.wav', '--language', options.language);
  expect({ code, stdout }).toEqual({ code: 0, stdout: `${texts.join('').trimStart()}\n` });
  expect(stderr).toMatch(/^2\.0 s of audio \(en\) in [\d.]+ s, on cpu/m);
});

test('--format segments gives their times', async () => {
  const { stdout } = await run('--format', 'segments', '--language', options.language, 'a talk.wav');
  const [start, end] = [segments[0].start.toFixed(2), segments[0].end.toFixed(2)];
  expect(stdout.split('\n')[0]).toBe(`[00:00:0${start} - 00:00:0${end}] ${texts[0].trim()}`);
});

test('--format words gives a line for each word', async () => {
  const [{ samples, words }] = recordedSpeech.words;
  writeFileSync(join(cwd, 'short.wav'), wav.subarray(0, 44 + 2 * samples));
  const { stdout } = await run('short.wav', '--format', 'words', '--language', 'english');
  const lines = words.map(
    ({ text, start, end }) => `[00:00:0${start.toFixed(2)} - 00:00:0${end.toFixed(2)}] ${text}\n`,
  );
  expect(stdout).toBe(lines.join(''));
});

test('a file with no sound is no failure', async () => {
  const { code, stdout, stderr } = await run('empty.wav', '--format', 'json');
  expect({ code, transcript: JSON.parse(stdout) }).toEqual({ code: 0, transcript: { text: '', segments: [] } });
  expect(stderr).toContain('no speech');
});

test.each([
  [[], 2, /missing required argument 'file'/],
  [['empty.wav', 'song.wav'], 2, /too many arguments.*Expected 1 argument but got 2/],
  [['--', '-absent.wav'], 1, /-absent\.wav: there is no such file/],
  [['song.wav'], 1, /song\.wav is not a WAV, MP3, FLAC or Ogg file but an MP4 or M4A file/],
  [[fixture('audio/mono.mp3'), '--prompt', 'the warp'], 1, /the prompt has 9 tokens/],
  [['empty.wav', '--model', fixture('tiny-gpt2')], 1, /'speech' is needed/],
])('mistake %# gets one line that names it', async (args, exitCode, message) => {
  const { code, stdout, stderr } = await run(...args);
  expect({ code, stdout }).toEqual({ code: exitCode, stdout: '' });
  expect(stderr).toMatch(/^error: .*\n$/m);
  expect(stderr).toMatch(message);
});
