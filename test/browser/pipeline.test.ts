import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { fixture, recorded } from '../../packages/models/test/checkpoints.js';
import { expectAsPython } from '../../packages/models/test/pipeline.suite.js';
import { describeInChromium } from './pages.js';

describeInChromium('pipeline-page.js', (open) => {
  test("a bundle in one file, with the code that is loaded on demand, gives what Python's pipelines give", async () => {
    const { page, complaints } = await open();
    for (const [name, [first]] of Object.entries(recorded('pipeline-tiny').calls)) {
      const folder = fixture(name);
      const files = Object.fromEntries(
        readdirSync(folder).map((file) => [file, [...readFileSync(join(folder, file))]]),
      );
      await expectAsPython(() => page.evaluate((args) => call(...args), [files, first]), first, 1e-4);
    }
    expect(complaints).toEqual([]);
  });
});
