// Where each of the server's rows goes on the screen.

import { distinct } from "../data/answers";

export type Content = keyof typeof CONTENT_NAMES;

export interface Band {
  group: string;
  line: string;
  content: Content;
  firstRow: number;
  rows: number;
  peak: number;
}

export interface Span {
  start: number;
  end: number;
}

export interface Rank {
  rank: number;
  window: number;
  /** Where its own time is 0. */
  start: number;
  steps: (Span & { number: number })[];
  bands: Band[];
}

export interface Outline {
  length: number;
  ranksLeftOut: number;
  ranks: Rank[];
}

/** An event and its place. */
export interface Spot extends Span {
  row: number;
  event: number;
  name: string;
  kind: string;
}

/** A band on the screen, or the heading of a group. */
export interface Strip {
  top: number;
  height: number;
  name: string;
  rank: Rank;
  band?: Band;
  /** Fewer than the band's if it is folded. */
  rows: number;
  /** Its number in the address, if it can be folded. */
  fold?: number;
  isOpen: boolean;
  /** It belongs to the stream or thread above it. */
  isAside?: boolean;
}

export const RULER_HEIGHT = 42;
export const LANE_HEIGHT = 18;
const PADDING = 2;
const HEADING_HEIGHT = 24;
/** A deeper band starts folded. */
const MOST_OPEN_ROWS = 16;

const CONTENT_NAMES = {
  memory: "memory",
  counter: "",
  work: "",
  queue: "queue depth",
  device_annotations: "annotations",
  device_marks: "syncs",
  calls: "",
  detached_calls: "async",
  python: "Python frames",
  marks: "other events",
};

export const isCurve = ({ content }: Band) =>
  content === "memory" || content === "queue" || content === "counter";

const rowHeight = ({ content }: Band) => (content === "memory" || content === "counter" ? 30 : LANE_HEIGHT);

/** `toggled` has the `fold` of each strip that the user folded or unfolded. */
export function stripsOf(outline: Outline, toggled: number[], hasCurves: boolean): Strip[] {
  const strips: Strip[] = [];
  let top = RULER_HEIGHT;
  const add = (strip: Omit<Strip, "top">) => {
    strips.push({ ...strip, top });
    top += strip.height;
  };
  for (const rank of outline.ranks) {
    for (const group of distinct(rank.bands.map((band) => band.group))) {
      const bands = rank.bands.filter((band) => band.group === group);
      const fold = -1 - (bands[0]?.firstRow ?? 0);
      const isOpen = !toggled.includes(fold);
      const name = outline.ranks.length > 1 ? `Rank ${rank.rank} · ${group}` : group;
      add({ height: HEADING_HEIGHT, name, rank, rows: 0, fold, isOpen });
      bands.forEach((band, at) => {
        const hiddenBy = isOpen ? undefined : fold;
        const isDeep = band.rows > MOST_OPEN_ROWS;
        const rows =
          !isOpen || (isCurve(band) && !hasCurves)
            ? 0
            : isDeep === toggled.includes(band.firstRow)
              ? band.rows
              : 1;
        const content = CONTENT_NAMES[band.content];
        const isAside = Boolean(content && band.line) && band.line === bands[at - 1]?.line;
        add({
          height: rows && rows * rowHeight(band) + 2 * PADDING,
          name: isAside ? content : [content, band.line].filter(Boolean).join(" · "),
          fold: hiddenBy ?? (band.rows > 1 ? band.firstRow : undefined),
          isOpen: rows === band.rows,
          rank,
          band,
          rows,
          isAside,
        });
      });
    }
  }
  return strips;
}

export function stripOf(strips: Strip[], row: number): Strip | undefined {
  return strips.find(({ band }) => band && row >= band.firstRow && row < band.firstRow + band.rows);
}

/** A row that is folded away stands at its band's first. */
export function topOf(strips: Strip[], row: number): number {
  const strip = stripOf(strips, row);
  return strip?.band
    ? strip.top + PADDING + Math.min(row - strip.band.firstRow, strip.rows - 1) * LANE_HEIGHT
    : 0;
}

export interface PlacedRow {
  row: number;
  top: number;
  height: number;
  band: Band;
}

export function rowsBetween(strips: Strip[], from: number, to: number): PlacedRow[] {
  const placed: PlacedRow[] = [];
  for (const { band, top, rows } of strips) {
    if (!band) continue;
    const height = rowHeight(band);
    for (
      let at = Math.max(0, Math.floor((from - top - PADDING) / height));
      at < rows && top + at * height < to;
      at++
    )
      placed.push({ row: band.firstRow + at, top: top + PADDING + at * height, height, band });
  }
  return placed;
}
