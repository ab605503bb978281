/** What is wrong with a text that is not JSON, and on which line. `JSON.parse` gives no place for some faults. */
export function jsonFaultIn(text: string): { line: number; message: string } | undefined {
  const lines = text.trimEnd().split('\n');
  const message = complaintAbout(text);
  if (message === undefined) return undefined;
  // No token spans two lines, so the fault is on the first line after which the text is wrong, and not just unfinished.
  let [sound, line] = [0, lines.length];
  while (line - sound > 1) {
    const middle = (sound + line) >> 1;
    if (couldGoOn(`${lines.slice(0, middle).join('\n')}\n`)) sound = middle;
    else line = middle;
  }
  return { line, message };
}

function couldGoOn(start: string): boolean {
  const complaint = complaintAbout(start);
  if (complaint === undefined || complaint.startsWith('Unexpected end')) return true;
  return Number(/ JSON at position (\d+)/.exec(complaint)?.[1]) >= start.length;
}

function complaintAbout(text: string): string | undefined {
  try {
    JSON.parse(text);
    return undefined;
  } catch (error) {
    return (error as SyntaxError).message;
  }
}
