import type { Config } from '../../model/config.js';
import { type Definition, partsOf } from './definition.js';

/** A place in a model's input: the first or second text, or a special token. */
export type Slot = { readonly type: number } & ({ readonly sequence: 0 | 1 } | { readonly id: number });

/** How one text, or a pair, becomes a model's input. */
export interface Layout {
  readonly single: readonly Slot[];
  readonly pair: readonly Slot[];
  /** Whether offsets leave out the spaces at a token's ends, and if so whether they keep one that starts the text. */
  readonly trimming?: { readonly keepsFirstSpace: boolean };
}

const FIRST: Slot = { sequence: 0, type: 0 };
const BARE: Layout = { single: [FIRST], pair: [FIRST, { sequence: 1, type: 1 }] };

export function layoutOf(step: Config, idOf: (token: string) => number): Layout {
  const trimming = () =>
    step.flag('trim_offsets', true) ? { trimming: { keepsFirstSpace: step.flag('add_prefix_space', true) } } : {};
  /** `cls` and `sep` are each a token and its id. */
  const special = (key: string, type = 0): Slot => {
    const [token, id] = [step.toJSON()[key]].flat();
    return { id: Number.isSafeInteger(id) ? Number(id) : idOf(String(token)), type };
  };
  const slotsOf = (key: string) =>
    partsOf(step, key).flatMap((item): Slot | Slot[] => {
      const part = item.section(item.has('Sequence') ? 'Sequence' : 'SpecialToken');
      const [name, type] = [part.text('id', ''), part.count('type_id', 0)];
      const sequences: Record<string, 0 | 1> = key === 'pair' ? { A: 0, B: 1 } : { A: 0 };
      if (item.has('Sequence')) return { sequence: part.choice('id', sequences), type };
      return (step.section('special_tokens').section(name).ids('ids') ?? [idOf(name)]).map((id) => ({ id, type }));
    });

  const layouts: Record<string, () => Layout> = {
    BertProcessing() {
      const single = [special('cls'), FIRST, special('sep')];
      return { single, pair: [...single, { sequence: 1, type: 1 }, special('sep', 1)] };
    },
    ByteLevel: () => ({ ...BARE, ...trimming() }),
    RobertaProcessing() {
      const single = [special('cls'), FIRST, special('sep')];
      return { single, pair: [...single, special('sep'), { sequence: 1, type: 0 }, special('sep')], ...trimming() };
    },
    Sequence() {
      const parts = partsOf(step, 'processors').map((part) => layoutOf(part, idOf));
      const [layout = BARE, another] = parts.filter(({ single }) => single !== BARE.single);
      if (another) step.refuse('processors', 'only one of them may add tokens');
      return { ...layout, trimming: parts.find((part) => part.trimming)?.trimming };
    },
    TemplateProcessing: () => ({ single: slotsOf('single'), pair: step.has('pair') ? slotsOf('pair') : BARE.pair }),
  };
  return step.keys().length === 0 ? BARE : step.choice('type', layouts)();
}

/** The definition of a template whose items are tokens, `$A` or `$B`. Those of `second` follow in a pair, with this type. */
export function template(single: string[], second: string[], type: number): Definition {
  const items = (names: string[], type_id: number) =>
    names.map((id) => (/^\$[AB]$/.test(id) ? { Sequence: { id: id[1], type_id } } : { SpecialToken: { id, type_id } }));
  return { type: 'TemplateProcessing', single: items(single, 0), pair: [...items(single, 0), ...items(second, type)] };
}
