// Draws one frame of the timeline.

import { duration, formatted, instant } from "../data/units";
import { COLOURS, LABEL_INK, type inks } from "../parts/theme";
import { LANE_HEIGHT, RULER_HEIGHT, isCurve, rowsBetween, topOf } from "./layout";
import type { Band, Outline, PlacedRow, Span, Spot, Strip } from "./layout";
import type { Piece, Pieces } from "./pieces";

/** What the user chose. */
export interface Marks {
  selected?: Spot;
  arrows?: [Spot, Spot][];
  range?: Span;
  moment?: number;
}

interface Scene extends Marks {
  outline: Outline;
  strips: Strip[];
  pieces: Pieces;
  span: Span;
  scroll: number;
  width: number;
  height: number;
  inks: ReturnType<typeof inks>;
}

const LETTER_WIDTH = 6.1;

export const levelText = (band: Band, level: number) =>
  formatted(level, band.content === "memory" ? "bytes" : "real");

class Painter {
  constructor(
    private pen: CanvasRenderingContext2D,
    private scene: Scene,
  ) {}

  /** Far outside the canvas, coordinates lose their precision. */
  private x(time: number): number {
    const { span, width } = this.scene;
    return Math.max(-4000, Math.min(width + 4000, ((time - span.start) / (span.end - span.start)) * width));
  }

  private fill(colour: string, x: number, y: number, width: number, height: number, alpha = 1): void {
    this.pen.fillStyle = colour;
    this.pen.globalAlpha = alpha;
    this.pen.fillRect(x, y, width, height);
    this.pen.globalAlpha = 1;
  }

  private write(colour: string, text: string, x: number, y: number, room = Infinity): void {
    const letters = Math.floor(room / LETTER_WIDTH);
    if (letters < 3) return;
    // Names differ after their namespace.
    if (text.length > letters) text = text.replace(/^(\w+::)+(evaluate_function: )?/, "");
    this.pen.fillStyle = colour;
    this.pen.fillText(
      text.length > letters ? `${text.slice(0, letters - 1)}…` : text,
      x,
      y,
      Math.min(room, 4000),
    );
  }

  private ticks(): { times: number[]; step: number } {
    const { span, width } = this.scene;
    const least = Math.max(1, ((span.end - span.start) / width) * 110);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    const times = [];
    for (let time = Math.ceil(span.start / step) * step; time < span.end; time += step) times.push(time);
    return { times, step };
  }

  private lane(pieces: Piece[], top: number, isDim: boolean): void {
    const { pen, scene } = this;
    // Setting a colour costs more than filling a sliver, so slivers of one colour are drawn together.
    const byColour = new Map<string, { left: number; width: number; height: number }[]>();
    const named: [string, number, number][] = [];
    for (const { start, end, label, count, level } of pieces) {
      const left = Math.max(0, Math.floor(this.x(start)));
      const right = Math.min(scene.width, this.x(end));
      if (right < 0 || left > scene.width) continue;
      const width = Math.max(1, Math.round(right - left) - (right - left > 5 ? 1 : 0));
      const boxes = byColour.get(label.colour) ?? [];
      if (!boxes.length) byColour.set(label.colour, boxes);
      // A few heights are enough to tell, and let neighbours become one box.
      const height = LANE_HEIGHT - 1 - 3 * Math.round(4 * (1 - level));
      const last = boxes.at(-1);
      if (last?.height === height && left <= last.left + last.width) last.width = left + width - last.left;
      else boxes.push({ left, width, height });
      if (count === 1 && width > 24) named.push([label.name, left + 4, width - 7]);
    }
    pen.globalAlpha = isDim ? 0.2 : 1;
    for (const [colour, boxes] of byColour) {
      pen.fillStyle = colour;
      for (const { left, width, height } of boxes)
        pen.fillRect(left, top + LANE_HEIGHT - 1 - height, width, height);
    }
    pen.globalAlpha = 1;
    for (const [name, left, room] of named)
      this.write(isDim ? scene.inks.faint : LABEL_INK, name, left, top + LANE_HEIGHT / 2, room);
  }

  private curve(pieces: Piece[], { top, height, band }: PlacedRow): void {
    const { pen } = this;
    pen.fillStyle = band.content === "memory" ? COLOURS.purple : COLOURS.grey;
    pen.globalAlpha = 0.7;
    for (const { start, end, level } of pieces) {
      if (level <= 0 || end < this.scene.span.start || start > this.scene.span.end) continue;
      const left = Math.floor(this.x(start));
      const filled = Math.max(2, Math.ceil((level / band.peak) * height));
      pen.fillRect(left, top + height - filled, Math.max(1, Math.floor(this.x(end)) - left), filled);
    }
    pen.globalAlpha = 1;
  }

  rows(): void {
    const { strips, scroll, width, height, pieces, inks } = this.scene;
    this.fill(inks.panel, 0, 0, width, height);
    for (const time of this.ticks().times) this.fill(inks.line, Math.round(this.x(time)), 0, 1, height, 0.6);
    for (const strip of strips) {
      const top = strip.top - scroll;
      if (top > height || top + strip.height < 0) continue;
      if (!strip.band) this.fill(inks.band, 0, top, width, strip.height);
      this.fill(inks.line, 0, top + strip.height - 1, width, 1);
    }
    for (const placed of rowsBetween(strips, scroll + RULER_HEIGHT, scroll + height)) {
      const top = placed.top - scroll;
      const all = pieces.rows.get(placed.row) ?? [];
      const lit = pieces.lit.get(placed.row);
      if (isCurve(placed.band)) this.curve(all, { ...placed, top });
      else this.lane(all, top, pieces.lit.size > 0);
      if (lit) this.lane(lit, top, false);
    }
  }

  private box(spot: Spot, lineWidth: number): void {
    const left = this.x(spot.start);
    this.pen.lineWidth = lineWidth;
    this.pen.strokeRect(
      left,
      topOf(this.scene.strips, spot.row) - this.scene.scroll,
      Math.max(2, this.x(spot.end) - left),
      LANE_HEIGHT - 1,
    );
  }

  private arrow(from: Spot, to: Spot): void {
    const { pen, scene } = this;
    const [fromTop, toTop] = [
      topOf(scene.strips, from.row) - scene.scroll,
      topOf(scene.strips, to.row) - scene.scroll,
    ];
    const down = toTop > fromTop ? 1 : -1;
    const [x0, y0] = [
      Math.max(this.x(from.start) + 2, Math.min(this.x(from.end), this.x(to.start)) - 8),
      fromTop + LANE_HEIGHT / 2,
    ];
    const [x1, y1] = [this.x(to.start) + 2, toTop + (down > 0 ? 0 : LANE_HEIGHT - 1)];
    this.box(from, 1);
    this.box(to, 1);
    pen.lineWidth = 1.3;
    pen.beginPath();
    pen.moveTo(x0, y0);
    pen.bezierCurveTo(x0, (y0 + y1) / 2, x1, (y0 + y1) / 2, x1, y1 - 5 * down);
    pen.stroke();
    pen.beginPath();
    pen.moveTo(x1, y1);
    pen.lineTo(x1 - 4, y1 - 7 * down);
    pen.lineTo(x1 + 4, y1 - 7 * down);
    pen.fill();
  }

  choices(): void {
    const { selected, arrows = [], range, moment, height, inks } = this.scene;
    if (range) {
      const [left, right] = [this.x(range.start), this.x(range.end)];
      this.fill(inks.accent, left, 0, right - left, height, 0.12);
      for (const edge of [left, right]) this.fill(inks.accent, edge, 0, 1, height);
    }
    if (moment !== undefined) this.fill(COLOURS.red, this.x(moment) - 1, 0, 2, height);
    this.pen.strokeStyle = this.pen.fillStyle = inks.text;
    for (const [from, to] of arrows) this.arrow(from, to);
    if (selected) this.box(selected, 2.5);
  }

  ruler(): void {
    const { outline, span, range, width, inks } = this.scene;
    this.fill(inks.panel, 0, 0, width, RULER_HEIGHT);
    // The part of the whole that is in sight.
    const scale = width / Math.max(1, outline.length);
    this.fill(inks.accent, span.start * scale, 0, Math.max(3, (span.end - span.start) * scale), 3, 0.7);
    const { times, step } = this.ticks();
    for (const time of times) {
      this.fill(inks.line, Math.round(this.x(time)), 6, 1, 17);
      this.write(inks.faint, instant(time, step), this.x(time) + 4, 14);
    }
    for (const { start, end, number } of outline.ranks[0]?.steps ?? []) {
      const [left, right] = [Math.max(0, this.x(start)), Math.min(width, this.x(end))];
      if (right <= left) continue;
      this.fill(inks.line, left, 24, Math.max(0.5, right - left - 2), 16, 0.8);
      this.write(
        inks.text,
        right - left > 130 ? `Step ${number} · ${duration(end - start)}` : String(number),
        left + 4,
        32.5,
        right - left - 6,
      );
    }
    this.fill(inks.line, 0, RULER_HEIGHT - 1, width, 1);
    if (!range) return;
    const middle = (Math.max(0, this.x(range.start)) + Math.min(width, this.x(range.end))) / 2;
    this.fill(inks.accent, middle - 30, 5, 60, 17);
    this.write(inks.panel, duration(Math.round(range.end - range.start)), middle - 22, 14);
  }
}

export function paint(pen: CanvasRenderingContext2D, scene: Scene): void {
  pen.font = `11px ${scene.inks.font}`;
  pen.textRendering = "optimizeSpeed";
  pen.textBaseline = "middle";
  const painter = new Painter(pen, scene);
  painter.rows();
  painter.choices();
  painter.ruler();
}
