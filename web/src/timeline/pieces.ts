// What the server sends to be drawn. src/server/timeline_answers.cpp writes it.

import { colourOf } from "../parts/theme";
import type { Span } from "./layout";

const RECORD_BYTES = 32;

interface Label {
  name: string;
  kind: string;
  colour: string;
}

/** One event, several that are too short to tell apart, or a stretch of a curve. */
export interface Piece extends Span {
  event: number;
  label: Label;
  count: number;
  /** The share of the span that events fill, or a curve's value. */
  level: number;
}

export interface Pieces {
  rows: Map<number, Piece[]>;
  /** What a search or the critical path has of each row. */
  lit: Map<number, Piece[]>;
}

export const NO_PIECES: Pieces = { rows: new Map(), lit: new Map() };

export function decode(buffer: ArrayBuffer): Pieces {
  const bytes = new DataView(buffer);
  const headerLength = bytes.getFloat64(0, true);
  const header: { rows: [number, number, boolean][]; labels: [string, string][] } = JSON.parse(
    new TextDecoder().decode(new Uint8Array(buffer, 8, headerLength)),
  );
  const labels = header.labels.map(([name, kind]) => ({ name, kind, colour: colourOf(kind, name) }));
  const unnamed = { name: "", kind: "", colour: "" };
  const pieces: Pieces = { rows: new Map(), lit: new Map() };
  let at = 8 + headerLength;
  for (const [row, length, isLit] of header.rows) {
    const list: Piece[] = [];
    for (; list.length < length; at += RECORD_BYTES) {
      list.push({
        start: bytes.getFloat64(at, true),
        end: bytes.getFloat64(at + 8, true),
        event: bytes.getUint32(at + 16, true),
        label: labels[bytes.getUint32(at + 20, true)] ?? unnamed,
        count: bytes.getUint32(at + 24, true),
        level: bytes.getFloat32(at + 28, true),
      });
    }
    (isLit ? pieces.lit : pieces.rows).set(row, list);
  }
  return pieces;
}

/** The piece at a time, or else the nearest that is within reach. */
export function pieceAt(pieces: Piece[] | undefined, time: number, reach: number): Piece | undefined {
  let nearest: Piece | undefined;
  for (const piece of pieces ?? []) {
    const distance = Math.max(piece.start - time, time - piece.end, 0);
    if (distance <= reach) [nearest, reach] = [piece, distance];
  }
  return nearest;
}
