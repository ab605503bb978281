export type { ChatMessage, ChatOptions } from './chat-template.js';
export {
  type ChatTokenizer,
  type DecodeOptions,
  type EncodeOptions,
  loadTokenizer,
  type Tokenizer,
} from './tokenizer.js';
