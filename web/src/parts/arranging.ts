// Which columns and rows of a table are shown, in what order and how wide.

import type { Column, Row, Table } from "../data/answers";
import { isText } from "../data/units";

export function headingOf({ heading, key }: Column): string {
  const words = key
    .replace(/_(ns|bytes)$/, "")
    .replaceAll("_", " ")
    .replace("cpu", "CPU");
  return heading || words.charAt(0).toUpperCase() + words.slice(1);
}

export function shownColumns(table: Table, showsAll: boolean, only?: string[]): Column[] {
  if (showsAll) return table.columns;
  const filled = table.columns.filter(({ key }) => table.rows.some((row) => row[key] != null));
  const chosen = filled.filter(({ key, heading }) => (only ? only.includes(key) : heading));
  return chosen.length ? chosen : filled;
}

/** A sort key that starts with `-` puts the largest first. */
export function arranged(table: Table, filter: string, sort: string): Row[] {
  const words = filter.toLowerCase();
  const texts = table.columns.filter(({ unit }) => isText(unit));
  const rows = table.rows.filter(
    (row) =>
      !words ||
      texts.some(({ key }) =>
        String(row[key] ?? "")
          .toLowerCase()
          .includes(words),
      ),
  );
  const key = sort.replace(/^-/, "");
  const direction = key === sort ? 1 : -1;
  if (!key) return rows;
  return rows.sort(({ [key]: a }, { [key]: b }) =>
    a == null || b == null
      ? Number(a == null) - Number(b == null)
      : direction * (Number(a > b) - Number(a < b)),
  );
}

export function widthOf(column: Column, rows: Row[]): string {
  const heading = headingOf(column).length + 3;
  if (!isText(column.unit))
    return `${Math.max(heading, column.unit === "id" ? 7 : /flop|rate/.test(column.unit) ? 14 : 10)}ch`;
  const longest = Math.max(
    heading,
    ...rows.slice(0, 200).map((row) => String(row[column.key] ?? "").length + 3),
  );
  return `minmax(${Math.min(longest, 16)}ch, ${Math.min(longest, 70)}fr)`;
}
