import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { API_FOLDER, renderPages } from './pages.js';
import { readEntryPoints } from './surface.js';

const pages = renderPages(readEntryPoints());
rmSync(API_FOLDER, { recursive: true, force: true });
mkdirSync(API_FOLDER);
for (const [file, text] of pages) writeFileSync(join(API_FOLDER, file), text);
console.log(
  `Wrote ${pages.size} pages to docs/reference/api. A line that git diff shows as removed may break users' code.`,
);
