import { loadAudio, type Segment, transcribe } from '@tensorloom/models';
import { type Command, defineCommand, oneOf, text, UsageError } from '../command.js';
import { modelFlags, openModel } from '../model-flags.js';

const summary =
  'Write down the speech in a WAV file, given as a path or a URL. The text goes to stdout, all else to stderr.';

function transcribeFile(file: string | undefined): Command {
  return defineCommand({
    summary,
    flags: {
      language: { type: text('CODE'), help: 'What is spoken, such as fr (default: detected)' },
      task: { type: oneOf('transcribe', 'translate'), help: 'translate gives English (default: transcribe)' },
      format: { type: oneOf('text', 'segments', 'json'), default: 'text', help: 'segments and json have times' },
      ...modelFlags('openai/whisper-tiny'),
    },
    async run({ language, task, format, ...choice }) {
      if (!file) throw new UsageError('Name the WAV file: transcribe FILE.');
      // First, so that a wrong file is told before a model is downloaded.
      const audio = await loadAudio(file);
      const { tokenizer, load } = await openModel(choice);
      const model = await load('speech');

      let lineIsOpen = false;
      const onSegment = (segment: Segment) => {
        if (format === 'segments')
          console.log(`[${clock(segment.start)} - ${clock(segment.end)}] ${segment.text.trim()}`);
        if (format !== 'text') return;
        process.stdout.write(lineIsOpen ? segment.text : segment.text.trimStart());
        lineIsOpen = true;
      };
      const start = performance.now();
      const timestamps = format === 'text' ? undefined : true;
      const transcript = await transcribe(model, tokenizer, audio, { language, task, timestamps, onSegment }).finally(
        () => lineIsOpen && console.log(),
      );
      if (format === 'json') console.log(JSON.stringify(transcript));

      const [length, taken] = [audio.samples.length / audio.sampleRate, (performance.now() - start) / 1000];
      const { name, info } = model.device;
      const heard = transcript.text ? transcript.language : 'no speech';
      console.error(
        `${length.toFixed(1)} s of audio (${heard}) in ${taken.toFixed(1)} s, on ${name} (${info.adapter})`,
      );
    },
  });
}

/** Such as 01:02:03.40. */
function clock(seconds: number): string {
  return new Date(Math.round(seconds * 1000)).toISOString().slice(11, 22);
}

export const command: Command = {
  summary,
  run(args, name) {
    // Every flag takes a value, so the file is the first word that is neither a flag nor follows one.
    const at = args.findIndex((word, i) => !word.startsWith('-') && !/^--[^=]+$/.test(args[i - 1] ?? ''));
    return transcribeFile(args[at]).run(
      args.filter((_, i) => i !== at),
      `${name} FILE`,
    );
  },
};
