/** The mean of a text's states, the first of them, their maximum, or their sum over the root of their number. */
export type Pooling = 'mean' | 'cls' | 'max' | 'meanSqrtLength';

/** How a text becomes one vector. */
export interface SentenceSettings {
  readonly pooling: Pooling;
  /** Whether each vector is scaled to a length of 1. */
  readonly normalize: boolean;
  /** A longer text is cut to this many tokens, the special ones included. */
  readonly maxLength: number;
  /** Whether a text is put in lower case before it is tokenized. */
  readonly lowerCase: boolean;
}
