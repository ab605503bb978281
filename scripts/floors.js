// Part of `npm run lint`: checks that imports go down and never up. An `import type` is gone at run time, and may go anywhere.
import { readdirSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';

/** From the ground up. The files at the top of `src` may import all of them. */
const CORE_FLOORS = ['data', 'kernel', 'device', 'tensor', 'ops', 'transforms'];

const LIBRARY = ['core', 'core/fused', 'core/toolkit'];
/**
 * The entry points of ours that each package may import, types included.
 * @type {Record<string, string[]>}
 */
const ALLOWED = {
  core: [],
  'backend-cpu': ['core/backend'],
  'backend-wasm': ['core/backend'],
  'backend-webgpu': ['core/backend'],
  nn: LIBRARY,
  io: LIBRARY,
  numerics: LIBRARY,
  models: [...LIBRARY, 'nn', 'io', 'numerics'],
  onnx: ['core', 'core/toolkit', 'nn', 'io', 'numerics', 'backend-cpu'],
  serve: [...LIBRARY, 'io', 'models', 'backend-cpu', 'backend-wasm', 'backend-webgpu'],
  conformance: [...LIBRARY, 'core/backend', 'backend-cpu'],
};

const IMPORT = /^(?:import|export)\s+(type\s)?(?:[^;'"]*?\sfrom\s+)?'([^']+)';/gm;

/** @typedef {Map<string, Set<string>>} Graph */

/**
 * What is wrong with the imports of the packages in a folder.
 * @param {string} packages
 */
export function faultsOfImports(packages) {
  return readdirSync(packages).flatMap((name) => {
    const source = join(packages, name, 'src');
    const files = readdirSync(source, { recursive: true, encoding: 'utf8' }).filter((file) => file.endsWith('.ts'));
    const texts = new Map(files.map((file) => [file.replaceAll('\\', '/'), readFileSync(join(source, file), 'utf8')]));
    return faultsInPackage(name, texts).map((fault) => `${name}: ${fault}`);
  });
}

/**
 * @param {string} name
 * @param {Map<string, string>} texts The package's sources, by their paths in `src`.
 */
export function faultsInPackage(name, texts) {
  /** @type {string[]} */
  const faults = [];
  /** @type {Graph} */
  const graph = new Map();
  for (const [file, text] of texts) {
    for (const [, isType, specifier] of text.matchAll(IMPORT)) {
      const entry = specifier.match(/^@tensorloom\/(.*)/)?.[1];
      if (entry && !ALLOWED[name]?.includes(entry)) faults.push(`${file} may not import ${specifier}`);
      if (isType || !specifier.startsWith('.')) continue;
      const target = posix.join(posix.dirname(file), specifier).replace(/\.js$/, '.ts');
      if (name === 'core' && floorOf(target) > floorOf(file))
        faults.push(`${file} imports ${target}, which is above it`);
      link(graph, file, target);
      // A folder depends on each folder beside it that one of its files imports from.
      const [from, to] = [file, target].map((path) => path.split('/').slice(0, -1));
      const fork = from.findIndex((folder, depth) => folder !== to[depth]);
      if (fork >= 0 && fork < to.length) link(graph, folderAt(from, fork), folderAt(to, fork));
    }
  }
  return [...faults, ...cyclesIn(graph).map((cycle) => `a cycle of imports: ${cycle.join(' → ')}`)];
}

/** @param {string} file */
function floorOf(file) {
  const floor = CORE_FLOORS.indexOf(file.split('/')[0]);
  return floor < 0 ? CORE_FLOORS.length : floor;
}

/** @type {(folders: string[], depth: number) => string} */
const folderAt = (folders, depth) => `${folders.slice(0, depth + 1).join('/')}/`;

/** @type {(graph: Graph, from: string, to: string) => void} */
const link = (graph, from, to) => void graph.set(from, (graph.get(from) ?? new Set()).add(to));

/** @param {Graph} graph */
function cyclesIn(graph) {
  /** @type {string[][]} */
  const cycles = [];
  const done = new Set();
  /** @type {(node: string, path: string[]) => void} */
  const visit = (node, path) => {
    if (path.includes(node)) cycles.push([...path.slice(path.indexOf(node)), node]);
    else if (!done.has(node)) {
      for (const next of graph.get(node) ?? []) visit(next, [...path, node]);
      done.add(node);
    }
  };
  for (const node of graph.keys()) visit(node, []);
  return cycles;
}
