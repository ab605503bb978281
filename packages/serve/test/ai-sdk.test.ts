// The AI SDK's provider for servers that speak OpenAI's protocol, on loopback.
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { chat, embed } from '@tensorloom/models';
import { embedMany, generateText, Output, stepCountIs, streamText, tool } from 'ai';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { collect, embedding, language, messages, model, scripted, start, tokenizer } from './models.js';

async function connect(options = {}) {
  const { url } = await start({ apiKey: 'secret', ...options });
  const settings = { includeUsage: true, supportsStructuredOutputs: true };
  return createOpenAICompatible({ name: 'tensorloom', baseURL: url, apiKey: 'secret', ...settings });
}

const ask = async (options?) => ({ model: (await connect(options))(language.name), messages, maxRetries: 0 });

const colour = z.object({ colour: z.enum(['red', 'blue']) });
const tools = { dye: tool({ inputSchema: colour, execute: (input) => `now ${input.colour}` }) };

test('writes text, whole and streamed', async () => {
  const { text, usage } = await chat(model, tokenizer, messages, { maxTokens: 12 }).result;
  const counts = { inputTokens: usage.promptTokens, outputTokens: 12 };
  const options = { ...(await ask()), maxOutputTokens: 12 };
  const whole = await generateText(options);
  expect([whole.text, whole.finishReason, whole.usage]).toMatchObject([text, 'length', counts]);
  const stream = streamText(options);
  expect((await collect(stream.textStream)).join('')).toBe(text);
  expect(await stream.usage).toMatchObject(counts);
});

test.each([
  ['whole', generateText],
  ['streamed', streamText],
])('calls a tool and goes on from its answer, %s', async (_, write) => {
  const call = '<tool_call>\n{"name": "dye", "arguments": {"colour": "red"}}\n</tool_call>';
  const script = scripted(({ turn }) => [turn === 1 ? call : 'Dyed']);
  const result = await write({ ...(await ask(script)), tools, stopWhen: stepCountIs(2) });
  expect(await result.text).toBe('Dyed');
  expect(script.state.prompts[1]).toContain(`${call}<|endoftext|><|turn|>tool:now red`);
});

test('makes a random model call the tool that it names', async () => {
  const { toolResults } = await generateText({
    ...(await ask()),
    tools,
    toolChoice: { type: 'tool', toolName: 'dye' },
  });
  expect(toolResults).toMatchObject([{ output: expect.stringMatching(/^now (red|blue)$/) }]);
});

test('holds a reply to a schema', async () => {
  const { output } = await generateText({ ...(await ask()), output: Output.object({ schema: colour }) });
  expect(output.colour).toMatch(/^(red|blue)$/);
});

test('embeds', async () => {
  const values = ['the loom', 'warp and weft'];
  const { embeddings } = await embedMany({ model: (await connect()).embeddingModel(embedding.name), values });
  expect(embeddings).toEqual(await (await embed(embedding.model, embedding.tokenizer, values)).array());
});
