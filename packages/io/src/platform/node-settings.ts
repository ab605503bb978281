import { homedir } from 'node:os';
import { join } from 'node:path';
import type { HubSettings } from './platform.js';

/** The folder in which programs keep their caches. */
export function cacheHome(): string {
  return process.env.XDG_CACHE_HOME || join(homedir(), '.cache');
}

/** Reads the variables of huggingface_hub, with their older names, as it does. */
export function hubSettings(): HubSettings {
  const { env } = process;
  const home = env.HF_HOME || join(cacheHome(), 'huggingface');
  const tokens = {
    token: (env.HF_TOKEN || env.HUGGING_FACE_HUB_TOKEN)?.trim() || undefined,
    tokenPath: expand(env.HF_TOKEN_PATH || join(home, 'token')),
  };
  return {
    endpoint: env.HF_ENDPOINT || undefined,
    isOffline: isTrue(env.HF_HUB_OFFLINE || env.TRANSFORMERS_OFFLINE),
    pythonCache: expand(env.HF_HUB_CACHE || env.HUGGINGFACE_HUB_CACHE || join(home, 'hub')),
    ...(isTrue(env.HF_HUB_DISABLE_IMPLICIT_TOKEN) ? {} : tokens),
  };
}

function isTrue(value = ''): boolean {
  return /^(1|on|yes|true)$/i.test(value);
}

/** A path from a `.env` file or a Dockerfile has been through no shell. */
function expand(path: string): string {
  return path
    .replace(/^~(?=$|[/\\])/, () => homedir())
    .replace(/\$(?:(\w+)|\{(\w+)\})/g, (text, bare, braced) => process.env[bare ?? braced] ?? text);
}
