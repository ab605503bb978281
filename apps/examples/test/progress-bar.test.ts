import { expect, test } from 'vitest';
import { ProgressBar } from '../dist/progress-bar.js';

function record(terminal) {
  const writes = [];
  return { writes, bar: new ProgressBar({ ...terminal, write: (text) => writes.push(text) }) };
}

test('a log gets a line for each tenth of a large file, and one for a small file', () => {
  const { bar, writes } = record({ isTTY: false });
  for (let loaded = 0; loaded <= 2e7; loaded += 1e4) bar.update({ file: 'weights', loaded, total: 2e7 });
  for (const loaded of [0, 300, 600]) bar.update({ file: 'config', loaded, total: 600 });
  bar.close();
  expect(writes).toHaveLength(11);
  expect(writes[4]).toBe('[##########----------]  50% of 20.0 MB  weights\n');
  expect(writes[9]).toBe('[####################] 100% of 20.0 MB  weights\n');
  expect(writes[10]).toBe('[####################] 100% of 600 B  config\n');
});

test('a terminal gets one line that is redrawn, fits, and is ended once', () => {
  const { bar, writes } = record({ isTTY: true, columns: 28 });
  for (const loaded of [0, 0, 25, 100]) bar.update({ file: 'weights', loaded, total: 100 });
  bar.close();
  expect(writes).toEqual([
    '\r[--------------------]   0%\x1b[K',
    '\r[#####---------------]  25%\x1b[K',
    '\r[####################] 100%\x1b[K',
    '\n',
  ]);
});

test('a file of unknown size shows its bytes, and an error after it starts on a new line', () => {
  const { bar, writes } = record({ isTTY: true });
  bar.update({ file: 'weights', loaded: 3e6, total: undefined });
  bar.close();
  expect(writes).toEqual(['\r3.0 MB  weights\x1b[K', '\n']);
});
