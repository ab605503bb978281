/** Makes a table one stop of the Tab key, in which the arrow keys move between the cells of its body. */
export function asGrid(table: HTMLTableElement): HTMLTableElement {
  const rows = [...table.tBodies[0].rows].map((row) => [...row.querySelectorAll('td')]);
  let [row, column] = [0, 0];
  table.role = 'grid';
  for (const cell of rows.flat()) cell.tabIndex = -1;
  rows[0][0].tabIndex = 0;

  table.addEventListener('focusin', ({ target }) => {
    rows[row][column].tabIndex = -1;
    row = rows.findIndex((cells) => cells.includes(target as HTMLTableCellElement));
    column = rows[row].indexOf(target as HTMLTableCellElement);
    rows[row][column].tabIndex = 0;
  });

  table.onkeydown = (event) => {
    const right = table.matches(':dir(rtl)') ? -1 : 1;
    const places: Record<string, [row: number, column: number]> = {
      ArrowUp: [row - 1, column],
      ArrowDown: [row + 1, column],
      ArrowLeft: [row, column - right],
      ArrowRight: [row, column + right],
      Home: [row, 0],
      End: [row, rows[row].length - 1],
    };
    const place = places[event.key];
    if (!place || event.altKey || event.metaKey) return;
    event.preventDefault();
    const cell = rows[place[0]]?.[place[1]];
    cell?.focus({ preventScroll: true });
    // The focus alone would leave a cell under the labels, where the browser takes it to be in view.
    cell?.scrollIntoView({ block: 'nearest', inline: 'nearest' });
  };
  return table;
}
