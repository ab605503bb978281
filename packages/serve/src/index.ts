export { createHandler, type Handler } from './handler.js';
export type { AccessOptions, HandlerOptions, ServedEmbeddingModel, ServedLanguageModel } from './options.js';
