import { applyFilter, argumentsOf, call, evaluate, type Scope } from './expressions.js';
import { GLOBALS } from './globals.js';
import type { Expression, Loop, Parameter, Statement } from './syntax.js';
import { type Callable, fail, fromJson, isTrue, itemsOf, Namespace, str, Tuple, type Value } from './values.js';

/** Renders a parsed template as Python's Jinja does in transformers. */
export function render(template: Statement[], variables: Record<string, unknown>): string {
  const given = Object.entries(variables).map(([name, data]) => [name, fromJson(data)]);
  return capture(template, Object.assign(Object.create(null), GLOBALS, Object.fromEntries(given)));
}

function capture(body: Statement[], scope: Scope): string {
  const output: string[] = [];
  run(body, Object.create(scope), output);
  return output.join('');
}

/** Gives the statement that ended the block early, if one did. */
function run(body: Statement[], scope: Scope, output: string[]): 'Break' | 'Continue' | undefined {
  for (const node of body) {
    switch (node.type) {
      case 'Break':
      case 'Continue':
        return node.type;
      case 'If': {
        const exit = run(isTrue(evaluate(node.test, scope)) ? node.body : node.alternate, scope, output);
        if (exit) return exit;
        break;
      }
      case 'For':
        loop(node, scope, output);
        break;
      case 'Set':
        assign(node.assignee, node.value ? evaluate(node.value, scope) : capture(node.body, scope), scope);
        break;
      case 'Macro':
        scope[node.name.value] = macro(node.args, node.body, scope);
        break;
      case 'CallStatement': {
        const [args, named] = argumentsOf(node.call.args, scope);
        named.set('caller', macro(node.callerArgs ?? [], node.body, scope));
        output.push(str(call(node.call.callee, args, named, scope)));
        break;
      }
      case 'FilterStatement':
        output.push(str(applyFilter(capture(node.body, scope), node.filter, scope)));
        break;
      case 'Comment':
        break;
      default:
        output.push(str(evaluate(node, scope)));
    }
  }
  return undefined;
}

function assign(target: Expression, value: Value, scope: Scope): Scope {
  if (target.type === 'Identifier') scope[target.value] = value;
  else if (target.type === 'TupleLiteral') {
    const items = itemsOf(value);
    if (items.length !== target.value.length) fail(`${items.length} values do not fit ${target.value.length} names`);
    for (const [index, part] of target.value.entries()) assign(part, items[index], scope);
  } else {
    const [owner, name] = target.type === 'MemberExpression' ? [evaluate(target.object, scope), target.property] : [];
    if (!(owner instanceof Namespace) || name?.type !== 'Identifier') return fail('only a namespace can be changed');
    owner.set(name.value, value);
  }
  return scope;
}

/** Each turn has variables of its own, so what one sets is gone in the next. */
function loop({ loopvar, iterable, body, defaultBlock }: Loop, scope: Scope, output: string[]): void {
  const scopeOf = (item: Value) => assign(loopvar, item, Object.create(scope));
  const items =
    iterable.type === 'SelectExpression'
      ? itemsOf(evaluate(iterable.lhs, scope)).filter((item) => isTrue(evaluate(iterable.test, scopeOf(item))))
      : itemsOf(evaluate(iterable, scope));
  const { length } = items;
  if (length === 0) output.push(capture(defaultBlock, scope));
  for (const [i, item] of items.entries()) {
    const state: Record<string, Value> = {
      ...{ index: i + 1, index0: i, revindex: length - i, revindex0: length - i - 1, length },
      ...{ first: i === 0, last: i === length - 1, previtem: items[i - 1], nextitem: items[i + 1] },
      cycle: (choices) => choices[i % choices.length],
    };
    if (run(body, Object.assign(scopeOf(item), { loop: new Map(Object.entries(state)) }), output) === 'Break') break;
  }
}

function macro(parameters: Parameter[], body: Statement[], around: Scope): Callable {
  return (args, named) => {
    const [scope, kwargs]: [Scope, typeof named] = [Object.create(around), new Map(named)];
    for (const [index, parameter] of parameters.entries()) {
      const [{ value: name }, usual] = 'key' in parameter ? [parameter.key, parameter.value] : [parameter];
      if (index < args.length) scope[name] = args[index];
      else scope[name] = kwargs.has(name) ? kwargs.get(name) : usual && evaluate(usual, scope);
      kwargs.delete(name);
    }
    if (kwargs.delete('caller')) scope.caller = named.get('caller');
    return capture(body, Object.assign(scope, { kwargs, varargs: Tuple.from(args.slice(parameters.length)) }));
  };
}
