// Every analysis of the registry, with its options, as plain tables.

import { address } from "../data/address";
import { useAnswer, useReport } from "../data/answers";
import { isReport } from "../data/source";
import { Field, Menu } from "../parts/controls";
import { Noted, ReportTables } from "../parts/reports";
import { Awaited, Empty } from "../parts/states";
import { BasePicker } from "./Pickers";

interface Option {
  name: string;
  /** `a|b` for choices, and empty for a flag. */
  value: string;
  help: string;
}

interface Analysis {
  name: string;
  help: string;
  compares: boolean;
  options: Option[];
}

function OptionControl({ option: { name, value, help }, setting }: { option: Option; setting: string }) {
  const choices = value.includes("|") ? value.split("|") : value ? null : ["on"];
  return (
    <span title={help}>
      {choices ? (
        <Menu
          label={name}
          setting={setting}
          choices={["", ...choices].map((choice) => [choice, choice || "default"])}
        />
      ) : (
        <Field label={name} setting={setting} hint={value} />
      )}
    </span>
  );
}

function Chosen({ analysis: { name, help, compares, options } }: { analysis: Analysis }) {
  const given = Object.fromEntries(
    options.map((option) => [option.name, address.value[`${name}.${option.name}`]]),
  );
  const base = compares ? address.value.base : undefined;
  const lacksBase = compares && !base;
  const answer = useReport(lacksBase ? null : name, { ...given, base });
  return (
    <>
      <div class="toolbar">
        <span>{help}.</span>
        {compares && <BasePicker />}
        {!isReport &&
          options.map((option) => <OptionControl option={option} setting={`${name}.${option.name}`} />)}
      </div>
      {lacksBase ? (
        <Empty>Choose a base run.</Empty>
      ) : (
        <Noted answer={answer}>{(report) => <ReportTables report={report} rows={14} />}</Noted>
      )}
    </>
  );
}

export function Analyses() {
  return (
    <Awaited answer={useAnswer<Analysis[]>("analyses")}>
      {(all) => {
        const offered = all.filter(({ compares }) => !(compares && isReport));
        const chosen = offered.find(({ name }) => name === address.value.analysis) ?? offered[0];
        return (
          <>
            <div class="toolbar">
              <Menu label="Analysis" setting="analysis" choices={offered.map(({ name }) => [name, name])} />
            </div>
            {chosen && <Chosen key={chosen.name} analysis={chosen} />}
          </>
        );
      }}
    </Awaited>
  );
}
