// An analysis's whole answer.

import type { ComponentChildren } from "preact";
import type { Answer, Report, Table } from "../data/answers";
import { shownColumns } from "./arranging";
import { Card } from "./controls";
import { DataTable } from "./DataTable";
import { Awaited, Notes } from "./states";

/** Awaits a report, and puts its notes above what is made of it. */
export function Noted(props: { answer: Answer<Report>; children: (report: Report) => ComponentChildren }) {
  return (
    <Awaited answer={props.answer}>
      {(report) => (
        <>
          <Notes notes={report.notes} />
          {props.children(report)}
        </>
      )}
    </Awaited>
  );
}

/** Each table of a report that is meant for people. */
export function ReportTables({
  report,
  except = [],
  rows,
}: {
  report: Report;
  except?: string[];
  rows?: number;
}) {
  const shown = report.tables.filter(
    ({ name, columns }) => !except.includes(name) && columns.some(({ heading }) => heading),
  );
  return (
    <>
      {shown.map((table) =>
        table.isProse && table.rows.length ? (
          <Prose table={table} />
        ) : (
          <DataTable key={table.name} table={table} rows={rows} />
        ),
      )}
    </>
  );
}

function Prose({ table }: { table: Table }) {
  const columns = shownColumns(table, false);
  return (
    <Card title={table.title}>
      {table.rows.map((row) => (
        <p>{columns.map(({ key }) => row[key]).join(" ")}</p>
      ))}
    </Card>
  );
}
