export type { ChatMessage, ChatOptions, TemplateMessage } from './chat-template.js';
export { loadTokenizer } from './load-tokenizer.js';
export type {
  ChatTokenizer,
  DecodeOptions,
  DecodeStream,
  DecodeStreamOptions,
  EncodeBatchOptions,
  EncodedBatch,
  EncodedWindow,
  EncodeOptions,
  EncodeWindowsOptions,
  SpecialIds,
  Tokenizer,
} from './tokenizer.js';
