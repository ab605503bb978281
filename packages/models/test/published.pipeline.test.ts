import { wasm } from '@tensorloom/backend-wasm';
import { registerBackend } from '@tensorloom/core';
import { expect, test } from 'vitest';
import { THOROUGH } from '../../../test/thorough.js';
import { recorded } from './checkpoints.js';
import { expectAsPython, open } from './pipeline.suite.js';
import { fromHub } from './published.suite.js';

const USUAL = /ms-marco|squad/;
const timeout = 20 * 60_000;
registerBackend(wasm());

for (const [id, calls] of Object.entries(recorded('pipeline-published').calls)) {
  test(`${id} gives what Python's pipeline gives`, { ...(!USUAL.test(id) && THOROUGH), timeout }, async (context) => {
    const run = await fromHub(open(calls[0].task, id), context);
    for (const call of calls.filter(({ options }) => !options.stride)) await expectAsPython(run, call, 1e-3);
    // Python scores an entity that two windows share by the surer one, and we by the one that has more of its context.
    for (const { inputs, options, result } of calls.filter(({ options }) => options.stride)) {
      const namesOf = (entities) => entities.map((entity) => [entity.entity_group, entity.word]);
      expect(namesOf(await run(...inputs, options))).toEqual(namesOf(result));
    }
  });
}
