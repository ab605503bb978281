import { expect, test } from 'vitest';
import { read } from './pages.js';
import { typeErrorsOf } from './programs.js';

const PAGE = 'docs/guides/coming-from.md';
const PACKAGES = ['core', 'nn', 'io'];
/** What the tables call an instance of each. */
const OWNERS = {
  x: 'core.Tensor',
  v: 'core.Variable',
  device: 'core.Device',
  module: 'nn.Module',
  optimizer: 'nn.Optimizer',
};

/** Types that exist only if the names in a row's third column do, and the options in their braces. */
function typesFor(row: string): string[] {
  const cell = row.startsWith('|') ? row.split('|')[3] : '';
  return [...cell.matchAll(/`([^`(]+)(.*?)`/g)].flatMap(([, path, args]) => {
    const [name, owner] = path.split('.').reverse();
    const type = `${owner ? OWNERS[owner] : 'Exports'}['${name}']`;
    const options = /\{ (.*) \}/.exec(args)?.[1].split(', ') ?? [];
    return [type, ...options.map((option) => `OptionsOf<${type}>['${option}']`)];
  });
}

test('each of our names in the tables exists', async () => {
  const rows = read(PAGE).split('\n').map(typesFor);
  expect(rows.flat().length).toBeGreaterThan(90);
  const source = [
    ...rows.map((types, line) => `type Line${line} = [${types}];`),
    ...PACKAGES.map((name) => `import * as ${name} from '@tensorloom/${name}';`),
    `type Exports = ${PACKAGES.map((name) => `typeof ${name}`).join(' & ')};`,
    'type OptionsOf<F extends (...args: never) => unknown> = Required<Parameters<F>> extends [...unknown[], infer Last] ? Last : {};',
  ].join('\n');
  expect(await typeErrorsOf([{ page: PAGE, line: 1, language: 'ts', source, downloads: false, outputs: [] }])).toBe('');
});
