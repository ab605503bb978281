import { readFileSync } from 'node:fs';
import { loadAudio } from '@tensorloom/models';
import { expect, test } from 'vitest';
import { describeInChromium } from './pages.js';

describeInChromium('audio-page.js', (open) => {
  test('a minified bundle decodes each format as Node does', async () => {
    const { page, complaints } = await open();
    for (const name of ['stereo.mp3', 'stereo.flac', 'stereo.ogg', 'stereo.opus']) {
      const file = readFileSync(new URL(`../../packages/models/test/fixtures/audio/${name}`, import.meta.url));
      const { samples, sampleRate } = await loadAudio(file);
      expect(await page.evaluate((bytes) => decode(bytes), [...file])).toEqual({ samples: [...samples], sampleRate });
    }
    expect(complaints).toEqual([]);
  });
});
