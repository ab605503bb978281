import type { LogMel } from './log-mel.js';
import { readFloats } from './read.js';

// Speech rises and falls several times a second. Hiss, hum and the rumble of a fan do not, even where they start or swell.

/** Levels are averaged over so many mels, and their median is taken over so many frames, which hides a click. */
const BAND = 16;
const STEP = 16;
/** A level that is held for this many steps, about a second, is background. */
const HELD = 7;
/** A burst stands 6 dB above the background. The features count 40 dB as 1. */
const RISE = 6 / 40;

/** The frames of the window from the frame `seek` on at which some band is briefly louder than its background. */
export async function findBursts(mel: LogMel, seek: number): Promise<number[]> {
  const frames = mel.framesHeard(seek);
  const features = await readFloats(() => mel.window(seek).slice(null, null, [0, frames]));
  const mels = features.length / frames;
  const starts = range(0, Math.max(1, Math.floor(frames / STEP))).map((step) => step * STEP);

  const rises = range(0, Math.ceil(mels / BAND)).map((band) => {
    const rows = range(band * BAND, Math.min(mels, (band + 1) * BAND));
    const levelAt = (frame: number) => rows.reduce((sum, row) => sum + features[row * frames + frame], 0) / rows.length;
    return aboveBackground(starts.map((start) => median(range(start, Math.min(frames, start + STEP)).map(levelAt))));
  });
  return starts.filter((_, step) => rises.some((band) => band[step] > RISE));
}

/** The background at a step is the highest level that some stretch around it never falls below. */
function aboveBackground(levels: readonly number[]): number[] {
  const floors = range(0, Math.max(1, levels.length - HELD + 1)).map((at) => Math.min(...levels.slice(at, at + HELD)));
  return levels.map((level, at) => level - Math.max(...floors.slice(Math.max(0, at - HELD + 1), at + 1)));
}

function median(values: number[]): number {
  return values.sort((a, b) => a - b)[values.length >> 1];
}

function range(start: number, end: number): number[] {
  return Array.from({ length: end - start }, (_, i) => start + i);
}
