// Playwright drives only its own build of Firefox, so here the page asks a server for calls to make, and posts their outcomes.
import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { bundle } from './bundle.js';

const PAGE = `<!doctype html><link rel="icon" href="data:,"><script type="module">
  const page = import('/page.js');
  for (let outcome = {}; ; ) {
    const { name, args } = await (await fetch('/next', { method: 'POST', body: JSON.stringify(outcome) })).json();
    outcome = await page
      .then(async (exports) => ({ result: await exports[name](...args) }))
      .catch((error) => ({ error: error + '\\n' + error.stack }));
  }
</script>`;

/** WebGPU is off on Linux. Our server is also its proxy, and refuses what Firefox would ask of its makers' hosts. */
const preferences = (port) => ({
  'dom.webgpu.enabled': true,
  'gfx.webgpu.ignore-blocklist': true,
  'network.proxy.type': 1,
  'network.proxy.http': '127.0.0.1',
  'network.proxy.http_port': port,
  'network.proxy.ssl': '127.0.0.1',
  'network.proxy.ssl_port': port,
  'network.proxy.failover_direct': false,
  'network.proxy.allow_bypass': false,
  'network.dns.disabled': true,
  'network.trr.mode': 5,
  'network.captive-portal-service.enabled': false,
  'network.connectivity-service.enabled': false,
  // These would open a tab in front of the page, whose timers would then be slowed down.
  'browser.aboutwelcome.enabled': false,
  'browser.preonboarding.enabled': false,
  'datareporting.policy.dataSubmissionEnabled': false,
});

/**
 * Opens a page in headless Firefox, with WebGPU on the Vulkan driver that `env` or our own environment names.
 * `call(name, ...args)` runs one of the exports of `entry` there. Make one call at a time.
 */
export async function openInFirefox(executable, entry, env = {}) {
  const [script] = (await bundle(entry)).outputFiles;
  const files = { '/': ['text/html', PAGE], '/page.js': ['text/javascript', script.text] };
  const page = new EventEmitter();
  const server = createServer(async (request, response) => {
    const [type, body] = files[request.url] ?? [];
    if (request.url === '/next') page.emit('idle', response, await json(request));
    else if (body) response.writeHead(200, { 'content-type': `${type}; charset=utf-8` }).end(body);
    else response.writeHead(403).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();

  const profile = mkdtempSync(join(tmpdir(), 'tensorloom-firefox-'));
  const lines = Object.entries(preferences(port)).map((pair) => `user_pref(${JSON.stringify(pair).slice(1, -1)});\n`);
  writeFileSync(join(profile, 'user.js'), lines.join(''));
  const firefox = spawn(executable, ['--headless', '--no-remote', '--profile', profile, `http://127.0.0.1:${port}/`], {
    env: { ...process.env, MOZ_CRASHREPORTER_DISABLE: '1', ...env },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  let log = '';
  firefox.stderr.on('data', (text) => (log += text));
  const ended = once(firefox, 'exit').catch((error) => (log += error.message));

  const untilIdle = () =>
    Promise.race([once(page, 'idle'), ended.then(() => Promise.reject(new Error(`Firefox has ended:\n${log}`)))]);
  let idle = untilIdle();
  return {
    async call(name, ...args) {
      const [response] = await idle;
      idle = untilIdle();
      response.end(JSON.stringify({ name, args }));
      const [, { result, error }] = await idle;
      if (error) throw new Error(`In Firefox, ${name} failed with ${error}`);
      return result;
    },
    async close() {
      idle.catch(() => {});
      firefox.kill();
      await ended;
      server.close().closeAllConnections();
      rmSync(profile, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
