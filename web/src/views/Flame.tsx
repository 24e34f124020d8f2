import type { CustomSeriesRenderItem } from "echarts";
import { address, change, numbersIn } from "../data/address";
import { partOf, tableIn, useReport, type Row, type Table } from "../data/answers";
import { count, duration, formatted } from "../data/units";
import { Chart } from "../parts/Chart";
import { Card, KindLegend, Switch } from "../parts/controls";
import { DataTable } from "../parts/DataTable";
import { Noted } from "../parts/reports";
import { Empty } from "../parts/states";
import { LABEL_INK, colourOf, inks } from "../parts/theme";

const FRAME_HEIGHT = 21;
/** Of the width. Narrower frames appear when a parent is clicked. */
const NARROWEST = 0.0005;
const DEEPEST = 400;
/** A Python frame with this much of its caller's time says nothing new. */
const PASSED_ON = 0.95;

interface Frame {
  row: Row;
  left: number;
  width: number;
  depth: number;
}

/** The focus at full width, and below it what it calls. Rows come parents first. */
function framesOf(rows: Row[], weight: string, focus: Row | undefined, showsAll: boolean): Frame[] {
  const frames = focus ? [{ row: focus, left: 0, width: 1, depth: 0 }] : [];
  const tops = focus ? [focus] : rows.filter((row) => row.parent === null);
  const whole = tops.reduce((sum, row) => sum + Number(row[weight]), 0);
  /** For each parent, where its next child goes. */
  const slots = new Map([[focus?.id ?? null, { left: 0, width: 1, depth: frames.length }]]);
  for (const row of rows) {
    const slot = slots.get(row.parent ?? null);
    const width = Number(row[weight]) / whole;
    if (!slot || !(width >= NARROWEST) || slot.depth > DEEPEST) continue;
    const { left, depth } = slot;
    const isPlainPython = row.kind === "python" && !String(row.name).startsWith("nn.Module");
    const isShown = showsAll || !isPlainPython || width < PASSED_ON * slot.width;
    if (isShown) frames.push({ row, left, width, depth });
    slots.set(row.id ?? null, { left, width, depth: depth + Number(isShown) });
    slot.left += width;
  }
  return frames;
}

function Graph({ frames }: { frames: Frame[] }) {
  const { font } = inks();
  const renderItem: CustomSeriesRenderItem = ({ dataIndex }, api) => {
    const { row, left, width, depth } = frames[dataIndex] as Frame;
    const pixels = width * api.getWidth();
    const name = String(row.name_short);
    return {
      type: "rect",
      shape: {
        x: left * api.getWidth(),
        y: depth * FRAME_HEIGHT,
        width: Math.max(pixels - 1, 0.6),
        height: FRAME_HEIGHT - 1,
        r: 2,
      },
      style: { fill: colourOf(String(row.kind), name) },
      textConfig: { position: "insideLeft" },
      textContent: {
        type: "text",
        style: {
          text: pixels > 30 ? name : "",
          fill: LABEL_INK,
          font: `12px ${font}`,
          width: pixels - 10,
          overflow: "truncate",
          ellipsis: "…",
        },
      },
    };
  };
  return (
    <Chart
      label="Flame graph of the call tree"
      height={FRAME_HEIGHT * (1 + frames.reduce((deepest, { depth }) => Math.max(deepest, depth), 0))}
      option={{
        series: {
          type: "custom",
          coordinateSystem: "none",
          progressive: 0,
          renderItem,
          data: frames.map(({ left }) => left),
        },
      }}
      describe={({ item = -1 }) => {
        const row = frames[item]?.row;
        return (
          row && [
            String(row.name_short),
            `${row.kind} · ${count(Number(row.calls))} calls · ${formatted(row.share, "share")} of all`,
            `CPU ${duration(Number(row.cpu_total_ns))} · device ${duration(Number(row.device_total_ns))}`,
          ]
        );
      }}
      onPick={({ item = -1 }) => frames[item] && change({ focus: Number(frames[item].row.id) })}
    />
  );
}

function Tree({ tree }: { tree: Table }) {
  const byDevice = tree.columns.some(({ key, heading }) => key === "device_total_ns" && heading);
  const [focusId] = numbersIn(address.value.focus);
  const focus = tree.rows.find((row) => row.id === focusId);
  const frames = framesOf(
    tree.rows,
    byDevice ? "device_total_ns" : "cpu_total_ns",
    focus,
    Boolean(address.value.frames),
  );
  const weights: [string, string][] = [
    ["device", "Device time"],
    ["cpu", "CPU time"],
  ];
  const children = tree.rows.filter((row) => row.parent === (focus?.id ?? null));
  const tools = (
    <>
      <KindLegend />
      {tree.rows.some((row) => row.kind === "python") && (
        <Switch
          label="Python frames"
          setting="frames"
          choices={[
            ["", "Main frames"],
            ["all", "All frames"],
          ]}
        />
      )}
      {focus && <button onClick={() => change({ focus: focus.parent as number | null })}>Up</button>}
      {focus && <button onClick={() => change({ focus: null })}>Show all</button>}
      <Switch
        label="Width"
        setting="weight"
        choices={byDevice ? weights : weights.toReversed()}
        resets={{ focus: null }}
      />
    </>
  );
  return (
    <>
      <Card title="Flame graph" tools={tools}>
        {frames.length ? (
          <Graph frames={frames} />
        ) : (
          <Empty>{tree.rows.length ? "There is no such time in this trace." : tree.ifEmpty}</Empty>
        )}
        {tree.rows.length < tree.total && (
          <footer>
            The heaviest {count(tree.rows.length)} of {count(tree.total)} frames.
          </footer>
        )}
      </Card>
      <DataTable
        table={partOf(tree, focus ? `Called by ${focus.name_short}` : "The outermost frames", children)}
        only={["name", "kind", "calls", "cpu_total_ns", "self_cpu_ns", "device_total_ns", "share"]}
        onPick={(row) => change({ focus: Number(row.id) })}
      />
    </>
  );
}

export function Flame() {
  return (
    <Noted answer={useReport("tree", { weight: address.value.weight })}>
      {(report) => <Tree tree={tableIn(report, "tree")} />}
    </Noted>
  );
}
