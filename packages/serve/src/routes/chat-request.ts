import * as z from 'zod';
import { ignored, unsupported, withoutNulls } from './request.js';
import { samplingFields } from './sampling.js';

const object = <Shape extends z.ZodRawShape>(shape: Shape) => withoutNulls(z.strictObject(shape));

const anyObject = () => z.record(z.string(), z.unknown());

/** Clients send an assistant's turn back with fields of their own, which no model would read, so those are dropped. */
function messageSchema() {
  const part = z.discriminatedUnion(
    'type',
    [
      z.object({ type: z.literal('text'), text: z.string() }).transform(({ text }) => text),
      z.object({ type: z.literal('refusal'), refusal: z.string() }).transform(({ refusal }) => refusal),
    ],
    'The model reads only text',
  );
  // Most templates take only a string.
  const parts = z.array(part).transform((texts) => texts.join('\n'));
  const call = z.object({
    id: z.string(),
    type: z.literal('function').default('function'),
    function: z.object({ name: z.string(), arguments: z.string() }),
  });
  const message = z.object({
    role: z
      .enum(['system', 'developer', 'user', 'assistant', 'tool'])
      .transform((role) => (role === 'developer' ? 'system' : role)),
    content: z.union([z.string(), parts], 'Expected a string or a list of parts').optional(),
    name: z.string().optional(),
    reasoning_content: z.string().optional(),
    tool_calls: z.array(call).optional(),
    tool_call_id: z.string().optional(),
    function_call: unsupported('use tool_calls'),
    audio: unsupported('the model reads only text'),
  });
  return withoutNulls(message)
    .refine(({ role, content }) => role === 'assistant' || content !== undefined, {
      error: 'Expected a string or a list of parts',
      path: ['content'],
    })
    .transform(({ tool_calls: calls, content = '', ...others }) =>
      // Some templates take even an empty list for a call.
      calls?.length ? { ...others, content, tool_calls: calls } : { ...others, content },
    );
}

export function chatRequestSchema() {
  const described = { description: z.string().optional() };
  const strict = z.boolean().optional();
  const tool = object({
    type: z.literal('function'),
    function: object({ name: z.string().min(1), ...described, parameters: anyObject().optional(), strict }),
  });
  const namedTool = z.object({ type: z.literal('function'), function: z.object({ name: z.string() }) });
  const schema = object({ name: z.string().optional(), ...described, schema: anyObject().default({}), strict });
  const format = z.discriminatedUnion('type', [
    z.strictObject({ type: z.literal('text') }).transform(() => undefined),
    z.strictObject({ type: z.literal('json_object') }).transform(() => ({ type: 'object' })),
    z
      .strictObject({ type: z.literal('json_schema'), json_schema: schema })
      .transform((each) => each.json_schema.schema),
  ]);
  return object({
    ...samplingFields(),
    messages: z.array(messageSchema()).min(1),
    max_tokens: z.int().min(1).optional(),
    max_completion_tokens: z.int().min(1).optional(),
    logprobs: z.boolean().optional(),
    top_logprobs: z.int().min(0).max(20).optional(),
    tools: z.array(tool).max(128).optional(),
    tool_choice: z
      .union(
        [z.enum(['auto', 'none', 'required']), namedTool.transform((each) => each.function)],
        'Expected "auto", "none", "required" or a function',
      )
      .optional(),
    parallel_tool_calls: z.boolean().default(true),
    response_format: withoutNulls(format).optional(),
    // Any other variable could replace what the template trusts, such as its special tokens.
    chat_template_kwargs: object({ enable_thinking: z.boolean().optional() }).optional(),

    functions: unsupported('use tools', []),
    function_call: unsupported('use tool_choice', 'none'),
    modalities: unsupported('the model writes only text', ['text']),
    reasoning_effort: unsupported('for a model that thinks, set chat_template_kwargs.enable_thinking'),
    verbosity: unsupported('say in the prompt how much to write', 'medium'),

    metadata: ignored(),
    store: ignored(),
    service_tier: ignored(),
    safety_identifier: ignored(),
    prediction: ignored(),
    prompt_cache_key: ignored(),
    prompt_cache_retention: ignored(),
  }).refine(({ logprobs, top_logprobs: top }) => logprobs || !top, {
    error: 'It needs "logprobs": true',
    path: ['top_logprobs'],
  });
}
