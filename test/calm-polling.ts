// While it waits, Dawn polls through `setImmediate` without a pause. On a small machine that takes a third of the time from
// a software adapter, so long waits poll once a millisecond here.
const EAGER_POLLS = 100;

const immediately = globalThis.setImmediate;
let polls = 0;
let isPolling = false;

function calmly(callback, ...args) {
  const isDawn = callback.name === '' && String(callback).includes('[native code]');
  if (!isDawn) return immediately(callback, ...args);
  polls = isPolling ? polls + 1 : 0;
  const poll = () => {
    isPolling = true;
    try {
      callback();
    } finally {
      isPolling = false;
    }
  };
  return polls > EAGER_POLLS ? setTimeout(poll, 1) : immediately(poll);
}

globalThis.setImmediate = calmly;
