import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { loadSafetensors } from '@tensorloom/io';
import { root } from '../../scripts/programs.js';

/** Runs `npm start -- train` on the reference backend. */
export function train(...flags) {
  const main = join(root, 'apps/examples/dist/main.js');
  return promisify(execFile)(process.execPath, [main, 'train', '--backend', 'cpu', ...flags]);
}

/** Has `train` go on from a checkpoint, which stays as it is, and gives the loss of each step from the first. */
export async function resumedLosses(path, steps) {
  const folder = mkdtempSync(join(tmpdir(), 'tensorloom-checkpoint-'));
  try {
    const next = join(folder, 'next.safetensors');
    await train('--resume', path, '--steps', String(steps), '--checkpoint', next);
    return await (await loadSafetensors(next)).tensors.get('losses').array();
  } finally {
    rmSync(folder, { recursive: true });
  }
}
