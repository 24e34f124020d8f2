import { address, linkTo } from "../data/address";
import { distinct, tableIn, useReport, type Row } from "../data/answers";
import { isReport } from "../data/source";
import { duration, formatted } from "../data/units";
import { Chart, GRID, axisIn } from "../parts/Chart";
import { Card, Field } from "../parts/controls";
import { Noted, ReportTables } from "../parts/reports";
import { COLOURS, inks } from "../parts/theme";

const MARKS = [
  [COLOURS.blue, "circle"],
  [COLOURS.orange, "diamond"],
  [COLOURS.green, "triangle"],
  [COLOURS.purple, "rect"],
  [COLOURS.sky, "triangle"],
  [COLOURS.red, "roundRect"],
] as const;

function Plot({ rows }: { rows: Row[] }) {
  const categories = distinct(rows.map((row) => String(row.category)));
  const groups = categories.map((category) => rows.filter((row) => row.category === category));
  const longest = Math.max(...rows.map((row) => Number(row.time_ns)));
  const roofs = distinct(
    rows
      .filter((row) => row.peak_flops_per_s && row.peak_bytes_per_s)
      .map((row) => `${row.peak_flops_per_s} ${row.peak_bytes_per_s}`),
  ).map((roof) => roof.split(" ").map(Number) as [number, number]);
  const intensities = [
    ...rows.map((row) => Number(row.flops_per_byte)),
    ...roofs.map(([peak, bandwidth]) => (2 * peak) / bandwidth),
  ];
  const min = 10 ** Math.floor(Math.log10(Math.min(...intensities)));
  const max = 10 ** Math.ceil(Math.log10(Math.max(...intensities)) + 0.01);
  const { faint } = inks();
  return (
    <Chart
      label="Each operator's rate against its FLOPs per byte, under the device's limits"
      height={380}
      option={{
        grid: { ...GRID, right: roofs.length ? 110 : 24, bottom: 46 },
        legend: { data: categories.map((name, at) => ({ name, icon: MARKS[at % MARKS.length]?.[1] })) },
        xAxis: {
          type: "log",
          min,
          max,
          name: "FLOPs per byte",
          nameLocation: "middle",
          nameGap: 26,
          ...axisIn("real"),
        },
        yAxis: { type: "log", ...axisIn("flop_rate") },
        series: [
          ...groups.map((group, at) => ({
            type: "scatter" as const,
            name: categories[at],
            color: MARKS[at % MARKS.length]?.[0],
            symbol: MARKS[at % MARKS.length]?.[1],
            data: group.map((row) => ({
              value: [Number(row.flops_per_byte), Number(row.flops_per_s)],
              symbolSize: 6 + 24 * Math.sqrt(Number(row.time_ns) / longest),
            })),
          })),
          ...roofs.map(([peak, bandwidth]) => ({
            type: "line" as const,
            color: faint,
            silent: true,
            showSymbol: false,
            endLabel: { show: true, color: faint, formatter: () => formatted(peak, "flop_rate") },
            data: [min, Math.max(min, peak / bandwidth), max].map((x) => [x, Math.min(peak, x * bandwidth)]),
          })),
        ],
      }}
      describe={({ series = -1, item = -1 }) => {
        const row = groups[series]?.[item];
        return (
          row && [
            String(row.name),
            `${row.type} ${row.shapes}`,
            `${formatted(row.flops_per_s, "flop_rate")} for ${duration(Number(row.time_ns))}`,
            ...(row.bound ? [`${formatted(row.efficiency, "share")} of the ${row.bound} limit`] : []),
          ]
        );
      }}
      onPick={({ series = -1, item = -1 }) => {
        const row = groups[series]?.[item];
        if (row) location.hash = linkTo("operators", { pick: String(row.name) });
      }}
    />
  );
}

export function Roofline() {
  const { tflops, gbps } = address.value;
  return (
    <>
      {!isReport && (
        <div class="toolbar">
          <Field label="Peak TFLOP/s" setting="tflops" hint="the device's" />
          <Field label="Peak GB/s" setting="gbps" hint="the device's" />
        </div>
      )}
      <Noted answer={useReport("roofline", { "peak-tflops": tflops, "peak-gbps": gbps })}>
        {(report) => {
          const all = tableIn(report, "roofline").rows;
          const rows = all.filter((row) => row.flops_per_byte && row.flops_per_s);
          return (
            <>
              {rows.length > 0 && (
                <Card title="Roofline">
                  <Plot rows={rows} />
                  <footer>
                    A larger mark took more time.
                    {rows.length < all.length &&
                      ` ${all.length - rows.length} rows with no FLOPs or no time are only in the table.`}
                  </footer>
                </Card>
              )}
              <ReportTables report={report} />
            </>
          );
        }}
      </Noted>
    </>
  );
}
