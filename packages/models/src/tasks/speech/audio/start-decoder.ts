/**
 * Makes a decoder, and waits until it is ready. The decoders keep their Wasm in `String.raw` literals, which Bun 1.3 spoils
 * by escaping all but ASCII. They read those as they are made, so there the escapes are undone for that long.
 */
export async function startDecoder<Decoder extends { ready: Promise<unknown> }>(make: () => Decoder): Promise<Decoder> {
  const { raw } = String;
  if (raw`é`.length > 1) String.raw = (...literal) => raw(...literal).replace(/\\u([\dA-F]{4})/g, letterOf);
  let decoder: Decoder;
  try {
    decoder = make();
  } finally {
    String.raw = raw;
  }
  await decoder.ready;
  return decoder;
}

/** Each letter stands for a byte. Bun writes the byte 0 as U+FFFD. */
const letterOf = (_: string, code: string) => String.fromCharCode(code === 'FFFD' ? 0 : Number.parseInt(code, 16));
