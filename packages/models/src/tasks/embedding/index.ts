export type { Pooling, SentenceSettings } from '../../model/sentence-settings.js';
export { type EmbedOptions, embed } from './embed.js';
