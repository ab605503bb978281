import { expect } from 'vitest';

export async function expectClose(actual, expected) {
  expect([...(await actual.data())]).toEqual(Array.from(expected, (value) => expect.closeTo(value, 4)));
}
