import { loadAudio } from '@tensorloom/models';

export async function decode(bytes) {
  const { samples, sampleRate } = await loadAudio(Uint8Array.from(bytes));
  return { samples: [...samples], sampleRate };
}
