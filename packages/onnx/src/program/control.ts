// Binds `If`, `Loop` and `Scan`, whose bodies are graphs. The folder `run` has what they do.

import { int, ints } from '../definition/attributes.js';
import type { Operator } from '../definition/operator.js';
import { type ElementType, Unsupported } from '../file/element-types.js';
import type { Call } from './bind.js';
import { type Graph, type Node, present, type Value } from './graph.js';

type LinkBody = (attribute: string, inputTypes: readonly (ElementType | undefined)[]) => Graph;

/** What is particular to each of the three. */
interface Control {
  readonly bodies: readonly Graph[];
  /** The node's own inputs. */
  readonly inputs: readonly (Value | undefined)[];
  /** The outputs of a body that become the node's. */
  readonly results: readonly Value[];
  readonly attributes?: Node['attributes'];
}

function expect(condition: boolean, reason: string): void {
  if (!condition) throw new Unsupported(reason);
}

const CONTROLS: Record<string, (call: Call, linkBody: LinkBody) => Control> = {
  If({ inputs }, linkBody) {
    const bodies = [linkBody('then_branch', []), linkBody('else_branch', [])];
    expect(inputs.length === 1 && inputs[0] !== undefined, 'it takes one input');
    expect(bodies[0].outputs.length === bodies[1].outputs.length, 'its branches differ in their outputs');
    expect(
      bodies.every(({ inputs }) => inputs.length === 0),
      'a branch has inputs',
    );
    return { bodies, inputs, results: bodies[0].outputs };
  },
  Loop({ inputs: [limit, condition, ...carried] }, linkBody) {
    const body = linkBody('body', ['int64', 'bool', ...carried.map((value) => value?.type)]);
    const fits = body.inputs.length === carried.length + 2 && body.outputs.length > carried.length;
    expect(fits && !carried.includes(undefined), 'its body does not fit its inputs');
    return { bodies: [body], inputs: [limit, condition, ...carried], results: body.outputs.slice(1) };
  },
  Scan({ inputs, opset, attributes: given }, linkBody) {
    expect(opset >= 9, `it needs opset 9 or later, and the file has ${opset}`);
    const body = linkBody(
      'body',
      inputs.map((value) => value?.type),
    );
    const list = (name: string) => ints([]).read(given.get(name), name);
    const states = inputs.length - int().read(given.get('num_scan_inputs'), 'num_scan_inputs');
    const fits = body.inputs.length === inputs.length && body.outputs.length >= states;
    expect(
      fits && states >= 0 && states < inputs.length && !inputs.includes(undefined),
      'its body does not fit its inputs',
    );
    const attributes = {
      states,
      inputAxes: list('scan_input_axes'),
      inputDirections: list('scan_input_directions'),
      outputAxes: list('scan_output_axes'),
      outputDirections: list('scan_output_directions'),
    };
    return { bodies: [body], inputs, results: body.outputs, attributes };
  },
};

export function isControl(op: string): boolean {
  return Object.hasOwn(CONTROLS, op);
}

/** It stands in until the bodies have been scheduled, which decides how the node takes its inputs. */
const UNSCHEDULED: Operator = { inputs: ['...tensor'], run: () => [] };

/** Makes what the bodies take from around them into further inputs, both of theirs and of the node. */
export function bindControl(call: Call, linkBody: LinkBody): Node[] {
  const { bodies, inputs, results, attributes = {} } = CONTROLS[call.op](call, linkBody);
  expect(call.outputs.length <= results.length, 'it has more outputs than its body');
  const captured = [...new Set(bodies.flatMap(capturedBy))];
  return [
    {
      op: call.op,
      name: call.name,
      opset: call.opset,
      operator: UNSCHEDULED,
      attributes: { ...attributes, captured: captured.length },
      inputs: [...inputs, ...captured],
      outputs: call.outputs.map((name, i) => (name ? { name, type: results[i].type } : undefined)),
      bodies: bodies.map((body) => ({ ...body, inputs: [...body.inputs, ...captured] })),
    },
  ];
}

/** Constants and weights are not among them, as every graph can reach those. */
function capturedBy({ inputs, nodes, outputs }: Graph): Value[] {
  const own = new Set([...inputs, ...nodes.flatMap((node) => node.outputs)]);
  return present([...nodes.flatMap((node) => node.inputs), ...outputs]).filter(
    (each) => !own.has(each) && !each.stored,
  );
}
