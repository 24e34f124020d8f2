import { address, linkTo } from "../data/address";
import { distinct, tableIn, useReport, type Row } from "../data/answers";
import { duration } from "../data/units";
import { Chart, GRID } from "../parts/Chart";
import { Card, Switch } from "../parts/controls";
import { Noted, ReportTables } from "../parts/reports";
import { Awaited, Empty } from "../parts/states";
import { inks } from "../parts/theme";

/** From light to dark, so that it reads without colour too. */
const HEAT = ["#fdf3d0", "#f6c25b", "#e07b1a", "#8f2d0c"];

function HeatMap({ rows }: { rows: Row[] }) {
  const key = address.value.heat === "duration" ? "duration_ns" : "late_ns";
  const sorted = (column: string) => distinct(rows.map((row) => Number(row[column]))).sort((a, b) => a - b);
  const [steps, ranks] = [sorted("step"), sorted("rank")];
  const values = rows.map((row) => Number(row[key]));
  const max = values.reduce((a, b) => Math.max(a, b), 1);
  const min = key === "late_ns" ? 0 : values.reduce((a, b) => Math.min(a, b), max - 1);
  const isRoomy = steps.length <= 16 && ranks.length <= 16;
  return (
    <Chart
      label="Heat map of ranks by step"
      height={Math.min(520, 70 + 36 * ranks.length)}
      option={{
        grid: GRID,
        xAxis: { type: "category", data: steps.map((step) => `Step ${step}`) },
        yAxis: { type: "category", inverse: true, data: ranks.map((rank) => `Rank ${rank}`) },
        visualMap: {
          min,
          max,
          text: [duration(max), duration(min)],
          orient: "horizontal",
          top: 0,
          right: 24,
          itemWidth: 10,
          hoverLink: false,
          inRange: { color: HEAT },
        },
        series: {
          type: "heatmap",
          itemStyle: { borderColor: inks().panel, borderWidth: isRoomy ? 2 : 0 },
          label: { show: isRoomy, formatter: ({ dataIndex }) => duration(values[dataIndex] ?? 0) },
          data: rows.map((row) => [
            steps.indexOf(Number(row.step)),
            ranks.indexOf(Number(row.rank)),
            Number(row[key]),
          ]),
        },
      }}
      describe={({ item = -1 }) => {
        const row = rows[item];
        return (
          row && [
            `Rank ${row.rank}, step ${row.step}`,
            `It took ${duration(Number(row.duration_ns))}`,
            `Others waited ${duration(Number(row.late_ns))} for it`,
          ]
        );
      }}
      onPick={({ item = -1 }) =>
        rows[item] &&
        (location.hash = linkTo("timeline", { of: Number(rows[item].rank), focus: Number(rows[item].step) }))
      }
    />
  );
}

export function Ranks() {
  // Lateness is a matter between ranks, so the chosen worker does not narrow it.
  const stragglers = useReport("stragglers", { rank: null });
  const collectives = useReport("collectives", { rank: null });
  return (
    <>
      <Noted answer={stragglers}>
        {(report) => {
          const { rows } = tableIn(report, "late_steps");
          return (
            <>
              <Card
                title="Ranks by step"
                tools={
                  <Switch
                    label="Colour"
                    setting="heat"
                    choices={[
                      ["", "Others waited"],
                      ["duration", "Step time"],
                    ]}
                  />
                }
              >
                {rows.length ? (
                  <HeatMap rows={rows} />
                ) : (
                  <Empty>
                    This needs steps. To mark them, record with a schedule and call prof.step() after each.
                  </Empty>
                )}
              </Card>
              <ReportTables report={report} rows={6} />
            </>
          );
        }}
      </Noted>
      <Awaited answer={collectives}>{(report) => <ReportTables report={report} />}</Awaited>
    </>
  );
}
