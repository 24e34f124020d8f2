import type { EChartsOption } from "echarts";
import { BarChart, CustomChart, HeatmapChart, LineChart, ScatterChart } from "echarts/charts";
import { GridComponent, LegendPlainComponent, VisualMapContinuousComponent } from "echarts/components";
import { init, use, type ECharts } from "echarts/core";
import { CanvasRenderer } from "echarts/renderers";
import { useLayoutEffect, useRef } from "preact/hooks";
import { formatted, type Unit } from "../data/units";
import { inks, isDark } from "./theme";
import { showTip } from "./Tooltip";

// The library's tooltip is left out: it takes markup.
use([BarChart, CustomChart, HeatmapChart, LineChart, ScatterChart]);
use([GridComponent, LegendPlainComponent, VisualMapContinuousComponent, CanvasRenderer]);

/** What is under the pointer: an item of a series, or else only a place on the first axis. */
interface Hit {
  series?: number;
  item?: number;
  x: number;
}

interface Props {
  label: string;
  height: number;
  option: EChartsOption;
  describe: (hit: Hit) => string[] | undefined;
  onPick?: (hit: Hit) => void;
}

export const GRID = { left: 8, right: 24, top: 34, bottom: 26 };

export const axisIn = (unit: Unit) => ({
  axisLabel: { formatter: (value: number) => formatted(value, unit) },
});

function chartTheme(): object {
  const { text, faint, line, font } = inks();
  const lineStyle = { color: line };
  const axis = {
    axisLine: { lineStyle },
    axisTick: { show: false },
    axisLabel: { color: faint, hideOverlap: true },
    nameTextStyle: { color: faint },
    splitLine: { lineStyle },
  };
  return {
    animation: false,
    textStyle: { fontFamily: font },
    legend: {
      top: 0,
      right: 16,
      left: "auto",
      bottom: "auto",
      icon: "roundRect",
      itemWidth: 11,
      itemHeight: 11,
      itemGap: 14,
      textStyle: { color: text },
    },
    visualMap: { textStyle: { color: faint } },
    valueAxis: axis,
    logAxis: axis,
    categoryAxis: axis,
  };
}

export function Chart(props: Props) {
  const holder = useRef<HTMLDivElement>(null);
  const chart = useRef<ECharts>();
  const latest = useRef(props);
  latest.current = props;

  useLayoutEffect(() => {
    if (!holder.current) return;
    const made = (chart.current = init(holder.current, chartTheme()));
    let item: Omit<Hit, "x"> = {};
    const hit = ({ offsetX, offsetY }: { offsetX: number; offsetY: number }): Hit => ({
      ...item,
      x: made.containPixel("grid", [offsetX, offsetY])
        ? made.convertFromPixel({ xAxisIndex: 0 }, offsetX)
        : NaN,
    });
    made.on("mouseover", (event) => void (item = { series: event.seriesIndex, item: event.dataIndex }));
    made.on("mouseout", () => void (item = {}));
    made
      .getZr()
      .on("mousemove", (event) => showTip(event.event as MouseEvent, latest.current.describe(hit(event))));
    made.getZr().on("globalout", () => showTip());
    made.getZr().on("click", (event) => latest.current.onPick?.(hit(event)));
    const sizes = new ResizeObserver(() => made.resize());
    sizes.observe(holder.current);
    return () => {
      sizes.disconnect();
      made.dispose();
      showTip();
    };
  }, [isDark.value]);
  useLayoutEffect(
    () => chart.current?.setOption({ animation: false, ...props.option }, true),
    [props.option, isDark.value],
  );

  return (
    <div ref={holder} class="chart" role="img" aria-label={props.label} style={{ height: props.height }} />
  );
}
