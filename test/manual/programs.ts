// Type-checks and runs the manual's programs as a user would: outside the repository, on the built packages.
import { execFile } from 'node:child_process';
import { mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { transformSync } from 'esbuild';
import { onTestFinished } from 'vitest';
import { root } from '../../scripts/programs.js';
import { tool } from '../../scripts/workspace.js';
import { needsWebGpu, type Program } from './pages.js';

/** What is wrong with the types of these programs, each problem with its page and line. */
export async function typeErrorsOf(programs: Program[]): Promise<string> {
  const compilerOptions = {
    target: 'es2022',
    lib: ['es2023', 'dom', 'dom.iterable', 'dom.asynciterable'],
    module: 'nodenext',
    moduleDetection: 'force',
    types: ['node', '@webgpu/types'],
    strict: true,
    allowJs: true,
    checkJs: true,
    skipLibCheck: true,
    noEmit: true,
  };
  const files = programs.map((program, index) => ({ ...program, name: `block-${index}.${program.language}` }));
  const cwd = project(Object.fromEntries(files.map(({ name, source }) => [name, source])));
  let errors = '';
  for (const language of ['js', 'ts']) {
    const names = files.filter((file) => file.language === language).map(({ name }) => name);
    if (names.length === 0) continue;
    // Plain JavaScript has no place for the types of parameters.
    const config = { compilerOptions: { ...compilerOptions, noImplicitAny: language === 'ts' }, files: names };
    writeFileSync(join(cwd, 'tsconfig.json'), JSON.stringify(config));
    errors += (await run([...tool('typescript', 'tsc'), '--pretty', 'false'], cwd)).failure;
  }
  return errors.replace(/block-(\d+)\.[jt]s\((\d+),\d+\)/g, (_, index, line) => `${programs[index].page}:${line}`);
}

/** Runs a program in a process and a folder of its own, and gives what went wrong, with the page and line. */
export async function failureOf(program: Program): Promise<string> {
  const { page, line, language, source, outputs } = program;
  const isTest = /from '(.*\/)?vitest'/.test(source);
  const name = isTest ? 'block.test.js' : 'block.js';
  const stripped = { loader: 'ts', target: 'es2022', sourcemap: 'inline', sourcefile: name } as const;
  const cwd = project({
    [name]: language === 'ts' ? transformSync(source, stripped).code : source,
    'prelude.js': preludeOf(program),
    'vitest.config.js': String.raw`export default {
      test: { setupFiles: ['./prelude.js'], server: { deps: { external: [/\/dist\//] } } },
    };`,
  });
  const node = [process.execPath, '--enable-source-maps', '--import', './prelude.js', name];
  const { failure, stdout } = await run(isTest ? [...tool('vitest'), 'run'] : node, cwd);
  if (failure) return `${page}:${line}: the block fails\n${failure.replace(/[^\s(]*block(\.test)?\.js/g, page)}`;

  // Node's way of laying out a list is not the page's.
  const bare = (text: string) => text.replace(/[\s'"]/g, '');
  return outputs
    .filter(({ text }) => !bare(stdout).includes(bare(text)))
    .map((output) => `${page}:${output.line}: the block prints something else:\n${stdout}`)
    .join('\n');
}

/** Forbids downloads, and starts a backend for a program that registers none. */
function preludeOf(program: Program): string {
  const offline = `globalThis.fetch = (url) => {
    console.error(\`It fetches \${url}. Mark the block "download".\`);
    process.exit(1);
  };`;
  if (program.source.includes('registerBackend(')) return offline;
  const backend = needsWebGpu(program) ? 'webgpu' : 'cpu';
  return `import { init, registerBackend } from '@tensorloom/core';
    import { ${backend} } from '@tensorloom/backend-${backend}';
    ${offline}
    registerBackend(${backend}());
    await init();`;
}

/** A folder with these files and the repository's dependencies, which lasts as long as the test. */
function project(files: Record<string, string>): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'tensorloom-manual-')));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  symlinkSync(join(root, 'node_modules'), join(folder, 'node_modules'), 'junction');
  for (const [name, text] of Object.entries({ 'package.json': '{ "type": "module" }', ...files }))
    writeFileSync(join(folder, name), text);
  return folder;
}

function run([command, ...args]: string[], cwd: string): Promise<{ failure: string; stdout: string }> {
  // With an empty cache, a model that is there already cannot hide a download.
  const env = { ...process.env, NO_COLOR: '1', FORCE_COLOR: undefined, XDG_CACHE_HOME: join(cwd, 'cache') };
  return new Promise((resolve) => {
    execFile(command, args, { cwd, env, timeout: 110_000 }, (error, stdout, stderr) =>
      resolve({ stdout, failure: error ? `${stdout}${stderr}Ended with ${error.signal ?? error.code}\n` : '' }),
    );
  });
}
