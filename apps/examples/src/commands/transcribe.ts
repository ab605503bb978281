import { Option } from '@commander-js/extra-typings';
import { loadAudio, type Segment, transcribe } from '@tensorloom/models';
import { nonEmpty } from '../flag-values.js';
import { modelCommand, openModel } from '../model-flags.js';

const TIMESTAMPS = { text: undefined, segments: true, words: 'word', json: true } as const;

export const transcribeCommand = modelCommand('transcribe', 'openai/whisper-tiny')
  .description('Write down the speech in a recording. The text goes to stdout, all else to stderr.')
  .argument('<file>', 'A WAV, MP3, FLAC or Ogg file, as a path or a URL', nonEmpty)
  .option('--language <code>', 'What is spoken, such as fr or french (default: detected)', nonEmpty)
  .option('--prompt <text>', 'Text that suggests names, spellings and a style')
  .addOption(
    new Option('--task <task>', 'translate gives English (default: transcribe)').choices(['transcribe', 'translate']),
  )
  .addOption(
    new Option('--format <format>', 'segments, words and json have times')
      .choices(['text', 'segments', 'words', 'json'])
      .default('text'),
  )
  .action(async (file, { language, prompt, task, format, ...choice }) => {
    // First, so that a wrong file is told before a model is downloaded.
    const audio = await loadAudio(file);
    const { tokenizer, load } = await openModel(choice);
    const model = await load('speech');

    let lineIsOpen = false;
    const onSegment = (segment: Segment) => {
      for (const { start, end, text } of format === 'segments' ? [segment] : (segment.words ?? [])) {
        console.log(`[${clock(start)} - ${clock(end)}] ${text.trim()}`);
      }
      if (format !== 'text') return;
      process.stdout.write(lineIsOpen ? segment.text : segment.text.trimStart());
      lineIsOpen = true;
    };
    const start = performance.now();
    const timestamps = TIMESTAMPS[format];
    const options = { language, prompt, task, timestamps, onSegment };
    const transcript = await transcribe(model, tokenizer, audio, options).finally(() => lineIsOpen && console.log());
    if (format === 'json') console.log(JSON.stringify(transcript));

    const [length, taken] = [audio.samples.length / audio.sampleRate, (performance.now() - start) / 1000];
    const { name, info } = model.device;
    const heard = transcript.text ? transcript.language : 'no speech';
    console.error(`${length.toFixed(1)} s of audio (${heard}) in ${taken.toFixed(1)} s, on ${name} (${info.adapter})`);
  });

/** Such as 01:02:03.40. */
function clock(seconds: number): string {
  return new Date(Math.round(seconds * 1000)).toISOString().slice(11, 22);
}
