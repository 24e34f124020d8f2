import { address } from "../data/address";
import { tableIn, useReport, type Row } from "../data/answers";
import { currentRun } from "../data/runs";
import { duration } from "../data/units";
import { Chart, GRID, axisIn } from "../parts/Chart";
import { Card, Switch } from "../parts/controls";
import { DataTable } from "../parts/DataTable";
import { Noted, ReportTables } from "../parts/reports";
import { Empty } from "../parts/states";
import { COLOURS } from "../parts/theme";
import { BasePicker, GROUPINGS, runChoices } from "./Pickers";

function Changes({ rows }: { rows: Row[] }) {
  const bars = (name: string, color: string, sign: number) => ({
    type: "bar" as const,
    stack: "change",
    name,
    color,
    data: rows.map((row) => (Math.sign(Number(row.delta_ns)) === sign ? Number(row.delta_ns) : null)),
  });
  return (
    <Chart
      label="The largest changes"
      height={70 + 22 * rows.length}
      option={{
        grid: GRID,
        legend: {},
        xAxis: axisIn("nanoseconds"),
        yAxis: {
          type: "category",
          inverse: true,
          data: rows.map((row) => String(row.name)),
          axisLabel: { width: 260, overflow: "truncate" },
        },
        series: [bars("Faster", COLOURS.blue, -1), bars("Slower", COLOURS.red, 1)],
      }}
      describe={({ item = -1 }) => {
        const row = rows[item];
        return (
          row && [
            `${row.name} ${row.shapes ?? ""}`,
            `From ${duration(Number(row.base_ns))} to ${duration(Number(row.new_ns))}`,
          ]
        );
      }}
    />
  );
}

export function Diff() {
  const { base, by } = address.value;
  const answer = useReport(base ? "diff" : null, { base, by });
  if (runChoices().length < 2)
    return (
      <Empty>
        A diff needs two runs. Give both, or a folder that holds them: opscope view before.json after.json
      </Empty>
    );
  return (
    <>
      <div class="toolbar">
        <BasePicker />
        <span>New: {currentRun.value?.name}</span>
        <Switch label="Group by" setting="by" choices={[...GROUPINGS, ["module", "Module"]]} />
      </div>
      {base ? (
        <Noted answer={answer}>
          {(report) => {
            const changed = tableIn(report, "ops")
              .rows.filter((row) => row.delta_ns)
              .slice(0, 10);
            return (
              <>
                <DataTable table={tableIn(report, "totals")} />
                <Card title="The largest changes">
                  {changed.length ? <Changes rows={changed} /> : <Empty>No operator's time changed.</Empty>}
                </Card>
                <ReportTables report={report} except={["totals"]} />
              </>
            );
          }}
        </Noted>
      ) : (
        <Empty>Choose the earlier run as the base. The run at the top of the page is held against it.</Empty>
      )}
    </>
  );
}
