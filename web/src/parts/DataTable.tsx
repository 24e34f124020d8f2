import type { ComponentChildren } from "preact";
import { useId, useMemo, useRef, useState } from "preact/hooks";
import { address, change, linkToMoment } from "../data/address";
import type { Column, Row, Table } from "../data/answers";
import { count, formatted, isText } from "../data/units";
import { arranged, headingOf, shownColumns, widthOf } from "./arranging";
import { Card } from "./controls";
import { Empty } from "./states";
import { useVirtualRows } from "./useVirtualRows";

export const ROW_HEIGHT = 28;

interface Props {
  table: Table;
  /** Names its sorting and filter in the address; by default the table's name. */
  id?: string;
  /** How many rows are in sight. */
  rows?: number;
  /** The keys to show, in place of all those with a heading. */
  only?: string[];
  tools?: ComponentChildren;
  onPick?: (row: Row) => void;
  isPicked?: (row: Row) => boolean;
}

function CellOf({ row, column: { key, unit } }: { row: Row; column: Column }) {
  const value = row[key];
  const bar = unit === "share" ? { "--bar": `${100 * Math.min(1, Number(value))}%` } : undefined;
  return (
    <div
      role="gridcell"
      data-key={key}
      class={isText(unit) ? "text" : unit}
      style={bar}
      title={String(value ?? "")}
    >
      <bdi>{formatted(value == null ? value : (row[`${key}_short`] ?? value), unit)}</bdi>
    </div>
  );
}

/** A row with a time of its own leads to the timeline. */
function showMoment(row: Row): void {
  location.hash = linkToMoment(row, row.start_ns, row.duration_ns ?? row.idle_ns ?? row.transfer_ns);
}

export function DataTable({ table, id = table.name, rows: inSight = 10, only, tools, ...props }: Props) {
  const { [`${id}.filter`]: filter = "", [`${id}.sort`]: sort = "", [`${id}.all`]: all } = address.value;
  const columns = useMemo(() => shownColumns(table, Boolean(all), only), [table, all, only]);
  const rows = useMemo(() => arranged(table, filter, sort), [table, filter, sort]);
  const scroller = useRef<HTMLDivElement>(null);
  const virtual = useVirtualRows(scroller, rows.length, ROW_HEIGHT);
  const [cursor, setCursor] = useState(0);
  const rowId = useId();
  const first = table.rows[0];
  const onPick = props.onPick ?? (first?.start_ns != null && first.rank != null ? showMoment : undefined);
  const title = table.title || headingOf({ key: table.name, heading: "", unit: "text" });
  if (!first) {
    return table.ifEmpty ? (
      <Card title={title} tools={tools}>
        <Empty>{table.ifEmpty}</Empty>
      </Card>
    ) : null;
  }

  const onKeyDown = (event: KeyboardEvent) => {
    if (event.target !== event.currentTarget) return;
    const row = rows[cursor];
    if (event.key === "Enter" && row) onPick?.(row);
    const moves = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: inSight,
      PageUp: -inSight,
      End: rows.length,
      Home: -rows.length,
    };
    const move = moves[event.key as keyof typeof moves];
    if (!move) return;
    event.preventDefault();
    const next = Math.max(0, Math.min(rows.length - 1, cursor + move));
    setCursor(next);
    virtual.scrollToIndex(next);
  };
  const sortBy = ({ key, unit }: Column) => {
    const [usual, reverse] = isText(unit) ? [key, `-${key}`] : [`-${key}`, key];
    change({ [`${id}.sort`]: sort === usual ? reverse : usual }, true);
  };
  const ownTools = (
    <>
      {tools}
      {(table.rows.length > 8 || filter) && (
        <input
          type="search"
          placeholder="Filter"
          aria-label={`Filter ${title}`}
          value={filter}
          onInput={(event) => change({ [`${id}.filter`]: event.currentTarget.value }, true)}
        />
      )}
      <button aria-pressed={Boolean(all)} onClick={() => change({ [`${id}.all`]: all ? null : 1 }, true)}>
        All columns
      </button>
      {table.csvLink && (
        <a class="button" href={table.csvLink} download={`${table.name}.csv`}>
          CSV
        </a>
      )}
    </>
  );
  return (
    <Card title={title} tools={ownTools}>
      <div
        ref={scroller}
        role="grid"
        class={onPick ? "grid picks" : "grid"}
        data-table={id}
        tabIndex={0}
        aria-label={title}
        aria-rowcount={rows.length + 1}
        aria-activedescendant={`${rowId}-${cursor}`}
        onKeyDown={onKeyDown}
        style={{
          maxHeight: (inSight + 1) * ROW_HEIGHT + 2,
          "--columns": columns.map((column) => widthOf(column, table.rows)).join(" "),
        }}
      >
        <div role="rowgroup" style={{ height: (rows.length + 1) * ROW_HEIGHT }}>
          <div role="row" class="headings">
            {columns.map((column) => (
              <div
                role="columnheader"
                class={isText(column.unit) ? "text" : ""}
                aria-sort={
                  sort === column.key ? "ascending" : sort === `-${column.key}` ? "descending" : "none"
                }
              >
                <button onClick={() => sortBy(column)}>{headingOf(column)}</button>
              </div>
            ))}
          </div>
          {virtual.getVirtualItems().map(({ index, start }) => {
            const row = rows[index] ?? {};
            return (
              <div
                role="row"
                key={index}
                id={`${rowId}-${index}`}
                aria-rowindex={index + 2}
                aria-selected={props.isPicked?.(row)}
                class={index === cursor ? "cursor" : ""}
                style={{ top: start }}
                onClick={() => {
                  setCursor(index);
                  onPick?.(row);
                }}
              >
                {columns.map((column) => (
                  <CellOf row={row} column={column} />
                ))}
              </div>
            );
          })}
        </div>
      </div>
      {(rows.length > inSight || rows.length < table.total) && (
        <footer>
          {rows.length < table.total ? `${count(rows.length)} of ` : ""}
          {count(table.total)} rows
          {table.rows.length < table.total &&
            `. Only ${count(table.rows.length)} are here to sort and filter; the CSV of opscope view or of the command line has all.`}
        </footer>
      )}
    </Card>
  );
}
