import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { GROUPS } from '../src/operators/index.js';

const PAGE = fileURLToPath(new URL('../../../docs/reference/onnx-operators.md', import.meta.url));

test("the manual's table lists the operators that there are", async () => {
  const rows = Object.entries(GROUPS).map(([group, operators]) => {
    const names = Object.keys(operators).sort();
    return `| ${group} | ${names.map((name) => `\`${name}\``).join(' ')} |`;
  });
  const table = ['| Group | Operators |', '|---|---|', ...rows].join('\n');
  const page = readFileSync(PAGE, 'utf8');
  const [before, , after] = page.split(/(?<=rewrites it\. -->)|(?=<!-- The table ends)/);
  await expect(`${before}\n\n${table}\n\n${after}`).toMatchFileSnapshot(PAGE);
});
