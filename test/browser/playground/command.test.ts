import { expect, onTestFinished, test } from 'vitest';
import { runCli } from '../../../apps/examples/test/cli.js';
import { servePlayground } from './visit.js';

test('web serves the built page alone, isolated and on loopback, and says when its port is taken', async () => {
  const { url, stop } = await servePlayground();
  onTestFinished(stop);
  const { hostname, port } = new URL(url);
  expect(hostname).toBe('127.0.0.1');
  expect(Object.fromEntries((await fetch(url)).headers)).toMatchObject({
    'cross-origin-opener-policy': 'same-origin',
    'cross-origin-embedder-policy': 'require-corp',
  });
  expect((await fetch(`${url}vite.config.js`)).status).toBe(404);

  const { code, stderr } = await runCli(['web', '--port', port]);
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(/^error: .* is already in use\n$/) });
});
