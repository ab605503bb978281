/** The mean of a text's states, the first or the last of them, their maximum, or their sum over the root of their number. */
export type Pooling = 'mean' | 'cls' | 'lastToken' | 'max' | 'meanSqrtLength';

/** How a text becomes one vector. */
export interface SentenceSettings {
  readonly pooling: Pooling;
  /** Whether each vector is scaled to a length of 1. */
  readonly normalize: boolean;
  /** A longer text is cut to this many tokens, the special ones included. */
  readonly maxLength: number;
  /** Whether a text is put in lower case before it is tokenized. */
  readonly lowerCase: boolean;
  /** What may be put before a text, by name. */
  readonly prompts?: Readonly<Record<string, string>>;
  /** The name of the prompt for a call that chooses none. */
  readonly promptName?: string;
  /** Whether the states of a prompt's tokens are pooled with the others. Default: `true`. */
  readonly includePrompt?: boolean;
  /** Only this many of a vector's first numbers are kept. */
  readonly truncateDim?: number;
  /** Why `pooling` is only a guess, if it is. `embed` then needs its option of that name. */
  readonly needsPooling?: string;
  /** What the folder asks for that cannot be done, if anything. `embed` then refuses the model. */
  readonly unsupported?: string;
}
