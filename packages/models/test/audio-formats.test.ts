import { readFileSync } from 'node:fs';
import { FormatError, LimitError } from '@tensorloom/core';
import { loadAudio } from '@tensorloom/models';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { fixture } from './speech.js';

const read = (name) => readFileSync(fixture(`audio/${name}`));
const joined = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part, 'latin1')));
const load = (bytes, options?) => loadAudio(new File([bytes], 'talk'), options);
const sweep = (seconds) => 0.4 * Math.sin(2 * Math.PI * (200 + 1000 * seconds) * seconds);

/** The root of the mean square of how far half a second, from the sample `first` on, is from the sweep. */
function errorOf({ samples, sampleRate }, first = 0) {
  const half = samples.subarray(first, first + sampleRate / 2);
  return Math.sqrt(half.reduce((sum, value, i) => sum + (value - sweep(i / sampleRate)) ** 2, 0) / half.length);
}

/** A shift by one sample would be an error of 0.028 at 48 kHz, and more at lower rates. */
const LOSSY = 0.02;
const FILES = [
  ['stereo.mp3', 44100, LOSSY],
  ['mono.mp3', 16000, LOSSY],
  ['low.mp3', 8000, LOSSY],
  ['mirrored.mp3', 22050, LOSSY],
  ['stereo.flac', 8000, 2 ** -15],
  ['deep.flac', 8001, 2 ** -22],
  ['stereo.ogg', 22050, LOSSY],
  ['stereo.opus', 48000, LOSSY],
  ['three.opus', 48000, LOSSY],
  ['flac.oga', 8000, 2 ** -15],
];
const ONE_OF_EACH = ['stereo.mp3', 'stereo.flac', 'stereo.ogg', 'stereo.opus', 'flac.oga'];

test.each(FILES)('%s gives what was encoded, with no delay and no padding', async (name, rate, tolerance) => {
  const audio = await loadAudio(fixture(`audio/${name}`));
  expect([audio.sampleRate, audio.samples.length]).toEqual([rate, Math.ceil(rate / 2)]);
  expect(errorOf(audio)).toBeLessThan(tolerance);
});

test('an MP3 file whose encoder left no note keeps its delay, and may start and end inside a frame', async () => {
  const file = read('unnoted.mp3');
  const whole = await load(file);
  expect(errorOf(whole, 1105)).toBeLessThan(LOSSY);
  expect((await load(file.subarray(100, -100))).samples).toHaveLength(whole.samples.length - 2 * 1152);
});

describe('tags change nothing:', () => {
  const id3 = (body, flags = 0) => {
    const size = [21, 14, 7, 0].map((shift) => (body.length >> shift) & 127);
    return joined('ID3', [4, 0, flags, ...size], body, flags ? '3DI.......' : '');
  };
  // What is in a tag must not be taken for sound.
  const picture = read('unnoted.mp3');
  const apeFooter = Buffer.from('APETAGEX'.padEnd(32, '\0'));
  apeFooter.writeUInt32LE(picture.length + 32, 12);

  test.each(ONE_OF_EACH)('%s', async (name) => {
    const file = read(name);
    const expected = await load(file);
    expect(await load(joined(id3(picture), id3('title', 0x10), file))).toEqual(expected);
    expect(await load(joined(file, 'TAG'.padEnd(128)))).toEqual(expected);
    expect(await load(joined(file, picture, apeFooter, 'TAG'.padEnd(128)))).toEqual(expected);
  });

  test('nor do zeros around the frames of an MP3 file', async () => {
    const [file, zeros] = [read('low.mp3'), Buffer.alloc(50_000)];
    expect(await load(joined(id3('title'), zeros, file, zeros))).toEqual(await load(file));
  });
});

test.each(['stereo.mp3', 'low.mp3', 'stereo.ogg', 'stereo.opus', 'flac.oga'])(
  '%s twice over gives its sound twice',
  async (name) => {
    const { samples } = await load(read(name));
    expect((await load(joined(read(name), read(name)))).samples).toEqual(Float32Array.from([...samples, ...samples]));
  },
);

test('a FLAC file that was written to a pipe, and so has no length, is read', async () => {
  expect(await load(read('stereo.flac').fill(0, 22, 26))).toEqual(await load(read('stereo.flac')));
});

test('an Ogg recording that stopped between two pages gives what is there', async () => {
  const file = read('stereo.opus');
  const [{ samples }, whole] = [await load(file.subarray(0, file.lastIndexOf('OggS'))), await load(file)];
  expect(samples.length).toBeGreaterThan(12_000);
  expect(samples).toEqual(whole.samples.slice(0, samples.length));
});

describe('a file is refused', () => {
  const without = (file, start, end) => joined(file.subarray(0, start), file.subarray(end));
  const pages = read('stereo.opus')
    .toString('latin1')
    .split(/(?=OggS)/);

  test.each([
    [/ends with its ID3 tag/, read('stereo.mp3').subarray(0, 20)],
    [/no whole MP3 frame/, read('low.mp3').subarray(0, 100)],
    [/has 12 of its 21 MP3 frames/, read('stereo.mp3').subarray(0, 5500)],
    [/MP3 frames break off after 0\.3 s/, without(read('unnoted.mp3'), 2000, 2010)],
    [/changes its rate from 8000 to 16000 Hz/, joined(read('low.mp3'), read('mono.mp3'))],
    [/FLAC header breaks off/, read('stereo.flac').subarray(0, 30)],
    [/of its 4000 samples/, read('stereo.flac').subarray(0, -1)],
    [/of its 4000 samples/, read('stereo.flac').fill(7, 2000, 2002)],
    [/in no whole FLAC frame/, read('stereo.flac').fill(0, 22, 26).fill(7, 2000, 2002)],
    [/Ogg pages break off/, read('stereo.opus').subarray(0, -1)],
    [/wrong checksum/, read('stereo.ogg').fill(7, 4500, 4502)],
    [/page is missing/, joined(...pages.toSpliced(3, 1))],
    [/several tracks/, read('tracks.ogg')],
    [/no Vorbis, Opus or FLAC sound/, read('speex.ogg')],
  ])('with %s', async (message, bytes) => {
    const error = await load(bytes).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(FormatError);
    expect(error.message).toMatch(/^talk /);
    expect(error.message).toMatch(message);
  });

  test('before it is decoded, if it is too long', async () => {
    await expect(load(read('stereo.flac').fill(0x7f, 22, 26))).rejects.toThrow(LimitError);
    // These are the smallest frames there are, of 24 bytes and 576 samples.
    const frames = Buffer.alloc(24 * 1_900_000, joined([0xff, 0xf3, 0x14, 0xc0], Buffer.alloc(20)));
    await expect(load(frames)).rejects.toThrow(/the limit is 1073741824; split the recording/);
  });
});

test.each(ONE_OF_EACH)('%s, cut or changed anywhere, gives sound or a typed error', async (name) => {
  // The decoders report to the console too.
  const quiet = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => quiet.mockRestore());
  const place = fc.oneof(fc.nat(100), fc.nat(read(name).length - 1));
  const property = fc.asyncProperty(place, fc.option(fc.nat(255)), async (at, byte) => {
    const file = byte === null ? read(name).subarray(0, at) : read(name).fill(byte, at, at + 1);
    const result = await load(file).catch((error) => error);
    expect(result).toSatisfy(
      (it) => it instanceof FormatError || it instanceof LimitError || it.samples?.every(Number.isFinite),
    );
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

test('a timer can abort the decoding', async () => {
  const long = joined(...Array(3000).fill(read('unnoted.mp3')));
  await expect(loadAudio(long, { signal: AbortSignal.timeout(100) })).rejects.toThrow(/timeout/);
});
