import { DownloadError, FileError, type Repository, type RepositorySource } from '@tensorloom/io';
import { openModelSource, type SourceOptions } from '../gguf/source.js';
import type { Definition } from './steps/definition.js';

/** What a folder says about its tokenizer. */
export interface TokenizerFiles {
  readonly name: string;
  /** `tokenizer.json`, or only its `model` if the folder has the older files instead. */
  readonly definition: Definition;
  /** The file that has the vocabulary. */
  readonly file: 'tokenizer.json' | 'vocab.txt' | 'vocab.json';
  /** `tokenizer_config.json`, as `special_tokens_map.json` and sentence-transformers amend it. */
  readonly settings: Definition;
  /** `config.json`. */
  readonly model: Definition;
  /** `added_tokens.json`. */
  readonly addedIds: Definition;
  /** The chat templates by name, or why they could not be downloaded. */
  readonly templates: Record<string, unknown> | DownloadError;
}

/** transformers takes the definition of these classes as it is. */
export const PLAIN_CLASSES = /^(PreTrainedTokenizer(Fast)?|TokenizersBackend)$/;

/** How long a tokenizer that is in the cache waits to hear of the files that only amend it. */
const PATIENCE_MS = 2000;

export async function readTokenizerFiles(source: RepositorySource, options: SourceOptions): Promise<TokenizerFiles> {
  let isCached = true;
  const watched = watchingProgress(options, () => (isCached = false));
  const repository = await openModelSource(source, watched);

  return repository.together(async () => {
    const { definition, file } = await readDefinition(repository);
    const stored = (await repository.readJsonIfPresent('tokenizer_config.json')) ?? {};

    // A cache may hold tokenizer.json without the lesser files or notes of their absence, and must still open offline.
    const isLenient = repository.isOnHub && isCached && file === 'tokenizer.json';
    const impatient = { ...options, retries: 0, timeout: Math.min(options.timeout ?? PATIENCE_MS, PATIENCE_MS) };
    const lesser = isLenient ? await openModelSource(source, impatient) : repository;
    const forgive = (error: unknown) => {
      // A bucket that may not be listed answers 403 for a file that it lacks.
      if (error instanceof DownloadError && (isLenient || error.status === 403)) return undefined;
      throw error;
    };
    const read = async (name: string, isNeeded = true) =>
      (isNeeded ? await lesser.readJsonIfPresent(name).catch(forgive) : undefined) ?? {};
    const isOlder = !('added_tokens_decoder' in stored);
    const [model, specialTokens, addedIds, sentence, templates] = await Promise.all([
      read('config.json', !PLAIN_CLASSES.test(String(stored.tokenizer_class))),
      read('special_tokens_map.json', isOlder),
      read('added_tokens.json', isOlder),
      read('sentence_bert_config.json'),
      readTemplates(lesser, stored, forgive),
    ]);

    // The post-processor in tokenizer.json outranks these two, unless sentence-transformers passes them.
    const outranked = file === 'tokenizer.json' ? { add_bos_token: undefined, add_eos_token: undefined } : {};
    const passed = Object(sentence.tokenizer_args ?? sentence.processor_kwargs);
    const settings = { ...stored, ...outranked, ...specialTokens, ...passed };
    return { name: repository.name, definition, file, settings, model, addedIds, templates };
  });
}

/** Options that are not valid stay as they are, for the repository to refuse. */
function watchingProgress(options: SourceOptions, notice: () => void): SourceOptions {
  const { onProgress = () => {} } = Object(options) as SourceOptions;
  if (Object(options) !== options || typeof onProgress !== 'function') return options;
  return {
    ...options,
    onProgress(progress) {
      if (progress.file === 'tokenizer.json') notice();
      onProgress(progress);
    },
  };
}

async function readDefinition(repository: Repository): Promise<Pick<TokenizerFiles, 'definition' | 'file'>> {
  const definition = await repository.readJsonIfPresent('tokenizer.json');
  if (definition) return { definition, file: 'tokenizer.json' };

  const words = await repository.readTextIfPresent('vocab.txt');
  if (words !== undefined) {
    const vocab = Object.fromEntries(linesOf(words).map((line, id) => [withoutTrailingSpace(line), id]));
    return { definition: { model: { type: 'WordPiece', vocab } }, file: 'vocab.txt' };
  }
  const vocab = await repository.readJsonIfPresent('vocab.json');
  const pairs = vocab && (await repository.readTextIfPresent('merges.txt'));
  if (pairs === undefined) {
    // Asking for the usual file gives the error that fits the place, such as one for a misspelt name.
    if (repository.isOnHub && !vocab) await repository.readJson('tokenizer.json');
    throw new FileError(`${repository.name} has no tokenizer.json, nor vocab.txt, nor vocab.json with merges.txt`);
  }
  const merges = linesOf(pairs).flatMap((line) => (line.startsWith('#version') ? [] : line.trim() || []));
  return { definition: { model: { type: 'BPE', vocab, merges } }, file: 'vocab.json' };
}

const linesOf = (text: string) => text.replace(/[\r\n]+$/, '').split(text.includes('\n') ? '\n' : '\r');
const withoutTrailingSpace = (line: string) => line.replace(/(?<!\p{White_Space})\p{White_Space}+$/u, '');

/** Files outrank `tokenizer_config.json`, which has one template or a list of them by name. */
async function readTemplates(
  repository: Repository,
  { chat_template: entry }: Definition,
  forgive: (error: unknown) => undefined,
): Promise<TokenizerFiles['templates']> {
  const named = Array.isArray(entry) ? Object.fromEntries(entry.map((each) => [each?.name, each?.template])) : entry;
  const listed = typeof named === 'string' ? { default: named } : { ...Object(named) };
  try {
    const usual = await repository.readTextIfPresent('chat_template.jinja');
    if (usual === undefined) return listed;
    const forTools = await repository.readTextIfPresent('additional_chat_templates/tool_use.jinja').catch(forgive);
    return { default: usual, tool_use: forTools };
  } catch (error) {
    // Without its template, a tokenizer is still good for plain text.
    if (error instanceof DownloadError) return entry ? listed : error;
    throw error;
  }
}
