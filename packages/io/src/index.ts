export type { Progress } from './byte-stream.js';
export { collect, consume } from './byte-stream.js';
export { DownloadError, FileError } from './errors.js';
export { describeImpostor } from './impostors.js';
export type { HubOptions } from './repository/hub.js';
export { openRepository, type Repository, type RepositoryOptions } from './repository/repository.js';
export {
  type LoadSafetensorsOptions,
  loadSafetensors,
  type Safetensors,
  type TensorReceiver,
} from './safetensors/load.js';
export { type SaveSafetensorsOptions, saveSafetensors, serializeSafetensors } from './safetensors/save.js';
export type { Source } from './source.js';
export { openSource } from './source.js';
