import { pipeline } from '@tensorloom/models';
import { expect, onTestFinished } from 'vitest';

/** A pipeline that is freed when the test ends. */
export async function open(task, source, options) {
  const run = await pipeline(task, source, options);
  onTestFinished(run.dispose);
  return run;
}

/** Python counts the places in a text in code points, and JavaScript in UTF-16 units. */
function inCodePoints(result, text) {
  if (Array.isArray(result))
    return result.map((each, row) => inCodePoints(each, Array.isArray(text) ? text[row] : text));
  if (!('start' in result)) return result;
  const [start, end] = [result.start, result.end].map((place) => [...text.slice(0, place)].length);
  return { ...result, start, end };
}

/** The result with each score replaced by a match for numbers near it. */
function near(result, tolerance, key = '') {
  if (Array.isArray(result)) return result.map((item) => near(item, tolerance, key));
  if (typeof result === 'object') {
    return Object.fromEntries(Object.entries(result).map(([name, value]) => [name, near(value, tolerance, name)]));
  }
  return key.startsWith('score') ? expect.closeTo(result, -Math.log10(2 * tolerance)) : result;
}

/** Makes a call that make-pipeline-fixtures.py recorded, and expects Python's labels, places, text and scores. */
export async function expectAsPython(run, { task, inputs, options, result }, tolerance) {
  const actual = await run(...inputs, options);
  const text = task === 'question-answering' ? inputs[1] : inputs[0];
  expect(inCodePoints(actual, text)).toEqual(near(result, tolerance));
}
