/** Whisper's own names, by code. Some are not those of `Intl`, which also vary between engines. */
const OWN_NAMES = `
  af=afrikaans, am=amharic, ar=arabic, as=assamese, az=azerbaijani, ba=bashkir, be=belarusian, bg=bulgarian,
  bn=bengali, bo=tibetan, br=breton, bs=bosnian, ca=catalan/valencian, cs=czech, cy=welsh, da=danish, de=german,
  el=greek, en=english, es=spanish/castilian, et=estonian, eu=basque, fa=persian, fi=finnish, fo=faroese, fr=french,
  gl=galician, gu=gujarati, ha=hausa, haw=hawaiian, he=hebrew, hi=hindi, hr=croatian, ht=haitian creole/haitian,
  hu=hungarian, hy=armenian, id=indonesian, is=icelandic, it=italian, ja=japanese, jw=javanese, ka=georgian,
  kk=kazakh, km=khmer, kn=kannada, ko=korean, la=latin, lb=luxembourgish/letzeburgesch, ln=lingala, lo=lao,
  lt=lithuanian, lv=latvian, mg=malagasy, mi=maori, mk=macedonian, ml=malayalam, mn=mongolian, mr=marathi, ms=malay,
  mt=maltese, my=myanmar/burmese, ne=nepali, nl=dutch/flemish, nn=nynorsk, no=norwegian, oc=occitan,
  pa=punjabi/panjabi, pl=polish, ps=pashto/pushto, pt=portuguese, ro=romanian/moldavian/moldovan, ru=russian,
  sa=sanskrit, sd=sindhi, si=sinhala/sinhalese, sk=slovak, sl=slovenian, sn=shona, so=somali, sq=albanian,
  sr=serbian, su=sundanese, sv=swedish, sw=swahili, ta=tamil, te=telugu, tg=tajik, th=thai, tk=turkmen, tl=tagalog,
  tr=turkish, tt=tatar, uk=ukrainian, ur=urdu, uz=uzbek, vi=vietnamese, yi=yiddish, yo=yoruba, yue=cantonese,
  zh=chinese/mandarin`;

const WITHOUT_SPACES = ['zh', 'ja', 'th', 'lo', 'my', 'yue'];

/** Whether a language is written with spaces between its words. */
export function hasSpaces(code: string): boolean {
  return !WITHOUT_SPACES.includes(code);
}

/** The one of `codes` that `name` means: as it is, as its token, or as an English name of its language. */
export function findName(name: string, codes: readonly string[]): string | undefined {
  const wanted = bare(name.toLowerCase());
  const ownCode = [...OWN_NAMES.matchAll(/(\w+)=([^,]+)/g)].find(([, , names]) =>
    names.split('/').includes(wanted),
  )?.[1];
  const usual = new Intl.DisplayNames('en', { type: 'language' });
  const isUsualName = (code: string) => /^[a-z]{2,3}$/.test(code) && usual.of(code)?.toLowerCase() === wanted;
  return codes.find((code) => code === wanted || code === ownCode) ?? codes.find(isUsualName);
}

/** `<|fr|>` as `fr`. */
export function bare(token: string): string {
  return token.replace(/^<\|(.*)\|>$/, '$1');
}
