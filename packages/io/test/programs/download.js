// Downloads a file from the hub that it is given, and says when some of it is on disk.
import { cpu } from '@tensorloom/backend-cpu';
import { init, registerBackend } from '@tensorloom/core';
import { openRepository } from '@tensorloom/io';

registerBackend(cpu());
await init();
const [endpoint, cacheDir] = process.argv.slice(2);
const onProgress = ({ loaded }) => loaded > 0 && console.log(loaded);
const repository = await openRepository('owner/model', { endpoint, cacheDir, token: '', onProgress });
await repository.loadSafetensors('w.safetensors');
