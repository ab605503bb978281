import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

test.runIf(process.platform === 'linux')('without a Vulkan loader, the reason is all that is printed', async () => {
  const program = `
    import { webgpu } from '@tensorloom/backend-webgpu';
    import { getDevice, listBackends, registerBackend } from '@tensorloom/core';
    const { dlopen } = process;
    process.dlopen = (module, name, ...flags) => dlopen(module, name.replace(/^libvulkan/, '/absent/libvulkan'), ...flags);
    registerBackend(webgpu());
    await getDevice('webgpu').catch(() => console.log(listBackends()[0].reason));`;
  const args = ['--input-type=module', '--eval', program];
  const output = await promisify(execFile)(process.execPath, args, { cwd: import.meta.dirname });
  expect(output).toEqual({ stdout: expect.stringMatching(/^no WebGPU adapter.*libvulkan1.*\n$/), stderr: '' });
});
