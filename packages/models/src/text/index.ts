export type { ChatMessage, ChatOptions, ContentPart } from './chat-template.js';
export { loadTokenizer } from './load-tokenizer.js';
export type {
  ChatTokenizer,
  DecodeOptions,
  DecodeStream,
  EncodeBatchOptions,
  EncodedBatch,
  EncodedWindow,
  EncodeOptions,
  EncodeWindowsOptions,
  SpecialIds,
  Tokenizer,
} from './tokenizer.js';
