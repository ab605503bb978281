"""Writes test/fixtures/templates.json: small chat templates, and what transformers renders. `null` is a failure."""

from recording import FIXTURES, write
from transformers import AutoTokenizer

CALL = {"type": "function", "function": {"name": "dye", "arguments": {"hue": "it's <red>", "fast": True, "n": None, "g": 0.00001}}}
MESSAGES = [
    {"role": "user", "content": "\n \ufeffWarp, 🧵 and wEFT\x85\x1f \n"},
    {"role": "assistant", "content": None, "reasoning": "hm", "tool_calls": [CALL]},
    {"role": "tool", "name": "dye", "content": [{"type": "text", "text": "a"}, {"type": "text", "text": "é"}]},
]
PRELUDE = "{% set s = messages[0].content %}{% set f = messages[1].tool_calls[0].function %}"

EXPRESSIONS = r"""
tools ## documents ## tools is defined ## tools is none ## absent ## absent is undefined ## eos_token ## pad_token is defined
messages[1].content ## messages[1]|list ## messages[1].thinking ## none ## messages[2].content ## f ## f.arguments|string ## [s, 'a"b\'', (1, 2), 2.0, absent] ## 'x' ~ none ~ true ~ absent ~ [1]
s.strip() ## s.strip('\n') ## s.lstrip('\n ') ## s.rstrip('\n ') ## s.lstrip() ## s.rstrip() ## s|trim ## s|trim('\n') ## none|trim ## absent|trim
s.split() ## s.split(none, 1) ## s.split(',') ## s.split(' ', maxsplit=2) ## s.rsplit(' ', 1) ## s.rsplit(none, 1) ## s.splitlines() ## s.splitlines(true)
s.title() ## s|title ## 'aB c'.capitalize() ## 'aB c'|capitalize ## s.upper() ## s|lower ## "it's o-k".title() ## "it's o-k"|title
s|length ## s[10:12] ## s[9] ## s[::-1] ## s[-3:] ## s[:none] ## s[99] ## s.find('and') ## s.rfind('a') ## s.find('a', 6) ## s.find('z') ## s.index('z') ## s.count('a')
s.replace('a', '$&') ## s.replace('a', 'b', 1) ## 'ab'.replace('', '-') ## s|replace('a', 1) ## s.partition(',') ## s.rpartition('z') ## '-'.join(['a', 'b'])
s.startswith(('x', '\n')) ## s.startswith('W', 3) ## s.endswith('x') ## 'ab'.removeprefix('a') ## 'ab'.removesuffix('b') ## '12'.isdigit() ## ''.isspace() ## 'aé'.isalpha()
'{} {x} {{}}'.format(1, x=none) ## '%s-%03d %.2f%%' % ('a', 7, 1.5) ## '%s!'|format(f.name) ## '-7'.zfill(4) ## 'a'.rjust(3, '.') ## 'a'.ljust(2) ## '=' * 3 ## [0] * 2
1 == '1' ## none == absent ## '' == 0 ## [1, [2]] == [1, [2]] ## {'a': 1} == {'a': 1} ## 1 == 1.0 ## 'a' < 'b' ## [1, 2] < [1, 3] ## none != ''
none in [none] ## absent in ['a'] ## 'a' in absent ## 'a' in none ## 'name' in f ## 'x' not in s ## [1] in [[1]] ## 'a' in messages[2].content
-7 % 3 ## -7 // 2 ## 4 / 2 ## 2 ** 3 ## 1.5 + 1.5 ## 1 / 0 ## 'a' + 1 ~ 'b' ## 'a' + none ## 'a' + messages[2].content ## 'a' + absent ## true + 1
f is iterable ## none is iterable ## absent is iterable ## f is mapping ## s is sequence ## true is number ## 2.0 is float ## 6 is divisibleby 3 ## 6 is not divisibleby(4)
f.name is equalto 'dye' ## 1 is in([1]) ## 1 is in [1] ## true is sameas true ## s is not string ## not s is string ## 'A' is upper ## 2 is ge(2) ## -3 is odd
f|tojson ## f|tojson(indent=2) ## messages[2]|tojson(ensure_ascii=true) ## f|tojson(separators=(',', ':'), sort_keys=true) ## [[], {}, 2.0]|tojson(indent=0) ## absent|tojson
absent|length ## absent|list ## absent|default('d') ## absent|default ## none|default('d') ## ''|d('d', true) ## none|length ## absent|items|list ## f|list ## 'ab'|list ## []|first ## s|last
messages|selectattr('role', 'equalto', f.name)|list ## messages|selectattr('role', 'in', ['user', 'tool'])|map(attribute='role')|join(', ') ## messages|rejectattr('name', 'defined')|list|length
messages|selectattr('name', 'undefined')|list|length ## ['a', 'b']|reject('equalto', 'a')|join ## [0, 1, '']|select|list ## [' a ']|map('trim')|list ## messages|map(attribute='name', default='-')|list
['b', 'A', 'a']|sort ## ['b', 'A', 'a']|unique|list ## messages|sort(attribute='role', reverse=true)|join('/', attribute='role') ## [1, 3]|max ## [1, 3]|min ## [1, 2.5]|sum ## [none, true]|join
f.arguments|dictsort ## f.items()|list ## f.keys()|list ## f.get('x') ## f.get('x', 1) ## {'items': 1}['items'] ## {1: 'a'}[1] ## dict(a=1) ## f.constructor ## f.x.y ## none.x ## [1, 2].index(2)
'a\n\nb\n'|indent(2) ## 'a\nb'|indent('>', true) ## '3.7'|int ## '3x'|int ## '2'|float ## -2|abs ## '<a>'|e ## 'ab'|reverse ## 'a b'|wordcount ## range(5, 0, -2)|list ## [1].append(2) ## range(200000)
"""

STATEMENTS = [
    "{% for m in messages %}a{% if loop.first %}b{% continue %}{% endif %}c{% if loop.index == 2 %}d{% break %}{% endif %}{% endfor %}",
    "{% set x = 0 %}{% for m in messages %}{{ x }}{% set x = loop.index %}{{ x }}{% endfor %}{{ x }}",
    "{% set n = namespace(x=0) %}{% for m in messages if m.content %}{% set n.x = n.x + loop.length %}{% endfor %}{{ n.x }}",
    "{% for x in absent %}a{% else %}none{% endfor %}{% for c in 'a🧵' %}{{ loop.cycle('<', '>') }}{{ c }}{{ loop.previtem }}{% endfor %}",
    "{% for x in none %}{% endfor %}",
    "{% for k, v in f.arguments.items() %}{{ k }}={{ v }}{{ ', ' if not loop.last }}{% endfor %}{% set a, b = 1, 2 %}{{ b }}",
    "{% macro m(a, b=a * 2) %}{{ a }}{{ b }}{{ m(a - 1) if a }}{% endmacro %}{{ m(2) }} {{ m(b=none, a=0) }} {{ m(*[0], **{'b': 5}) }}",
    "{% macro m() %}{{ varargs }}{{ kwargs }}[{{ caller(1) }}]{% endmacro %}{% call(x) m(7, y=8) %}{{ x }}{% endcall %}",
    "{% set x %}a{{ 1 }}{% endset %}{% filter upper %}{{ x }}b{% endfilter %}{# note #}",
    "  {% if true %}\n  a\n  {%- elif 1 %}b{% endif %}\n{% generation %}c {{- ' d' -}} \n{% endgeneration %}\n",
    "{{ raise_exception('No!') }}",
]

tokenizer = AutoTokenizer.from_pretrained(FIXTURES / "tiny-llama")


def render(source):
    try:
        return tokenizer.apply_chat_template(MESSAGES, chat_template=PRELUDE + source, tokenize=False)
    except Exception:
        return None


sources = [f"{{{{ {each} }}}}" for line in EXPRESSIONS.strip().split("\n") for each in line.split(" ## ")] + STATEMENTS
write("templates.json", {"messages": MESSAGES, "prelude": PRELUDE, "renderings": [[source, render(source)] for source in sources]})
