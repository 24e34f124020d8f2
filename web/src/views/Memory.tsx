import { address, change, linkToMoment, numbersIn } from "../data/address";
import { partOf, tableIn, useReport, type Report, type Row } from "../data/answers";
import { isReport } from "../data/source";
import { duration, formatted } from "../data/units";
import { Chart, GRID, axisIn } from "../parts/Chart";
import { Card, Menu } from "../parts/controls";
import { DataTable } from "../parts/DataTable";
import { Noted } from "../parts/reports";
import { COLOURS } from "../parts/theme";

const placeOf = (row: Row) => [row.rank, row.window, row.device].join();

function nameOf(row: Row): string {
  const window = row.window == null ? "" : `, window ${row.window}`;
  return `Rank ${row.rank}${window}: ${Number(row.device) < 0 ? "host" : `device ${row.device}`}`;
}

function Curve({ points, at }: { points: Row[]; at: number }) {
  const line = (name: string, key: string, color: string) => ({
    type: "line" as const,
    name,
    color,
    step: "end" as const,
    showSymbol: false,
    silent: true,
    lineStyle: { width: 1.5 },
    data: points.map((row) => [Number(row.time_ns), row[key] as number]),
  });
  const pointAt = (time: number) => points.findLast((row) => Number(row.time_ns) <= time);
  return (
    <Chart
      label="Allocated and reserved memory over time"
      height={290}
      option={{
        grid: GRID,
        legend: {},
        xAxis: { ...axisIn("nanoseconds"), min: "dataMin", max: "dataMax", splitLine: { show: false } },
        yAxis: axisIn("bytes"),
        series: [
          { ...line("Allocated", "allocated_bytes", COLOURS.blue), areaStyle: { opacity: 0.2 } },
          ...(points.some((row) => row.reserved_bytes)
            ? [line("Reserved", "reserved_bytes", COLOURS.orange)]
            : []),
          {
            type: "scatter",
            name: "Chosen point",
            color: COLOURS.red,
            symbolSize: 11,
            z: 9,
            data: [[at, Number(pointAt(at)?.allocated_bytes ?? 0)]],
          },
        ],
      }}
      describe={({ x }) => {
        const row = pointAt(x);
        return (
          row && [
            `At ${duration(x)}`,
            `Allocated ${formatted(row.allocated_bytes, "bytes")}`,
            `Reserved ${formatted(row.reserved_bytes, "bytes")}`,
          ]
        );
      }}
      onPick={({ x }) => isReport || Number.isNaN(x) || change({ at: Math.round(x) })}
    />
  );
}

function Pools({ report }: { report: Report }) {
  const peaks = tableIn(report, "memory");
  const pools = peaks.rows.toSorted(
    (a, b) => Number(b.peak_allocated_bytes) - Number(a.peak_allocated_bytes),
  );
  const pool = pools.find((row) => placeOf(row) === address.value.pool) ?? pools[0];
  if (!pool) return <DataTable table={{ ...peaks, title: "Memory" }} />;
  const [at = Number(pool.peak_at_ns)] = numbersIn(address.value.at);
  const isInPool = (row: Row) => placeOf(row) === placeOf(pool);
  const points = tableIn(report, "memory_curve").rows.filter(isInPool);
  const live = tableIn(report, "live");
  const tools = (
    <>
      <Menu
        label="Of"
        setting="pool"
        choices={pools.map((row) => [placeOf(row), nameOf(row)])}
        resets={{ at: null }}
      />
      {!isReport && (
        <label>
          Point
          <input
            type="range"
            step="any"
            min={Number(points[0]?.time_ns)}
            max={Number(points.at(-1)?.time_ns)}
            value={at}
            aria-valuetext={duration(at)}
            onChange={(event) => change({ at: Math.round(event.currentTarget.valueAsNumber) }, true)}
          />
        </label>
      )}
      {address.value.at && <button onClick={() => change({ at: null })}>Back to the peak</button>}
      <a class="button" href={linkToMoment(pool, at)}>
        Show on the timeline
      </a>
    </>
  );
  return (
    <>
      <Card title="Memory over time" tools={tools}>
        <Curve points={points} at={at} />
      </Card>
      <div class="columns">
        <DataTable
          table={partOf(live, live.title, live.rows.filter(isInPool), "Nothing was live then.")}
          only={["name", "blocks", "live_bytes"]}
          rows={7}
        />
        <DataTable table={tableIn(report, "memory_ops")} rows={7} />
      </div>
      <DataTable table={peaks} />
    </>
  );
}

export function Memory() {
  const { at } = address.value;
  return (
    <Noted answer={useReport("memory", { at: at && `${at}ns` })}>
      {(report) => <Pools report={report} />}
    </Noted>
  );
}
