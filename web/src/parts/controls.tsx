import type { ComponentChildren } from "preact";
import { address, change, type Settings } from "../data/address";
import { KINDS, colourOf } from "./theme";

export function Card(props: { title?: string; tools?: ComponentChildren; children?: ComponentChildren }) {
  return (
    <section class="card" aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        {props.tools}
      </header>
      {props.children}
    </section>
  );
}

interface ChoiceProps {
  label: string;
  /** Its name in the address. */
  setting: string;
  /** Values and their texts. The first is the default. */
  choices: [string, string][];
  /** What else changes with it. */
  resets?: Settings;
}

export function Menu({ label, setting, choices, resets }: ChoiceProps) {
  return (
    <label>
      {label}
      <select
        aria-label={label}
        value={address.value[setting] ?? choices[0]?.[0]}
        onChange={(event) => change({ ...resets, [setting]: event.currentTarget.value })}
      >
        {choices.map(([value, text]) => (
          <option value={value}>{text}</option>
        ))}
      </select>
    </label>
  );
}

export function Switch({ label, setting, choices, resets }: ChoiceProps) {
  const chosen = address.value[setting] ?? choices[0]?.[0];
  return (
    <div class="switch" role="group" aria-label={label}>
      {choices.map(([value, text]) => (
        <button aria-pressed={value === chosen} onClick={() => change({ ...resets, [setting]: value })}>
          {text}
        </button>
      ))}
    </div>
  );
}

export function Field({ label, setting, hint }: { label: string; setting: string; hint?: string }) {
  return (
    <label>
      {label}
      <input
        placeholder={hint}
        value={address.value[setting] ?? ""}
        onChange={(event) => change({ [setting]: event.currentTarget.value })}
      />
    </label>
  );
}

/** Names and their values: as a list, or as large figures side by side. */
export function Pairs({ pairs, look = "pairs" }: { pairs: [string, string][]; look?: "pairs" | "figures" }) {
  return (
    <dl class={look}>
      {pairs.map(([name, value]) => (
        <div>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function KindLegend() {
  return (
    <span class="legend">
      {KINDS.map((kind) => (
        <span>
          <i style={{ background: colourOf(kind) }} />
          {kind}
        </span>
      ))}
    </span>
  );
}
