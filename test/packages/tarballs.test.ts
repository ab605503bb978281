// What a user gets from the registry: the packed tarballs, installed into an empty project.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { publint } from 'publint';
import { formatMessage } from 'publint/utils';
import { preview } from 'vite';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { root, runQuietly } from '../../scripts/programs.js';
import { pack, tool } from '../../scripts/workspace.js';
import { findChromium, launchChromium } from '../browser/chromium.js';
import { createProject, evaluate, example, expectAnswer, manage, packages, read, useScratch } from './project.js';

const scratch = useScratch();
const projects = { npm: join(scratch, 'npm'), pnpm: join(scratch, 'pnpm') };
const tarballOf = ({ name, version }) => join(scratch, `${name.slice(1).replace('/', '-')}-${version}.tgz`);
const filesUnder = (folder) => readdirSync(folder, { recursive: true }).map((file) => join(folder, file));

/** The entries that have code for a condition. The one that needs vitest is left to vitest. */
const entriesFor = (condition) =>
  packages.flatMap(({ name, exports }) =>
    Object.keys(exports)
      .filter((path) => path !== './vitest' && (exports[path][condition] ?? exports[path].default))
      .map((path) => name + path.slice(1)),
  );
const importAll = (entries) =>
  entries.map((entry, i) => `import * as m${i} from '${entry}';\nconsole.log(m${i});\n`).join('');

beforeAll(async () => {
  await pack(scratch);
  const tarballs = packages.map(tarballOf);
  Object.values(projects).forEach(createProject);
  const flags = ['--prefix', projects.npm, '--no-audit', '--no-fund'];
  await manage('npm', ['install', '--prefer-offline', ...flags, ...tarballs], projects.npm);
  await manage('pnpm', ['add', '--prefer-offline', ...tarballs], projects.pnpm);
}, 600_000);

describe.each(packages)('$name', (manifest) => {
  const installed = join(projects.npm, 'node_modules', manifest.name);

  test('is publint clean', async () => {
    const tarball = new Uint8Array(readFileSync(tarballOf(manifest))).buffer;
    const { messages, pkg } = await publint({ pack: { tarball }, level: 'suggestion' });
    expect(messages.map((message) => formatMessage(message, pkg, { color: false }))).toEqual([]);
  });

  test('carries the licence, and a README that names its peers', () => {
    expect(read(installed, 'LICENSE')).toBe(read(root, 'LICENSE'));
    for (const name of [`# ${manifest.name}`, ...Object.keys(manifest.peerDependencies ?? {})])
      expect(read(installed, 'README.md')).toContain(name);
  });

  test('maps its code and its types to sources that it carries', () => {
    const sources = new Set(filesUnder(join(installed, 'src')));
    const built = filesUnder(join(installed, 'dist')).filter((file) => /\.(js|d\.ts)$/.test(file));
    expect(built).toContain(join(installed, 'dist/index.js'));
    // A joined entry that only passes names on has no code to map.
    for (const file of built.filter((each) => !/^((import|export) \{.*\n)+$/.test(read(each)))) {
      const [, map] = /^\/\/# sourceMappingURL=(.*)$/m.exec(read(file)) ?? [];
      expect(map, file).toBeDefined();
      const named = JSON.parse(read(dirname(file), map)).sources.map((source) => resolve(dirname(file), source));
      expect(named.filter((source) => !sources.has(source))).toEqual([]);
    }
  });
});

describe.each(Object.entries(projects))('installed with %s', (_, project) => {
  test('every entry imports without a sound, and exports something', async () => {
    const script = `for (const entry of ${JSON.stringify(entriesFor('node'))})
      if (Object.keys(await import(entry)).length === 0) console.log(entry, 'is empty');`;
    expect(await evaluate(script, project)).toMatchObject({ stdout: '', stderr: '' });
  });

  test("the README's example runs in Node", async () => {
    await expectAnswer((await evaluate(example, project)).stdout);
  });
});

test('the conformance command runs', async () => {
  const project = projects.pnpm;
  const command = tool('@tensorloom/conformance', 'tensorloom-conformance', project);
  const args = ['@tensorloom/backend-wasm', '--filter', 'pytorch/matmul', '--json', '--quiet'];
  const [report] = JSON.parse(await runQuietly('run the suite', [...command, ...args], { cwd: project }));
  expect(report.failed).toBe(0);
  expect(report.passed).toBeGreaterThan(0);
});

test('the serve command answers a request', async () => {
  const [node, command] = tool('@tensorloom/serve', 'tensorloom-serve', projects.pnpm);
  const model = join(root, 'packages/models/test/fixtures/tiny-llama');
  const server = spawn(node, [command, '--model', model, '--backend', 'wasm', '--port', '0'], { cwd: projects.pnpm });
  onTestFinished(() => void server.kill());
  const [url] = /http:\S+/.exec(String(await once(server.stdout, 'data')));
  const format = { type: 'json_schema', json_schema: { schema: { const: 'weft' } } };
  const body = JSON.stringify({ messages: [{ role: 'user', content: 'Warp?' }], response_format: format });
  const { choices } = await (await fetch(`${url}/chat/completions`, { method: 'POST', body })).json();
  expect(JSON.parse(choices[0].message.content)).toBe('weft');
});

test('the bundles for Node rename no function or class', async () => {
  const script = `for (const entry of ${JSON.stringify(entriesFor('node'))})
    for (const value of Object.values(await import(entry))) if (typeof value === 'function') console.log(value.name);`;
  const names = (await evaluate(script, projects.npm)).stdout.split('\n');
  expect(names).toContain('Tensor');
  // A bundler tells two modules' names apart by a suffix, as in `quantize$1`.
  expect(names.filter((name) => name.includes('$'))).toEqual([]);
});

test("an error's stack leads to the line of TypeScript that threw it", async () => {
  const script = `import { registerBackend } from '@tensorloom/core';
    try { registerBackend(7); } catch (error) { console.log(error.stack); }`;
  const { stdout } = await evaluate(script, projects.npm, { flags: ['--enable-source-maps'] });
  const [, file, line] = /\((.*\.ts):(\d+):\d+\)/.exec(stdout) ?? [];
  expect(relative(projects.npm, file)).toMatch(/^node_modules.@tensorloom.core.src/);
  expect(read(file).split('\n')[line - 1]).toMatch(/new \w+Error/);
});

// pnpm's project, where a package sees only what it has declared.
describe.each([
  ['nodenext', 'nodenext'],
  ['bundler', 'esnext'],
])('tsc with %s resolution', (resolution, module) => {
  const project = projects.pnpm;

  test("checks every entry's types, and compiles the README's example to a program that runs", async () => {
    writeFileSync(join(project, 'example.ts'), example);
    const mistake = "import { randn } from '@tensorloom/core';\n// @ts-expect-error\nrandn('a shape');\n";
    writeFileSync(join(project, 'entries.ts'), importAll(entriesFor('types')) + mistake);
    const flags = ['--strict', '--target', 'es2022', '--module', module, '--moduleResolution', resolution];
    const command = [...tool('typescript', 'tsc'), ...flags, '--outDir', resolution, 'example.ts', 'entries.ts'];
    await runQuietly('compile the example', command, { cwd: project });
    await expectAnswer((await evaluate(read(project, resolution, 'example.js'), project)).stdout);
  });
});

// One entry can hide what another lacks, and a backend's author imports no other.
test.each(['backend', 'fused', 'toolkit'])('the types of core/%s stand by themselves', async (entry) => {
  writeFileSync(join(projects.pnpm, 'alone.ts'), `export * from '@tensorloom/core/${entry}';`);
  const flags = ['--strict', '--noEmit', '--module', 'nodenext', '--lib', 'es2022'];
  await runQuietly('check the types', [...tool('typescript', 'tsc'), ...flags, 'alone.ts'], { cwd: projects.pnpm });
});

describe('Vite with no configuration', () => {
  const project = projects.pnpm;
  const chromium = findChromium();

  /** Builds a page into a folder of its own, and gives that and the text of its scripts. */
  async function buildPage(name, source) {
    writeFileSync(join(project, 'main.js'), source);
    writeFileSync(
      join(project, 'index.html'),
      '<link rel="icon" href="data:,"><script type="module" src="main.js"></script>',
    );
    const outDir = join(project, name);
    const options = { cwd: project, env: { NODE_ENV: 'production' } };
    const log = await runQuietly('build with Vite', [...tool('vite'), 'build', '--outDir', outDir], options);
    const scripts = filesUnder(outDir).filter((file) => file.endsWith('.js'));
    const code = scripts.map((file) => read(file)).join('\n');
    // Vite swaps a module of Node's for an empty one, and only says so. llguidance asks for one, but only where `performance` is missing.
    const swapped = log.split('\n').filter((line) => line.includes('externalized'));
    expect(swapped.filter((line) => !/"perf_hooks".*llguidance_wasm/.test(line))).toEqual([]);
    expect(code).not.toMatch(/["'`]node:|vite-browser-external|dawn\.node|\brequire\(/);
    return { outDir, code };
  }

  test('leaves nothing of Node in any entry', async () => {
    expect((await buildPage('entries', importAll(entriesFor('browser')))).code).toContain('@compute');
  });

  test('drops what is imported and not used', async () => {
    const unused = entriesFor('browser').map((entry) => `import '${entry}';`);
    const used = "import { webgpu } from '@tensorloom/backend-webgpu'; import { linear } from '@tensorloom/nn';";
    const { code } = await buildPage('shaken', `${unused.join('')} ${used} console.log(linear);`);
    expect(code).toContain('linear');
    expect(code).not.toMatch(/@compute|WebAssembly|AdamW|safetensors/);
  });

  // The browser tests say aloud when there is no Chromium.
  test.skipIf(!chromium && process.env.CI !== 'true')("minifies the README's example, and it runs", async () => {
    const { outDir, code } = await buildPage('example', example);
    expect(code).not.toMatch(/function registerBackend/);
    const server = await preview({ root: project, build: { outDir }, preview: { host: '127.0.0.1', port: 0 } });
    onTestFinished(() => server.close());
    const browser = await launchChromium(chromium);
    onTestFinished(() => browser.close());
    const page = await browser.newPage();
    const printed = new Promise((resolve, reject) => {
      page.on('console', (message) => message.type() === 'log' && resolve(message.text())).on('pageerror', reject);
    });
    await page.goto(server.resolvedUrls.local[0]);
    await expectAnswer(await printed);
  });
});

describe('listBackends() says what to install', () => {
  const script = `import { init, listBackends, registerBackend } from '@tensorloom/core';
    import { cpu } from '@tensorloom/backend-cpu';
    import { webgpu } from '@tensorloom/backend-webgpu';
    registerBackend(webgpu());
    registerBackend(cpu());
    await init();
    console.log(JSON.stringify(listBackends()));`;

  async function expectReason(advice, project, env) {
    expect(JSON.parse((await evaluate(script, project, { env })).stdout)).toMatchObject([
      { name: 'webgpu', status: 'unavailable', reason: expect.stringContaining(advice) },
      { name: 'cpu', status: 'ready' },
    ]);
  }

  test('without the webgpu package', async () => {
    const project = join(scratch, 'lean');
    createProject(project);
    const needed = packages.filter(({ name }) => script.includes(name)).map(tarballOf);
    await manage('pnpm', ['add', '--prefer-offline', '--no-optional', ...needed], project);
    await expectReason('npm install webgpu', project, { NODE_PATH: '' });
  });

  test.runIf(process.platform === 'linux')('without a driver', () =>
    expectReason('Vulkan driver', projects.npm, { VK_DRIVER_FILES: join(scratch, 'no-such-driver.json') }),
  );
});
