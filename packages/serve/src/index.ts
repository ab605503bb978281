export { createHandler, type Handler } from './handler.js';
export type { AccessOptions, HandlerOptions, ServedLanguageModel, ServedEmbeddingModel } from './options.js';
