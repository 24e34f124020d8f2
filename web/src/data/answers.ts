import { useEffect, useMemo, useState } from "preact/hooks";
import { scope, type Settings } from "./address";
import { currentRun } from "./runs";
import { isReport, pathOf, request } from "./source";
import type { Unit } from "./units";

export interface Answer<Value> {
  /** While the next is awaited, this is the one before. */
  value?: Value;
  fault?: string;
  isPending: boolean;
}

type Cell = string | number | boolean | null;
export type Row = Record<string, Cell | undefined>;

export interface Column {
  key: string;
  unit: Unit;
  /** Empty for a column that is shown only on request. */
  heading: string;
}

export interface Table {
  name: string;
  title: string;
  ifEmpty: string;
  isProse: boolean;
  columns: Column[];
  rows: Row[];
  /** More than its rows if the server left some out. */
  total: number;
  csvLink?: string;
}

export interface Note {
  code: string;
  message: string;
}

export interface Report {
  tables: Table[];
  notes: Note[];
}

/** Asks when the question or the run's files change. A null route asks nothing. */
export function useAnswer<Value>(route: string | null, settings: Settings = {}): Answer<Value> {
  const key = route && `${pathOf(route, settings)} ${currentRun.value?.version}`;
  const [last, setLast] = useState<{ key?: string; value?: Value; fault?: string }>({});
  useEffect(() => {
    if (!route || !key) return;
    const asking = new AbortController();
    request(route, settings, asking.signal)
      .then((response) => response.json())
      .then(
        (value: Value) => ({ value }),
        (error: Error) => ({ fault: error.message }),
      )
      .then((outcome) => asking.signal.aborted || setLast({ key, ...outcome }));
    return () => asking.abort();
  }, [key]);
  if (!route) return { isPending: false };
  const isPending = last.key !== key;
  return { value: last.value, fault: isPending ? undefined : last.fault, isPending };
}

interface SentReport {
  layouts: Omit<Table, "rows">[];
  answer: { tables: Record<string, Row[]>; notes: Note[] };
}

/** An analysis of the chosen run, ranks, window and step. */
export function useReport(analysis: string | null, options: Settings = {}): Answer<Report> {
  const settings = { ...scope(), ...options };
  const route = `ask/${analysis}`;
  const sent = useAnswer<SentReport>(analysis && route, settings);
  const value = useMemo(
    () =>
      sent.value && {
        notes: sent.value.answer.notes,
        tables: sent.value.layouts.map((layout) => ({
          ...layout,
          rows: sent.value?.answer.tables[layout.name] ?? [],
          csvLink: isReport ? undefined : `api/${pathOf(route, { ...settings, csv: layout.name })}`,
        })),
      },
    [sent.value],
  );
  return { ...sent, value };
}

export function tableIn(report: Report, name: string): Table {
  const none = { name, title: "", ifEmpty: "", isProse: false, columns: [], rows: [], total: 0 };
  return report.tables.find((table) => table.name === name) ?? none;
}

/** Some of a table's rows, as a table of their own. With no rows and no `ifEmpty`, it is not shown. */
export function partOf(table: Table, title: string, rows: Row[], ifEmpty = ""): Table {
  return { ...table, title, rows, ifEmpty, total: rows.length, csvLink: undefined };
}

/** Whether a row or an event of this kind ran on a device. */
export const isWork = (kind: unknown): boolean => ["compute", "comm", "copy", "fill"].includes(String(kind));

export const distinct = <Value>(values: Value[]): Value[] => [...new Set(values)];
