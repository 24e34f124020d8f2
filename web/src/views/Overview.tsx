import { useMemo } from "preact/hooks";
import { linkTo, linkToMoment } from "../data/address";
import { distinct, tableIn, useReport, type Report, type Row, type Table } from "../data/answers";
import { duration, formatted } from "../data/units";
import { Chart, GRID, axisIn } from "../parts/Chart";
import { Card, Pairs } from "../parts/controls";
import { DataTable } from "../parts/DataTable";
import { Awaited, Empty, Fault, Loading, Notes } from "../parts/states";
import { COLOURS } from "../parts/theme";

const DEVICE_PARTS = [
  ["compute_ns", "Compute", COLOURS.blue],
  ["exposed_comm_ns", "Exposed comm", COLOURS.orange],
  ["exposed_memory_ns", "Exposed memory", COLOURS.green],
  ["idle_ns", "Idle", COLOURS.grey],
] as const;

const STEP_PARTS = {
  kernel_ns: COLOURS.blue,
  comm_ns: COLOURS.orange,
  copy_ns: COLOURS.green,
  runtime_ns: COLOURS.yellow,
  data_loader_ns: COLOURS.red,
  cpu_ns: COLOURS.sky,
  other_ns: COLOURS.grey,
};

function Device({ row, hasRanks }: { row: Row; hasRanks: boolean }) {
  const share = (key: string) => formatted(Number(row[key]) / (Number(row.span_ns) || 1), "share");
  return (
    <div class="device">
      <h3>
        {hasRanks && `Rank ${row.rank} · `}
        {row.window != null && `Window ${row.window} · `}Device {row.device}{" "}
        <span>
          {row.device_name} · over {formatted(row.span_ns, "nanoseconds")}
        </span>
      </h3>
      <div class="parts">
        {DEVICE_PARTS.map(([key, , background]) => (
          <i style={{ background, width: share(key) }} />
        ))}
      </div>
      <dl>
        {DEVICE_PARTS.map(([key, name, background]) => (
          <div>
            <dt>
              <i style={{ background }} />
              {name}
            </dt>
            <dd>
              <b data-key={key}>{formatted(row[key], "nanoseconds")}</b> {share(key)}
            </dd>
          </div>
        ))}
      </dl>
    </div>
  );
}

function Devices({ table }: { table: Table }) {
  if (table.rows.length > 3) return <DataTable table={table} rows={8} />;
  const hasRanks = distinct(table.rows.map((row) => row.rank)).length > 1;
  return (
    <Card title="Device time">
      {table.rows.map((row) => (
        <Device row={row} hasRanks={hasRanks} />
      ))}
      {!table.rows.length && (
        <Empty>No device work in this trace: it ran on the CPU, or only that was recorded.</Empty>
      )}
    </Card>
  );
}

function Steps({ table }: { table: Table }) {
  const MOST_BARS = 400;
  if (!table.rows.length) return <Empty>{table.ifEmpty}</Empty>;
  const rows = table.rows.toSorted((a, b) => Number(a.step) - Number(b.step)).slice(0, MOST_BARS);
  const hasRanks = distinct(rows.map((row) => row.rank)).length > 1;
  const parts = table.columns.filter(({ key, heading }) => heading && key in STEP_PARTS);
  const nameOf = (row: Row) => `Step ${row.step}${hasRanks ? `, rank ${row.rank}` : ""}`;
  return (
    <>
      <Chart
        label="Each step's time, split by what was running"
        height={230}
        option={{
          grid: GRID,
          legend: {},
          xAxis: {
            type: "category",
            data: rows.map((row) => (hasRanks ? `${row.step} · rank ${row.rank}` : nameOf(row))),
          },
          yAxis: axisIn("nanoseconds"),
          series: parts.map(({ key, heading }) => ({
            type: "bar",
            stack: "step",
            name: heading,
            barMaxWidth: 56,
            color: STEP_PARTS[key as keyof typeof STEP_PARTS],
            data: rows.map((row) => Number(row[key])),
          })),
        }}
        describe={({ item = -1 }) => {
          const row = rows[item];
          return (
            row && [
              `${nameOf(row)}: ${duration(Number(row.duration_ns))}`,
              ...parts.map(({ key, heading }) => `${heading} ${duration(Number(row[key]))}`),
            ]
          );
        }}
        onPick={({ item = -1 }) => {
          const row = rows[item];
          if (row) location.hash = linkToMoment(row, row.start_ns, row.duration_ns);
        }}
      />
      {table.total > rows.length && (
        <footer>
          The first {rows.length} of {table.total}. Choose a rank, or see the table.
        </footer>
      )}
    </>
  );
}

function Finding({ row, isAmbiguous }: { row: Row; isAmbiguous: boolean }) {
  return (
    <li>
      {row.saving_ns != null && <span class="saving">{formatted(row.share, "share")}</span>}
      <div>
        <p data-key="message">{row.message}</p>
        {row.action && <p class="action">{row.action}</p>}
        {row.start_ns != null &&
          (isAmbiguous ? (
            <p class="action">Choose a window to see it on the timeline.</p>
          ) : (
            <a href={linkToMoment(row, row.start_ns)}>Show on the timeline</a>
          ))}
        {row.start_ns == null && row.rank != null && <a href={linkTo("ranks")}>Show the ranks</a>}
      </div>
    </li>
  );
}

/** A finding does not say which window its time counts from, so among several it has no link. */
function Advice({ table, hasWindows }: { table: Table; hasWindows: boolean }) {
  const isVerdict = (row: Row) => row.rank == null;
  const findings = table.rows.filter((row) => !isVerdict(row));
  return (
    <Card title="Advice">
      {table.rows.filter(isVerdict).map((row) => (
        <div class="verdict">
          <p data-key="message">{row.message}</p>
          {row.action && <p class="action">{row.action}</p>}
        </div>
      ))}
      <ol class="findings">
        {findings.map((row) => (
          <Finding row={row} isAmbiguous={hasWindows} />
        ))}
      </ol>
      {!findings.length && <Empty>No single change was found that would save much of the run.</Empty>}
    </Card>
  );
}

function figuresOf(summary: Report): [string, string][] {
  const run = tableIn(summary, "overview").rows[0] ?? {};
  return [
    ["Hardware", String(run.hardware)],
    ["Duration", formatted(run.duration_ns, "nanoseconds")],
    ["Ranks", formatted(run.ranks, "count")],
    ["Steps", formatted(run.steps, "count")],
    ["Median step", formatted(run.median_step_ns, "nanoseconds")],
    ["Operators", formatted(run.operators, "count")],
    ["Device events", formatted(run.device_work, "count")],
  ];
}

/** The steps are a question of their own, and are drawn while the summary is worked out. */
export function Overview() {
  const steps = useReport("steps");
  const answer = useReport("summary");
  const summary = answer.value;
  const chart = useMemo(() => steps.value && <Steps table={tableIn(steps.value, "steps")} />, [steps.value]);
  if (answer.fault) return <Fault message={answer.fault} />;
  if (!summary && !steps.value) return <Loading />;
  const top = (table: Table, view: string, rows: number, times: string[]) => (
    <DataTable
      table={table}
      only={["name", "calls", ...times, "share"]}
      rows={rows}
      onPick={(row) => (location.hash = linkTo(view, { pick: String(row.name) }))}
    />
  );
  return (
    <div class="awaited" aria-busy={answer.isPending}>
      {summary && <Pairs look="figures" pairs={figuresOf(summary)} />}
      {summary && <Notes notes={summary.notes} />}
      <div class="columns">
        <div>
          {summary && <Devices table={tableIn(summary, "breakdown")} />}
          <Card title="Steps" tools={<a href={linkTo("analyses", { analysis: "steps" })}>As a table</a>}>
            <Awaited answer={steps}>{() => chart}</Awaited>
          </Card>
          {summary && top(tableIn(summary, "kernels"), "kernels", 7, ["total_ns"])}
        </div>
        <div>
          {summary ? (
            <Advice
              table={tableIn(summary, "advice")}
              hasWindows={tableIn(summary, "breakdown").columns.some(({ key }) => key === "window")}
            />
          ) : (
            <Loading />
          )}
          {summary &&
            top(tableIn(summary, "ops"), "operators", 12, [
              "self_cpu_ns",
              tableIn(summary, "kernels").total ? "self_device_ns" : "cpu_total_ns",
            ])}
        </div>
      </div>
    </div>
  );
}
