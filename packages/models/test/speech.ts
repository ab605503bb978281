import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';

export const fixture = (name) => join(import.meta.dirname, 'fixtures', name);
export const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));

export const TINY_WHISPER = fixture('tiny-whisper');
export const recorded = readJson(`${TINY_WHISPER}.expected.json`);
export const recordedSpeech = readJson(fixture('speech.expected.json'));
export const ENGLISH_ONLY = { is_multilingual: false, lang_to_id: null, task_to_id: null, forced_decoder_ids: null };

const HEADER_BYTES = 44;
const pcm = new Int16Array(new Uint8Array(readFileSync(fixture('weaver.wav'))).buffer, HEADER_BYTES);

/** So many samples of the spoken clip, which is repeated where it is too short. */
export function spoken(count = pcm.length, first = 0) {
  const samples = Float32Array.from({ length: count }, (_, i) => pcm[(first + i) % pcm.length] / 2 ** 15);
  return { samples, sampleRate: 16000 };
}

/** The same noise as scripts/make-speech-fixtures.py makes. */
export function hiss(seconds, level = 0.006) {
  let state = 1;
  return Float32Array.from({ length: seconds * 16000 }, () => {
    state = (state * 48271) % 2147483647;
    return (state / 2147483647 - 0.5) * level;
  });
}

/** The hum of the mains, with its third harmonic. */
export function hum(seconds, hertz = 50) {
  const wave = (i) => Math.sin((2 * Math.PI * hertz * i) / 16000);
  return Float32Array.from({ length: seconds * 16000 }, (_, i) => 0.05 * wave(i) + 0.02 * wave(3 * i));
}

/** A recording of these samples, one part after another. */
export function inTurn(...parts) {
  return { samples: new Float32Array(new Uint8Array(Buffer.concat(parts.map(bytesOf))).buffer), sampleRate: 16000 };
}

/** The words of transformers as we give them. It lets a time run past the end of the recording. */
export function wordsWithin(words, { samples }) {
  const time = (seconds) => expect.closeTo(Math.min(seconds, samples.length / 16000), 6);
  return words.map(({ text, start, end }) => ({ text, start: time(start), end: time(end) }));
}

/** A copy of the tiny checkpoint with other settings, given by the name of their file. */
export function editedWhisper(edits) {
  const folder = mkdtempSync(join(tmpdir(), 'tensorloom-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  cpSync(TINY_WHISPER, folder, { recursive: true });
  for (const [name, settings] of Object.entries(edits)) {
    const path = join(folder, `${name}.json`);
    writeFileSync(path, JSON.stringify({ ...readJson(path), ...settings }));
  }
  return folder;
}

/** A chunk of a RIFF file. `size` is what its header claims. */
export function chunk(id, body, { size = body.length, padded = true } = {}) {
  const header = Buffer.from(`${id}....`);
  header.writeUInt32LE(size, 4);
  return Buffer.concat([header, Buffer.from(body), Buffer.alloc(padded ? body.length % 2 : 0)]);
}

export function formatChunk({ tag = 1, channels = 1, rate = 16000, bits = 16, frameBytes, extensible = false } = {}) {
  const body = Buffer.alloc(extensible ? 40 : 16);
  body.writeUInt16LE(extensible ? 0xfffe : tag, 0);
  body.writeUInt16LE(channels, 2);
  body.writeUInt32LE(rate, 4);
  body.writeUInt16LE(frameBytes ?? channels * Math.ceil(bits / 8), 12);
  body.writeUInt16LE(bits, 14);
  if (extensible) body.writeUInt16LE(tag, 24);
  return chunk('fmt ', body);
}

export const riff = (...chunks) => chunk('RIFF', Buffer.concat([Buffer.from('WAVE'), ...chunks]), { padded: false });
export const bytesOf = (array) => new Uint8Array(array.buffer);
