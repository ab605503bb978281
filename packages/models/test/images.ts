import { readFileSync } from 'node:fs';
import { join } from 'node:path';

export const imagePath = (name) => join(import.meta.dirname, 'fixtures/images', name);

export const imageBytes = (name) => readFileSync(imagePath(name));
