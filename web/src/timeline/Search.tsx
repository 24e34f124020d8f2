import { useEffect, useRef, useState } from "preact/hooks";
import { LONGEST_SEARCH, address, change, type Settings } from "../data/address";
import { useAnswer } from "../data/answers";
import { count } from "../data/units";
import type { Spot } from "./layout";

interface Match {
  count: number;
  index?: number;
  spot?: Spot;
}

interface Props {
  settings: Settings;
  /** The first match is the next after this time. */
  since: () => number;
  goTo: (spot: Spot) => void;
}

export function Search({ settings, since, goTo }: Props) {
  const { search = "" } = address.value;
  const field = useRef<HTMLInputElement>(null);
  const [place, setPlace] = useState<{ index?: number; from?: number }>();
  const { value, isPending } = useAnswer<Match>(search ? "match" : null, {
    ...settings,
    search,
    ...(place ?? { index: 0 }),
  });
  useEffect(() => void (place && !isPending && value?.spot && goTo(value.spot)), [value, place, isPending]);
  useEffect(() => {
    const focus = (event: KeyboardEvent) => {
      if (event.key !== "/" || (event.target as Element).matches("input")) return;
      event.preventDefault();
      field.current?.select();
    };
    addEventListener("keydown", focus);
    return () => removeEventListener("keydown", focus);
  }, []);
  const step = (by: number) =>
    setPlace(place ? { index: (place.index ?? value?.index ?? 0) + by } : { from: Math.round(since()) });
  return (
    <>
      <input
        ref={field}
        type="search"
        placeholder="Search events  /"
        aria-label="Search events"
        value={search}
        maxLength={LONGEST_SEARCH}
        onInput={(event) => {
          setPlace(undefined);
          change({ search: event.currentTarget.value, critical: null }, true);
        }}
        onKeyDown={(event) => {
          if (event.key === "Enter") step(event.shiftKey ? -1 : 1);
          if (event.key === "Escape") {
            event.preventDefault();
            event.currentTarget.blur();
          }
        }}
      />
      {value && (
        <>
          <button aria-label="Previous match" disabled={!value.count} onClick={() => step(-1)}>
            ‹
          </button>
          <button aria-label="Next match" disabled={!value.count} onClick={() => step(1)}>
            ›
          </button>
          <output aria-busy={isPending}>
            {place && value.count
              ? `${count((value.index ?? 0) + 1)} of ${count(value.count)}`
              : `${count(value.count)} found`}
          </output>
        </>
      )}
    </>
  );
}
