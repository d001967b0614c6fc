/** @import {Children} from "../lib/types.js" */
import { useLayoutEffect, useState } from "preact/hooks";
import { count } from "../lib/format.js";
import { html } from "../lib/html.js";

const PAGE_ROWS = 100;

/**
 * @template R
 * @typedef {object} Column
 * @property {string} label
 * @property {string} [kind] classes: "name", "number", "wide" (a full line on a phone), "minor" (left out on a phone)
 * @property {string} [hint]
 * @property {(row: R) => Children} cell
 * @property {(row: R) => number | string | undefined} [order] makes it sortable: numbers fall, strings rise
 */

/**
 * A column of figures.
 * @template R
 * @param {string} label
 * @param {(row: R) => number | undefined} value
 * @param {{format?: (n: number | undefined) => string, hint?: string, minor?: boolean}} options
 * @returns {Column<R>}
 */
export const figure = (label, value, { format = count, hint, minor } = {}) => ({
  label,
  hint,
  kind: minor ? "number minor" : "number",
  order: value,
  cell: (row) => {
    const n = value(row);
    return n ? format(n) : html`<span class="faint">${format(n)}</span>`;
  },
});

/**
 * Sorts rows by a column; rows that tie keep their order.
 * @template R
 * @param {R[]} rows
 * @param {NonNullable<Column<R>["order"]>} order
 * @param {boolean} reverse
 */
function sorted(rows, order, reverse) {
  const keyed = rows.map((row) => ({ row, key: order(row) ?? -1 }));
  keyed.sort(({ key: a }, { key: b }) => (Number(a < b) - Number(a > b)) * (typeof a === "string" ? -1 : 1) * (reverse ? -1 : 1));
  return keyed.map(({ row }) => row);
}

/**
 * A sortable table that draws its rows a page at a time, and becomes a list of cards on a phone.
 * @template R
 * @param {{label: string, columns: Column<R>[], rows: R[], rowKey: (row: R) => string, sortBy?: string, total?: R}} props
 */
export function Table({ label, columns, rows, rowKey, sortBy, total }) {
  const [sort, setSort] = useState({ by: sortBy, reverse: false });
  const [limit, setLimit] = useState(PAGE_ROWS);
  const order = columns.find((column) => column.label === sort.by)?.order;
  const shown = (order ? sorted(rows, order, sort.reverse) : rows).slice(0, limit);

  // A row that changes place is taken out of the document, and loses the focus.
  const focused = document.activeElement;
  useLayoutEffect(() => {
    if (focused instanceof HTMLElement && focused.closest("tbody") && document.activeElement === document.body) focused.focus({ preventScroll: true });
  });

  /** @param {Column<R>} column */
  const header = (column) => {
    if (!column.order) return html`<th scope="col" class="plain ${column.kind}" title=${column.hint}>${column.label}</th>`;
    const current = column.label === sort.by;
    const rising = current && rows.length > 0 && (typeof column.order(rows[0]) === "string") !== sort.reverse;
    return html`
      <th scope="col" class=${column.kind} title=${column.hint} aria-sort=${current ? (rising ? "ascending" : "descending") : undefined}>
        <button type="button" onClick=${() => setSort({ by: column.label, reverse: current && !sort.reverse })}>${column.label}</button>
      </th>
    `;
  };
  /** @param {R} row */
  const cells = (row) => columns.map((column) => html`<td class=${column.kind} data-label=${column.label}>${column.cell(row)}</td>`);

  return html`
    <div class="table">
      <table aria-label=${label}>
        <thead><tr>${columns.map(header)}</tr></thead>
        <tbody>${shown.map((row) => html`<tr key=${rowKey(row)}>${cells(row)}</tr>`)}</tbody>
        ${total && rows.length > 1 && html`<tfoot><tr>${cells(total)}</tr></tfoot>`}
      </table>
    </div>
    ${rows.length > limit &&
    html`<footer>
      <span>${count(limit)} of ${count(rows.length)} shown</span>
      <button type="button" class="button" onClick=${() => setLimit(limit * 2)}>Show more</button>
    </footer>`}
  `;
}
