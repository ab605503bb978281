// Runs before each test file, so that neither tests nor the programs that they start meet the developer's own token, Python
// cache or offline mode. HF_ENDPOINT and a proxy stay, since published models may need them, but loopback goes direct.
import { join } from 'node:path';

const { env } = process;
for (const name of [
  'HF_TOKEN',
  'HUGGING_FACE_HUB_TOKEN',
  'HF_TOKEN_PATH',
  'HF_HUB_DISABLE_IMPLICIT_TOKEN',
  'HF_HUB_CACHE',
  'HUGGINGFACE_HUB_CACHE',
  'HF_HUB_OFFLINE',
  'TRANSFORMERS_OFFLINE',
]) {
  delete env[name];
}
env.HF_HOME = join(import.meta.dirname, 'no-such-folder');
env.no_proxy = [env.no_proxy ?? env.NO_PROXY, '127.0.0.1', 'localhost', '::1'].filter(Boolean).join();
