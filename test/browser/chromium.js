import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { findProgram } from '../../scripts/programs.js';

/** The browser that CHROME_PATH names, or else a Chromium or Chrome in one of the usual places. */
export function findChromium() {
  const usual = [
    ...['chromium', 'chromium-browser', 'google-chrome'].map(findProgram),
    '/Applications/Chromium.app/Contents/MacOS/Chromium',
    '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome',
    process.env.ProgramFiles && join(process.env.ProgramFiles, 'Google/Chrome/Application/chrome.exe'),
  ];
  return process.env.CHROME_PATH || usual.find((path) => path && existsSync(path));
}

/** Starts it headless, with WebGPU on its own SwiftShader, so that the machine needs no GPU. */
export function launchChromium(executablePath) {
  // These point Node's Dawn at a driver of ours, and would hide the browser's own from it.
  const { VK_DRIVER_FILES, VK_ICD_FILENAMES, ...env } = process.env;
  const args = ['--enable-unsafe-webgpu', '--use-webgpu-adapter=swiftshader', '--disable-quic'];
  return chromium.launch({ executablePath, env, args });
}
