export type { Pooling, SentenceSettings } from '../../model/sentence-settings.js';
export { embed } from './embed.js';
export type { EmbedOptions } from './options.js';
