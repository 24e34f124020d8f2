// The view's whole state lives after the # of the address, so a link reproduces it.

import { signal } from "@preact/signals";

export type Settings = Record<string, string | number | null | undefined>;

/** A search is part of an address, whose length the server limits. */
export const LONGEST_SEARCH = 600;

const read = (): Record<string, string> => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const address = signal(read());
addEventListener("hashchange", () => (address.value = read()));

/** Those that are set, as a query. */
export function query(settings: Settings): string {
  const set = Object.entries(settings).filter(([, value]) => value != null && value !== "");
  return new URLSearchParams(set.map(([name, value]) => [name, String(value)])).toString();
}

/** What stays chosen from view to view. */
export function scope(): Settings {
  const { run, rank, window, step } = address.value;
  return { run, rank, window, step };
}

export function linkTo(view: string, settings: Settings = {}): string {
  return `#${query({ view, ...scope(), theme: address.value.theme, ...settings })}`;
}

/** The timeline at a time that counts from a rank's own start, as the tables' times do. */
export function linkToMoment(row: Record<string, unknown>, start: unknown, length?: unknown): string {
  const window = row.window ? { window: Number(row.window) } : {};
  return linkTo("timeline", {
    of: row.rank as number,
    moment: Number(start),
    length: length as number,
    ...window,
  });
}

/** Changes some settings. A small change does not add to the browser's history. */
export function change(settings: Settings, isSmall = false): void {
  history[isSmall ? "replaceState" : "pushState"](null, "", `#${query({ ...address.value, ...settings })}`);
  address.value = read();
}

/** A setting that is one or more numbers, like `3,17`. */
export function numbersIn(setting: string | undefined): number[] {
  const numbers = setting ? setting.split(",").map(Number) : [];
  return numbers.every(Number.isFinite) ? numbers : [];
}
