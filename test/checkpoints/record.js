// Writes the checkpoints of the current version. It refuses to replace any: they stand for files that users have.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cpu } from '@tensorloom/backend-cpu';
import { init, manualSeed, registerBackend } from '@tensorloom/core';
import { root } from '../../scripts/programs.js';
import { readManifest } from '../../scripts/workspace.js';
import { resumedLosses, train } from './resume.js';
import { startRun } from './run.js';

const { version } = readManifest(join(root, 'packages/core'));
const folder = join(import.meta.dirname, 'fixtures', version);
if (existsSync(folder)) {
  console.error(`Version ${version} has its checkpoints already, in ${folder}.`);
  process.exit(1);
}
mkdirSync(folder, { recursive: true });

registerBackend(cpu());
await init();
manualSeed(1);
const run = startRun({ adam: { lr: 0.02, betas: [0.8, 0.95], weightDecay: 0.1 }, sgd: { lr: 0.5, momentum: 0.9 } });
await run.train(5);
writeFileSync(join(folder, 'library.safetensors'), await run.save());
// These are the losses of the unbroken run.
const library = await run.train(6);

const saved = join(folder, 'train.safetensors');
await train(...'--layers 1 --width 16 --context 4 --batch 4 --dropout 0.1 --steps 6'.split(' '), '--checkpoint', saved);
writeFileSync(join(folder, 'losses.json'), `${JSON.stringify({ library, train: await resumedLosses(saved, 12) })}\n`);
