// A table that sorts and filters. Only the rows that are shown become elements.

import { button, element, placeLinks, prose, section, sign } from './dom.js';
import { portOf } from './fabric.js';
import { count, graver, naturally, TONE_WORDS, TONES } from './words.js';

const FIRST_ROWS = 12;
const MORE_ROWS = 200;
/** These tables have an order of their own, and no signs. Paper gets all their rows. */
const LISTS = ['work', 'changes'];
/** Paper gets all of any other table that has no more rows than this. */
const PRINTED_ROWS = 100;

/** @typedef {{cells: CellData[], tone?: Tone, texts?: string[], words?: string}} Row */
/** @typedef {{title: string, is_number: boolean, index: number}} TableColumn */

/** Stands for the column of signs, which the data does not have. */
const STATUS = -1;

/** @type {(fabric: Fabric, cell: CellData) => Tone | undefined} */
function cellTone({ nodes }, cell) {
  let tone;
  for (const place of typeof cell === 'number' ? [] : cell) {
    if (typeof place === 'number') continue;
    const [node, number] = [nodes[place[0]], place[1]];
    tone = graver(tone, number === null ? node.tone : portOf(node, number)?.tone);
  }
  return tone;
}

/** @type {(fabric: Fabric, row: Row) => string[]} */
function rowTexts(fabric, row) {
  row.texts ??= row.cells
    .map(fabric.cell)
    .map(cell => (typeof cell === 'string' ? cell : cell.map(it => it.text).join(', ')));
  return row.texts;
}

/** @type {(row: Row) => number} */
const gravity = ({ tone }) => (tone ? TONES.indexOf(tone) : TONES.length);

/**
 * Empty cells go last, in either direction.
 * @type {(fabric: Fabric, column: TableColumn, direction: number) => (a: Row, b: Row) => number}
 */
function order(fabric, { index, is_number }, direction) {
  if (index === STATUS) return (a, b) => direction * (gravity(a) - gravity(b));
  /** @type {(text: string) => number} */
  const value = text => Number.parseFloat(text.replaceAll(',', '')) || 0;
  return (a, b) => {
    const [one, other] = [rowTexts(fabric, a)[index], rowTexts(fabric, b)[index]];
    if (!one || !other) return Number(!one) - Number(!other);
    return direction * (is_number ? value(one) - value(other) : naturally(one, other));
  };
}

/** @type {(fabric: Fabric, rows: Row[], typed: string) => Row[]} */
function filtered(fabric, rows, typed) {
  const wanted = typed.toLowerCase().split(' ').filter(Boolean);
  if (!wanted.length) return rows;
  return rows.filter(row => {
    row.words ??= `${row.tone ? TONE_WORDS[row.tone] : ''} ${rowTexts(fabric, row).join(' ')}`.toLowerCase();
    return wanted.every(word => row.words?.includes(word));
  });
}

/** @type {(fabric: Fabric, row: Row, column: TableColumn) => HTMLElement} */
function tableCell(fabric, row, { title, is_number, index }) {
  if (index === STATUS) return element('td', {}, row.tone && sign(row.tone));
  const cell = fabric.cell(row.cells[index]);
  const content = typeof cell === 'string' ? prose(cell) : placeLinks(cell, ', ');
  const isShort = rowTexts(fabric, row)[index].length <= (typeof cell === 'string' ? 20 : 32);
  const attributes = { 'data-title': title, class: is_number ? 'number' : isShort ? 'short' : undefined };
  return element('td', attributes, cell.length > 0 && element('span', {}, content));
}

/** @type {(fabric: Fabric, table: TableData) => HTMLElement} */
export function tableSection(fabric, table) {
  const note = element('p', { class: 'quiet' }, prose(table.note));
  if (!table.rows.length) return section(table.id, table.title, element('p', {}, table.empty));
  /** @type {(cells: CellData[]) => Tone | undefined} */
  const rowTone = cells =>
    LISTS.includes(table.id) ? undefined : cells.map(cell => cellTone(fabric, cell)).reduce(graver);
  /** @type {Row[]} */
  const rows = table.rows.map(cells => ({ cells, tone: rowTone(cells) })).sort((a, b) => gravity(a) - gravity(b));
  const columns = [
    ...(rows[0].tone ? [{ title: 'Status', is_number: false, index: STATUS }] : []),
    ...table.columns
      .map((column, index) => ({ ...column, index }))
      .filter(({ index }) => rows.some(row => fabric.cell(row.cells[index]).length)),
  ];

  let limit = FIRST_ROWS;
  const body = element('tbody', {});
  const tally = element('span', { class: 'quiet', role: 'status' });
  const filter = element('input', { type: 'search', placeholder: 'Filter', 'aria-label': `Filter: ${table.title}` });
  const more = button('', () => {
    limit += MORE_ROWS;
    fill();
  });

  function fill(isForPaper = false) {
    const kept = filtered(fabric, rows, filter.value);
    const isWhole = isForPaper && (LISTS.includes(table.id) || kept.length <= PRINTED_ROWS);
    const shown = isWhole ? kept : kept.slice(0, limit);
    body.replaceChildren(
      ...shown.map(row =>
        element(
          'tr',
          {},
          columns.map(column => tableCell(fabric, row, column)),
        ),
      ),
    );
    const part = shown.length < kept.length ? `The first ${shown.length.toLocaleString('en')} of ` : '';
    const of =
      kept.length < rows.length ? ` with “${filter.value}”, of ${rows.length.toLocaleString('en')} in all` : '';
    tally.textContent = `${part}${count(kept.length, 'row')}${of}. `;
    more.textContent = `Show ${Math.min(MORE_ROWS, kept.length - shown.length)} more`;
    more.hidden = shown.length === kept.length;
  }

  const headings = columns.map(column => {
    const heading = element('th', { scope: 'col', class: column.is_number ? 'number' : undefined });
    const sort = () => {
      const isReversed = heading.getAttribute('aria-sort') === 'ascending';
      for (const other of headings) other.removeAttribute('aria-sort');
      heading.setAttribute('aria-sort', isReversed ? 'descending' : 'ascending');
      rows.sort(order(fabric, column, isReversed ? -1 : 1));
      fill();
    };
    heading.append(button(column.title, sort));
    return heading;
  });
  filter.addEventListener('input', () => fill());
  addEventListener('beforeprint', () => fill(true));
  addEventListener('afterprint', () => fill());
  fill();
  const whole = element('table', { class: 'listing' }, element('thead', {}, element('tr', {}, headings)), body);
  return section(
    table.id,
    table.title,
    note,
    element('div', { class: 'controls' }, filter),
    element('div', { class: 'scroller' }, whole),
    element('p', {}, tally, more),
  );
}
