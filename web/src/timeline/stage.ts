// The canvas's state: what is in sight, and the pieces that were fetched for it.

import { query, type Settings } from "../data/address";
import { isReport, request } from "../data/source";
import { inks } from "../parts/theme";
import { LANE_HEIGHT, RULER_HEIGHT, rowsBetween, topOf, type Outline, type Span, type Strip } from "./layout";
import { paint, type Marks } from "./paint";
import { NO_PIECES, decode } from "./pieces";

const SHORTEST_SPAN = 20;
const PATIENCE_MILLISECONDS = 14;
/** Rows this near to the edges are fetched too, so that scrolling finds them ready. */
const SPARE_PIXELS = 4 * LANE_HEIGHT;

interface Listeners {
  onMove: (span: Span) => void;
  onFault: (message: string) => void;
}

export class Stage {
  span: Span;
  strips: Strip[] = [];
  marks: Marks = {};
  pieces = NO_PIECES;
  width = 1;
  height = 1;
  private inks = inks();
  private settings: Settings = {};
  /** What the pieces were asked for. */
  private held?: { key: string; from: number; to: number; rows: number[] };
  private patience = 0;
  private isFetching = false;
  private frame = 0;

  constructor(
    readonly canvas: HTMLCanvasElement,
    readonly scroller: HTMLElement,
    readonly outline: Outline,
    private listeners: Listeners,
  ) {
    this.span = this.whole();
  }

  whole(): Span {
    return { start: 0, end: Math.max(SHORTEST_SPAN, this.outline.length) };
  }

  get nanosPerPixel(): number {
    return (this.span.end - this.span.start) / this.width;
  }

  timeAt(x: number): number {
    return this.span.start + x * this.nanosPerPixel;
  }

  resize(): void {
    this.width = Math.max(1, this.scroller.clientWidth - this.canvas.offsetLeft);
    this.height = this.scroller.clientHeight;
    Object.assign(this.canvas.style, { width: `${this.width}px`, height: `${this.height}px` });
    this.canvas.width = Math.round(this.width * devicePixelRatio);
    this.canvas.height = Math.round(this.height * devicePixelRatio);
    this.draw();
    this.refresh();
  }

  /** `settings` choose the run, the ranks and what is lit. */
  update(strips: Strip[], marks: Marks, settings: Settings): void {
    Object.assign(this, { strips, marks, settings, inks: inks() });
    this.refresh();
  }

  /** It may show a little more than the whole, and no less than a few nanoseconds. */
  show({ start, end }: Span): void {
    const whole = this.whole().end;
    const length = Math.max(SHORTEST_SPAN, Math.min(1.1 * whole, end - start));
    const from = Math.max(-0.05 * whole, Math.min(1.05 * whole - length, (start + end - length) / 2));
    this.span = { start: from, end: from + length };
    this.listeners.onMove(this.span);
    this.refresh();
  }

  /** With room on both sides, as a share of its length. */
  showAround({ start, end }: Span, room = 0.15): void {
    const margin = Math.max(end - start, 200) * room;
    this.show({ start: start - margin, end: end + margin });
  }

  zoom(factor: number, x: number): void {
    const centre = this.timeAt(x);
    const { start, end } = this.span;
    const allowed = Math.max(factor, SHORTEST_SPAN / (end - start));
    this.show({ start: centre - (centre - start) * allowed, end: centre + (end - centre) * allowed });
  }

  pan(pixels: number): void {
    this.show({ start: this.timeAt(pixels), end: this.timeAt(this.width + pixels) });
  }

  revealRow(row: number): void {
    const y = topOf(this.strips, row) - this.scroller.scrollTop;
    if (y < RULER_HEIGHT || y > this.height - LANE_HEIGHT) this.scroller.scrollTop += y - this.height / 2;
  }

  /** Draws what is in sight, and first asks for it if need be. An answer that is late is not waited for. */
  refresh(): void {
    this.fetchIfNeeded();
    const drawSoon = () => (this.frame ||= requestAnimationFrame(() => this.draw()));
    if (this.isFetching) this.patience ||= setTimeout(drawSoon, PATIENCE_MILLISECONDS);
    else drawSoon();
  }

  /** One request at a time: whatever was passed over meanwhile is never asked for. */
  private fetchIfNeeded(): void {
    if (this.isFetching || this.width <= 1 || !this.canvas.isConnected) return;
    const top = this.scroller.scrollTop;
    const rows = (spare: number) =>
      rowsBetween(this.strips, top - spare, top + this.height + spare).map(({ row }) => row);
    const grain = 2 ** Math.max(0, Math.ceil(Math.log2(1.5 * this.nanosPerPixel)));
    const key = query({ ...this.settings, grain });
    const { held, span } = this;
    const hasAll =
      held?.key === key &&
      held.from <= span.start &&
      held.to >= span.end &&
      rows(0).every((row) => held.rows.includes(row));
    // A report has one answer, for everything.
    if (isReport ? held : hasAll) return;
    const wanted = {
      from: Math.floor(this.timeAt(-0.15 * this.width)),
      to: Math.ceil(this.timeAt(1.15 * this.width)),
      rows: rows(SPARE_PIXELS),
    };
    this.held = { key, ...wanted };
    void this.fetch(isReport ? {} : { ...this.settings, ...wanted, grain, rows: wanted.rows.join() });
  }

  private async fetch(wanted: Settings): Promise<void> {
    const start = performance.now();
    this.isFetching = true;
    this.canvas.ariaBusy = "true";
    try {
      this.pieces = decode(await (await request("pieces", wanted)).arrayBuffer());
      this.listeners.onFault("");
    } catch (error) {
      this.listeners.onFault((error as Error).message);
    }
    this.isFetching = false;
    this.canvas.ariaBusy = "false";
    this.draw();
    // For the browser's performance panel, and the benchmark.
    performance.measure("timeline", { start });
    performance.clearMeasures("timeline");
    this.fetchIfNeeded();
  }

  private draw(): void {
    cancelAnimationFrame(this.frame);
    clearTimeout(this.patience);
    this.frame = this.patience = 0;
    const pen = this.canvas.getContext("2d", { alpha: false });
    if (!pen) return;
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    const { outline, strips, pieces, span, width, height, inks } = this;
    paint(pen, {
      ...this.marks,
      outline,
      strips,
      pieces,
      span,
      width,
      height,
      inks,
      scroll: this.scroller.scrollTop,
    });
  }
}
