import { address, query } from "../data/address";
import { distinct, tableIn, useAnswer, useReport } from "../data/answers";
import { currentRun, runs } from "../data/runs";
import { Menu } from "../parts/controls";

interface Member {
  rank: number;
  window: number;
  file: string;
}

export const GROUPINGS: [string, string][] = [
  ["", "Name"],
  ["shape", "Shape"],
  ["stack", "Stack"],
  ["annotation", "Annotation"],
  ["category", "Category"],
  ["phase", "Phase"],
];

export function runChoices(): [string, string][] {
  return (runs.value ?? []).map(({ name, isPart }) => [name, isPart ? `\u2003${name}` : name]);
}

export function BasePicker() {
  return <Menu label="Base" setting="base" choices={[["", "Choose a run"], ...runChoices()]} />;
}

/** The run, its workers, their windows and their steps. */
export function Pickers() {
  const { run, view, theme } = address.value;
  const members = useAnswer<Member[]>("members", { run }).value ?? [];
  const steps = useReport("steps", { step: null }).value;
  const numbers = distinct(steps ? tableIn(steps, "steps").rows.map((row) => String(row.step)) : []);
  const ranks = distinct(members.map(({ rank }) => rank));
  const windows = distinct(members.map(({ window }) => String(window)));
  const fileOf = (rank: number) => members.find((member) => member.rank === rank)?.file;
  const all = (values: string[], text = "All"): [string, string][] => [
    ["", text],
    ...values.map((value): [string, string] => [value, value]),
  ];
  // The timeline's places mean nothing in another choice.
  const resets = { of: null, focus: null, span: null, event: null, range: null, moment: null, folds: null };
  return (
    <>
      <label>
        Run
        <select
          aria-label="Run"
          value={currentRun.value?.name}
          onChange={(event) => (location.hash = query({ view, theme, run: event.currentTarget.value }))}
        >
          {runChoices().map(([name, text]) => (
            <option value={name}>{text}</option>
          ))}
        </select>
      </label>
      {ranks.length > 1 && (
        <Menu
          label="Worker"
          setting="rank"
          resets={resets}
          choices={[
            ["", `All ${ranks.length}`],
            ...ranks.map((rank): [string, string] => [String(rank), `Rank ${rank} · ${fileOf(rank)}`]),
          ]}
        />
      )}
      {windows.length > 1 && (
        <Menu
          label="Window"
          setting="window"
          resets={{ ...resets, step: null }}
          choices={all(windows, view === "timeline" ? "First" : "All")}
        />
      )}
      {numbers.length > 1 && <Menu label="Step" setting="step" resets={resets} choices={all(numbers)} />}
    </>
  );
}
