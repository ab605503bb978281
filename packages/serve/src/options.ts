import { ArgumentError } from '@tensorloom/core';
import { checkRules, isWhole, RULES, type Rule } from '@tensorloom/core/toolkit';
import type { ChatTokenizer, EncoderModel, Tokenizer, TokenSource } from '@tensorloom/models';

/** The model behind `/v1/chat/completions` and `/v1/completions`. */
export interface ServedLanguageModel {
  /** What requests give as their `model`. */
  name: string;
  /** An `Engine`. */
  engine: TokenSource;
  tokenizer: ChatTokenizer;
}

/** The model behind `/v1/embeddings`. */
export interface ServedEmbeddingModel {
  /** What requests give as their `model`. */
  name: string;
  model: EncoderModel;
  tokenizer: Tokenizer;
}

/** Who may use a server. By default, that is any program that calls it by a loopback name, and no web page. */
export interface AccessOptions {
  /** Requests must then send it as `Authorization: Bearer KEY`. Only the health check needs none. */
  apiKey?: string;
  /** Other names or addresses by which clients reach the server, without a port, or `'*'` for any. They need `apiKey`. */
  allowedHosts?: readonly string[];
  /** The origins of the web pages that may call it, such as `'http://localhost:5173'`. `'*'`, for any, needs `apiKey`. */
  allowedOrigins?: readonly string[];
}

/** Options of {@link createHandler}. It needs at least one of the two models, which stay yours to dispose. */
export interface HandlerOptions extends AccessOptions {
  language?: ServedLanguageModel;
  embedding?: ServedEmbeddingModel;
  /** The most replies that run or wait at once. A request past that gets 429. Default: 256. */
  maxRequests?: number;
  /** A larger body gets 413. Default: 2 MiB. */
  maxBodyBytes?: number;
  /** How many milliseconds a client has to send its body, and to take each part of the reply. Default: 30,000. */
  clientTimeout?: number;
  /** Is told of the server's own faults, in words that hold no prompt. Default: `console.error`. */
  log?: (message: string) => void;
}

export const DEFAULTS = { maxRequests: 256, maxBodyBytes: 2_097_152, clientTimeout: 30_000 };

/** A timer that is set for longer fires at once. */
export const LONGEST_TIMEOUT = 2_147_483_647;

const NAMES: Rule = [
  'an array of strings',
  (value) => Array.isArray(value) && value.every((name) => typeof name === 'string'),
];

function served(member: string, method: string): Rule {
  const holds = (value: unknown) => {
    const { name, tokenizer, [member]: worker } = Object(value);
    return typeof name === 'string' && [worker?.[method], tokenizer?.encode].every((fn) => typeof fn === 'function');
  };
  return [`{ name, ${member}, tokenizer }`, holds];
}

export function settle(caller: string, options: HandlerOptions) {
  const rules: Record<keyof HandlerOptions, Rule> = {
    language: served('engine', 'generate'),
    embedding: served('model', 'forward'),
    apiKey: RULES.text,
    allowedHosts: NAMES,
    allowedOrigins: NAMES,
    maxRequests: RULES.count,
    maxBodyBytes: RULES.count,
    clientTimeout: ['a whole number from 1 to 2³¹ − 1', (ms) => isWhole(ms, 1) && Number(ms) <= LONGEST_TIMEOUT],
    log: RULES.callback,
  };
  checkRules(caller, options, rules);
  const { language, embedding, log = console.error } = options;
  if (!language && !embedding) throw new ArgumentError(`${caller}: give a language model, an embedding model, or both`);
  const { maxRequests = DEFAULTS.maxRequests, maxBodyBytes = DEFAULTS.maxBodyBytes } = options;
  const { clientTimeout = DEFAULTS.clientTimeout } = options;
  return { language, embedding, maxRequests, maxBodyBytes, clientTimeout, log };
}

export type Settings = ReturnType<typeof settle>;
