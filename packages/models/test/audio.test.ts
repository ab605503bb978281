import { readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { ArgumentError, FormatError } from '@tensorloom/core';
import { FileError } from '@tensorloom/io';
import { loadAudio } from '@tensorloom/models';
import { describe, expect, test } from 'vitest';
import { bytesOf, chunk, fixture, formatChunk, riff, spoken } from './speech.js';

const hex = (text) => Buffer.from(text.replaceAll(' ', ''), 'hex');
const samplesOf = async (audio) => [...(await loadAudio(audio)).samples];

describe('a WAV file', () => {
  const SAMPLES = [-1, 0, 0.5];
  const PCM = hex('0080 0000 0040');
  const [format, data] = [formatChunk(), chunk('data', PCM)];
  const list = chunk('LIST', Buffer.from('INFOodd'));

  test('comes from a path, a URL, a Blob or bytes', async () => {
    const path = fixture('weaver.wav');
    const bytes = new Uint8Array(readFileSync(path));
    const offset = Uint8Array.from([0, ...bytes]).subarray(1);
    for (const source of [path, pathToFileURL(path), new Blob([bytes]), bytes.buffer, offset]) {
      const { samples, sampleRate } = await loadAudio(source);
      expect(sampleRate).toBe(16000);
      expect(Buffer.compare(bytesOf(samples), bytesOf(spoken().samples))).toBe(0);
    }
    await expect(loadAudio(fixture('absent.wav'))).rejects.toThrow(FileError);
  });

  test.each([
    [{ bits: 8 }, hex('00 80 c0'), SAMPLES],
    [{ bits: 12 }, PCM, SAMPLES],
    [{ bits: 16, frameBytes: 4 }, PCM, SAMPLES],
    [{ bits: 24 }, hex('000080 ffffff 010040'), [-1, -(2 ** -23), 0.5 + 2 ** -23]],
    [{ bits: 32 }, hex('00000080 01000000 00000040'), [-1, 2 ** -31, 0.5]],
    [{ tag: 3, bits: 32 }, bytesOf(Float32Array.of(-1, 0, 1.5)), [-1, 0, 1.5]],
    [{ tag: 3, bits: 64 }, bytesOf(Float64Array.from(SAMPLES)), SAMPLES],
    [{ tag: 6, bits: 8 }, hex('d5 55 aa 2a c5'), [8, -8, 32256, -32256, 264].map((value) => value / 2 ** 15)],
    [{ tag: 7, bits: 8 }, hex('ff 7e 80 00 ef'), [0, -8, 32124, -32124, 132].map((value) => value / 2 ** 15)],
    [{ channels: 2 }, hex('0080 0000 0040 0020'), [-0.5, 0.375]],
    [{ channels: 6, bits: 8 }, hex('00 00 00 80 80 80'), [-0.5]],
  ])('of %o is read, plain or extensible', async (settings, body, expected) => {
    for (const extensible of [false, true]) {
      expect(await samplesOf(riff(formatChunk({ ...settings, extensible }), chunk('data', body)))).toEqual(expected);
    }
  });

  const sizes = chunk('ds64', bytesOf(BigUint64Array.of(0n, 6n, 3n)));
  const rf64 = riff(sizes, format, chunk('data', PCM, { size: 0xffffffff }), list).fill('RF64', 0, 4);
  const bigEndian = hex('52494658 0000002d 57415645 666d7420 00000010 0001 0001 00003e80 0000bb80 0003 0018');

  test.each([
    ['odd chunks around the sound', riff(list, format, list, data, list)],
    ['an odd chunk without its padding', riff(format, chunk('note', [1, 2, 3], { padded: false }), data)],
    ['its format last', riff(data, format)],
    ['a tag after its end', Buffer.concat([riff(format, data), Buffer.from('TAG and then some title')])],
    ['sizes of 0', riff(format, chunk('data', PCM, { size: 0 })).fill(0, 4, 8)],
    ['sizes of 0xFFFFFFFF', riff(format, chunk('data', PCM, { size: 0xffffffff })).fill(255, 4, 8)],
    ['its end cut off inside a sample', riff(format, chunk('data', [...PCM, 7], { size: 100, padded: false }))],
    ['64-bit sizes', rf64],
    ['big-endian numbers', Buffer.concat([bigEndian, hex('64617461 00000009 800000 000000 400000')])],
  ])('with %s is read', async (_, file) => {
    expect(await loadAudio(file)).toEqual({ samples: Float32Array.from(SAMPLES), sampleRate: 16000 });
  });

  test('with no sound has no samples, whatever follows', async () => {
    expect(await samplesOf(riff(format, chunk('data', [])))).toEqual([]);
    expect(await samplesOf(riff(format, chunk('data', []), list))).toEqual([]);
  });

  test.each([
    [/is empty/, Buffer.alloc(0)],
    [/but an AAC file; convert it/, Buffer.from('ID3\x04\0\0\0\0\0\0\xff\xf1', 'latin1')],
    [/but an MP4 or M4A file/, Buffer.from('\0\0\0\x20ftypM4A ')],
    [/but a WebM/, hex('1a45dfa3')],
    [/but an HTML/, Buffer.from('<!DOCTYPE html>')],
    [/is not a WAV, MP3, FLAC or Ogg file; convert it/, PCM],
    [/no data chunk/, riff(format)],
    [/no fmt chunk/, riff(data)],
    [/fmt chunk is too short/, riff(chunk('fmt ', [1, 0, 1, 0]), data)],
    [/holds IMA ADPCM audio/, riff(formatChunk({ tag: 17, bits: 4 }), data)],
    [/holds format 0x123 audio/, riff(formatChunk({ tag: 0x123, extensible: true }), data)],
    [/holds samples of 16 bits/, riff(formatChunk({ tag: 3 }), data)],
    [/holds samples of 24 bits in 4 bytes/, riff(formatChunk({ bits: 24, frameBytes: 4 }), data)],
    [/0 channels/, riff(formatChunk({ channels: 0 }), data)],
    [/sampleRate is 0/, riff(formatChunk({ rate: 0 }), data)],
    [/sample 1 is NaN/, riff(formatChunk({ tag: 3, bits: 32 }), chunk('data', bytesOf(Float32Array.of(0, NaN))))],
  ])('is refused with %s', async (message, bytes) => {
    const error = await loadAudio(new File([bytes], 'talk.wav')).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(FormatError);
    expect(error.message).toMatch(/^talk\.wav /);
    expect(error.message).toMatch(message);
  });

  test('cut anywhere gives the samples that are left, or a FormatError', async () => {
    const file = riff(formatChunk({ extensible: true }), list, data);
    const sound = file.length - PCM.length;
    for (let length = 0; length < file.length; length++) {
      const loading = samplesOf(file.subarray(0, length));
      if (length < sound) await expect(loading).rejects.toThrow(FormatError);
      else expect(await loading).toEqual(SAMPLES.slice(0, Math.floor((length - sound) / 2)));
    }
  });
});

describe('channels', () => {
  const { samples: voice } = spoken();
  const scaled = (gain, offset = 0) => voice.map((value) => value * gain + offset);
  const mixOf = async (...channels) => {
    const count = channels.length;
    const frames = new Float32Array(count * voice.length).map((_, i) => channels[i % count][Math.floor(i / count)]);
    const file = riff(formatChunk({ tag: 3, bits: 32, channels: count }), chunk('data', bytesOf(frames)));
    return (await loadAudio(file)).samples;
  };
  const distance = (a, b) => a.reduce((most, value, i) => Math.max(most, Math.abs(value - b[i])), 0);

  test.each([
    ['are mirrored', [1, -1], 1],
    ['are mirrored, one a little louder', [1, -1.1], 1],
    ['cancel in pairs', [0, 1, -1, 0.5, -0.5], 1],
    ['cancel three ways', [1, -0.5, -0.5], 1],
    ['agree', [1, 0.5], 0.75],
    ['have one that is dead', [0, 1], 0.5],
    ['hardly cancel', [1, -0.25], 0.375],
  ])('that %s keep the sound', async (_, gains, gain) => {
    expect(distance(await mixOf(...gains.map((each) => scaled(each))), scaled(gain))).toBeLessThan(1e-6);
  });

  test('that cancel around a shared offset keep the sound', async () => {
    expect(distance(await mixOf(scaled(0.1, 0.3), scaled(-0.1, 0.3)), scaled(0.1, 0.3))).toBe(0);
  });

  test('that cancel in only a part of the recording keep all of it', async () => {
    const right = voice.map((value, i) => (i < 2 ** 15 ? value : -value));
    expect(distance(await mixOf(voice, right), voice)).toBe(0);
  });
});

test.each([
  [undefined, /must be an audio file .* or \{ samples, sampleRate \}/],
  [new Float32Array(4), /or \{ samples, sampleRate \}, but is an object \(Float32Array\)/],
  [{ samples: new Int16Array(4), sampleRate: 16000 }, /floats between -1 and 1/],
  [{ samples: [[0], [0]], sampleRate: 16000 }, /one channel/],
  [{ samples: [0] }, /sampleRate is undefined/],
  [{ samples: [0], sampleRate: 44.1 }, /sampleRate is 44.1, and must be a whole number of hertz/],
  [{ samples: [0, -12000], sampleRate: 16000 }, /sample 1 is -12000, but full scale is -1 to 1/],
  [{ samples: [0, Infinity], sampleRate: 16000 }, /sample 1 is Infinity/],
])('%o is not audio', async (audio, message) => {
  await expect(loadAudio(audio)).rejects.toThrow(ArgumentError);
  await expect(loadAudio(audio)).rejects.toThrow(message);
});

describe.each([8000, 11025, 22050, 32000, 44100, 44101, 48000, 96000, 192000])('resampling from %i Hz', (rate) => {
  const tone = (frequency, sampleRate) => (_, i) => Math.sin((2 * Math.PI * frequency * i) / sampleRate + 1);

  /** How far a tone comes out from `expected`, away from the ends. */
  async function errorAt(frequency, expected) {
    const samples = Float32Array.from({ length: Math.round(rate / 5) }, tone(frequency, rate));
    const result = await loadAudio({ samples, sampleRate: rate }, { sampleRate: 16000 });
    expect(result.samples).toHaveLength(3200);
    return Math.max(...result.samples.map((value, i) => Math.abs(value - expected(value, i))).subarray(100, -100));
  }

  test('keeps the level and the phase of a tone, and adds nothing', async () => {
    const highest = 0.88 * (Math.min(rate, 16000) / 2);
    // An odd rate's samples may be a two-thousandth of a sample early or late.
    const tolerance = rate === 44101 ? 6e-4 : 1e-4;
    for (const frequency of [0, 440, highest]) {
      expect(await errorAt(frequency, tone(frequency, 16000))).toBeLessThan(tolerance);
    }
  });

  if (rate < 16000) return;
  test('folds nothing back from above 8 kHz', async () => {
    for (const frequency of [8000, 8050, 9000, 0.49 * rate]) {
      expect(await errorAt(frequency, () => 0)).toBeLessThan(10 ** (-85 / 20));
    }
  });
});

test('a long resampling has no seams, and a timer can abort it', async () => {
  const audio = { samples: new Float32Array(200_000).fill(0.5), sampleRate: 8000 };
  const { samples } = await loadAudio(audio, { sampleRate: 16000 });
  expect(samples.subarray(100, -100).every((value) => Math.abs(value - 0.5) < 1e-6)).toBe(true);
  await expect(loadAudio(audio, { sampleRate: 96000, signal: AbortSignal.timeout(1) })).rejects.toThrow(/timeout/);
});
