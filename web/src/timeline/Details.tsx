// The panel under the timeline: an event, or the tables of a range.

import { address, linkTo, type Settings } from "../data/address";
import { isWork, useReport } from "../data/answers";
import { isReport } from "../data/source";
import { count, duration, instant } from "../data/units";
import { Pairs } from "../parts/controls";
import { ReportTables } from "../parts/reports";
import { Awaited } from "../parts/states";
import type { Rank, Span, Spot } from "./layout";

export interface EventFacts {
  spot: Spot;
  fullName: string;
  args: [string, string][];
  stack: Spot[];
  arrows: [Spot, Spot][];
  launched: number;
  deviceTime: number;
}

export function EventDetails({ facts, goTo }: { facts: EventFacts; goTo: (spot: Spot) => void }) {
  const { spot, fullName, args, stack, arrows, launched, deviceTime } = facts;
  const pairs: [string, string][] = [
    ["Kind", spot.kind],
    ["Start", instant(spot.start, 1)],
    ["Duration", duration(spot.end - spot.start)],
  ];
  const launch = arrows.find(([, to]) => to.event === spot.event)?.[0];
  if (launch)
    pairs.push([
      `After its ${launch.kind === "runtime" ? "launch" : "operator"} began`,
      duration(spot.start - launch.start),
    ]);
  if (launched) pairs.push(["Device work", `${count(launched)}, for ${duration(deviceTime)}`]);
  const work = launched ? arrows.map(([, to]) => to).filter(({ kind }) => kind !== "runtime") : [];
  const list = (title: string, spots: Spot[]) =>
    spots.length > 0 && (
      <section aria-label={title}>
        <h3>{title}</h3>
        {spots.map((other) => (
          <button class="spot" onClick={() => goTo(other)}>
            <span>{other.name}</span>
            <span>{duration(other.end - other.start)}</span>
          </button>
        ))}
      </section>
    );
  const view = spot.kind === "operator" ? "operators" : isWork(spot.kind) ? "kernels" : null;
  return (
    <div class="event">
      <section aria-label="Event">
        <h3>{spot.name}</h3>
        <Pairs pairs={pairs} />
        {view && !isReport && <a href={linkTo(view, { pick: fullName })}>All its calls</a>}
        {fullName !== spot.name && <p>{fullName}</p>}
      </section>
      {args.length > 0 && (
        <section aria-label="Arguments">
          <h3>Arguments</h3>
          <Pairs pairs={args} />
        </section>
      )}
      {list("Stack, from the inside", stack)}
      {list(work.length < launched ? `The first ${work.length} launched` : "Launched", work)}
    </div>
  );
}

export const RANGE_ANALYSES: [string, string][] = [
  ["", "Operators"],
  ["kernels", "Kernels"],
  ["breakdown", "Device time"],
  ["idle", "Idle"],
  ["critical-path", "Critical path"],
];

export function Tables({ analysis, options }: { analysis: string; options: Settings }) {
  return (
    <Awaited answer={useReport(analysis, options)}>
      {(report) => <ReportTables report={report} rows={5} />}
    </Awaited>
  );
}

/** An analysis counts time from its rank's own start. */
export function RangeTables({ range, rank }: { range: Span; rank: Rank }) {
  const own = (time: number) => `${Math.max(0, Math.round(time - rank.start))}ns`;
  const analysis = address.value.tables ?? "ops";
  return (
    <Tables
      key={analysis}
      analysis={analysis}
      options={{
        rank: rank.rank,
        window: rank.window,
        step: null,
        from: own(range.start),
        to: own(range.end),
      }}
    />
  );
}
