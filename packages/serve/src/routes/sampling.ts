import * as z from 'zod';
import { ignored, withoutNulls } from './request.js';

/** The fields that both routes for text take. */
export function samplingFields() {
  const penalty = z.number().min(-2).max(2).optional();
  const stop = z.string().max(1000);
  return {
    model: z.string().optional(),
    n: z.int().min(1).default(1),
    temperature: z.number().min(0).max(2).optional(),
    top_p: z.number().min(0).max(1).optional(),
    top_k: z.int().min(-1).optional(),
    min_p: z.number().min(0).max(1).optional(),
    presence_penalty: penalty,
    frequency_penalty: penalty,
    repetition_penalty: z.number().min(0.01).max(100).optional(),
    logit_bias: z.record(z.string().regex(/^\d+$/), z.number().min(-100).max(100)).optional(),
    seed: z.number().refine(Number.isInteger, 'Expected an integer').optional(),
    stop: z.union([stop, z.array(stop).max(16)], 'Expected a string or a list of strings').optional(),
    stream: z.boolean().optional(),
    stream_options: withoutNulls(
      z.strictObject({ include_usage: z.boolean().optional(), include_obfuscation: ignored() }),
    ).optional(),
    user: ignored(),
  };
}

export type Sampling = z.output<z.ZodObject<ReturnType<typeof samplingFields>>>;

/** The options of `chat` or `complete` for one of a request's choices. What the request leaves out stays the model's. */
export function samplingOptions(request: Sampling, choice: number) {
  const { top_k: topK, seed, stop = [] } = request;
  return {
    temperature: request.temperature,
    // The protocol lets the nucleus shrink to nothing, which leaves the likeliest token.
    topP: request.top_p === 0 ? Number.EPSILON : request.top_p,
    // Servers that know top_k take -1 as well as 0 for "off".
    topK: topK === -1 ? 0 : topK,
    minP: request.min_p,
    presencePenalty: request.presence_penalty,
    frequencyPenalty: request.frequency_penalty,
    repetitionPenalty: request.repetition_penalty,
    logitBias: request.logit_bias,
    // Each choice needs a seed of its own, or all would be the same. The protocol's seeds are any of 64 bits.
    seed: seed === undefined ? undefined : Number(BigInt.asUintN(53, BigInt(seed) + (BigInt(choice) << 32n))),
    stop: [stop].flat().filter((text) => text !== ''),
  };
}
