// Operators, kernels and modules: a table, and what is behind the row that is picked.

import type { ComponentChildren } from "preact";
import { LONGEST_SEARCH, address, change, linkTo, type Settings } from "../data/address";
import { isWork, partOf, tableIn, useReport, type Row, type Table } from "../data/answers";
import { isReport } from "../data/source";
import { Card, Switch } from "../parts/controls";
import { DataTable, ROW_HEIGHT } from "../parts/DataTable";
import { Noted } from "../parts/reports";
import { Awaited } from "../parts/states";
import { GROUPINGS } from "./Pickers";

const TREE_SUMS = ["calls", "cpu_total_ns", "device_total_ns"];
const TREE_COLUMNS = ["name", "kind", ...TREE_SUMS];

/** One row for each name, the longest first. */
function byName(rows: Row[]): Row[] {
  const merged = new Map<unknown, Row>();
  for (const row of rows) {
    const sums = TREE_SUMS.map((key) => [key, Number(merged.get(row.name)?.[key] ?? 0) + Number(row[key])]);
    const { id, name, name_short, kind } = merged.get(row.name) ?? row;
    merged.set(name, { id, name, name_short, kind, ...Object.fromEntries(sums) });
  }
  const longer = (a: Row, b: Row, key: string) => Number(b[key]) - Number(a[key]);
  return [...merged.values()].sort((a, b) => longer(a, b, "device_total_ns") || longer(a, b, "cpu_total_ns"));
}

/** The places of a name in the call tree: what is above them, and what is below. */
function Neighbours({ name }: { name: string }) {
  const open = (row: Row) => {
    const isListed = isWork(row.kind) || row.kind === "operator" || row.kind === "annotation";
    location.hash = isListed
      ? linkTo(isWork(row.kind) ? "kernels" : "operators", { pick: String(row.name) })
      : linkTo("flame", { focus: Number(row.id) });
  };
  return (
    <Awaited answer={useReport("tree")}>
      {(report) => {
        const tree = tableIn(report, "tree");
        const byId = new Map(tree.rows.map((row) => [row.id, row]));
        // A runtime call only hands work on, so it is looked through.
        const callerOf = (row?: Row): Row | undefined => {
          const parent = byId.get(row?.parent);
          return parent?.kind === "runtime" ? callerOf(parent) : parent;
        };
        const above = tree.rows.flatMap((row) => {
          const caller = row.name === name && callerOf(row);
          return caller
            ? [{ ...row, id: caller.id, name: caller.name, name_short: caller.name_short, kind: caller.kind }]
            : [];
        });
        const below = tree.rows.filter((row) => row.kind !== "runtime" && callerOf(row)?.name === name);
        const cut = tree.rows.length < tree.total ? ", in the heaviest stacks" : "";
        const list = (id: string, title: string, rows: Row[]) => (
          <DataTable
            id={id}
            table={partOf(tree, title + cut, byName(rows))}
            only={TREE_COLUMNS}
            rows={6}
            onPick={open}
          />
        );
        return (
          <div class="columns">
            {list("callers", "Its time, by caller", above)}
            {list("callees", "What it runs", below)}
          </div>
        );
      }}
    </Awaited>
  );
}

function Grouped({ name, by, column }: { name: string; by: string; column: string }) {
  return (
    <Awaited answer={useReport("ops", { by })}>
      {(report) => {
        const all = tableIn(report, "ops");
        const rows = all.rows.filter((row) => row.name === name && row[column]);
        const table = partOf(all, `By ${by}`, rows);
        return (
          <DataTable
            id={by}
            table={table}
            only={[column, "calls", "self_cpu_ns", "self_device_ns", "share"]}
            rows={6}
          />
        );
      }}
    </Awaited>
  );
}

interface Props {
  analysis: string;
  options?: Settings;
  tools?: ComponentChildren;
  /** Whether a row's name is that of events, which the timeline can find. */
  namesEvents: boolean;
  behind: (name: string, table: Table) => ComponentChildren;
}

function Drill({ analysis, options, tools, namesEvents, behind }: Props) {
  const { pick } = address.value;
  const retitled = (table: Table) =>
    options?.by === "module" ? { ...table, title: table.title.replace("Operators", "Modules") } : table;
  const fitting = Math.max(8, Math.floor((innerHeight - 240) / ROW_HEIGHT));
  return (
    <Noted answer={useReport(analysis, options)}>
      {(report) => (
        <>
          <DataTable
            table={retitled(tableIn(report, analysis))}
            rows={pick ? 8 : fitting}
            tools={tools}
            onPick={(row) => change({ pick: row.name === pick ? null : String(row.name) })}
            isPicked={(row) => row.name === pick}
          />
          {pick && (
            <>
              <Card
                title={pick}
                tools={
                  <>
                    {namesEvents && !isReport && (
                      <a
                        class="button"
                        href={linkTo("timeline", {
                          search: pick.slice(0, LONGEST_SEARCH).replace(/\*$/, ""),
                        })}
                      >
                        Find on the timeline
                      </a>
                    )}
                    <button onClick={() => change({ pick: null })}>Close</button>
                  </>
                }
              />
              {behind(pick, tableIn(report, analysis))}
            </>
          )}
        </>
      )}
    </Noted>
  );
}

export function Operators() {
  const { by } = address.value;
  return (
    <Drill
      analysis="ops"
      options={{ by }}
      namesEvents={by !== "category" && by !== "phase"}
      tools={<Switch label="Group by" setting="by" choices={GROUPINGS} resets={{ pick: null }} />}
      behind={(name) => (
        <>
          <Neighbours name={name} />
          <Grouped name={name} by="shape" column="shapes" />
          <Grouped name={name} by="stack" column="stack" />
        </>
      )}
    />
  );
}

export function Kernels() {
  return <Drill analysis="kernels" namesEvents behind={(name) => <Neighbours name={name} />} />;
}

export function Modules() {
  const inside = (name: string, table: Table) => {
    const rows = table.rows.filter((row) => String(row.name).startsWith(`${name}/`));
    return (
      <>
        <DataTable
          id="inside"
          table={partOf(table, "The modules inside it", rows)}
          onPick={(row) => change({ pick: String(row.name) })}
        />
        <Neighbours name={`nn.Module: ${name.split("/").at(-1)?.replace(/_\d+$/, "")}`} />
      </>
    );
  };
  return <Drill analysis="ops" options={{ by: "module" }} namesEvents={false} behind={inside} />;
}
