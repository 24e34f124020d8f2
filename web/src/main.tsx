import { render, type FunctionComponent } from "preact";
import { useEffect, useErrorBoundary } from "preact/hooks";
import { address, linkTo } from "./data/address";
import { currentRun, runs, serverFault, watchRuns } from "./data/runs";
import { isReport } from "./data/source";
import { Empty, Fault, Loading } from "./parts/states";
import { isDark, switchTheme } from "./parts/theme";
import { Tooltip } from "./parts/Tooltip";
import "./style/index.css";
import { Timeline } from "./timeline/Timeline";
import { Analyses } from "./views/Analyses";
import { Kernels, Modules, Operators } from "./views/Calls";
import { Diff } from "./views/Diff";
import { Flame } from "./views/Flame";
import { Memory } from "./views/Memory";
import { Overview } from "./views/Overview";
import { Pickers } from "./views/Pickers";
import { Ranks } from "./views/Ranks";
import { Roofline } from "./views/Roofline";

const VIEWS = new Map<string, [string, FunctionComponent]>([
  ["overview", ["Overview", Overview]],
  ["timeline", ["Timeline", Timeline]],
  ["operators", ["Operators", Operators]],
  ["kernels", ["Kernels", Kernels]],
  ["modules", ["Modules", Modules]],
  ["flame", ["Flame graph", Flame]],
  ["memory", ["Memory", Memory]],
  ["roofline", ["Roofline", Roofline]],
  ["ranks", ["Ranks", Ranks]],
  ["diff", ["Diff", Diff]],
  ["analyses", ["All analyses", Analyses]],
]);
if (isReport) VIEWS.delete("diff");

function Content({ view }: { view: string }) {
  const [error] = useErrorBoundary(console.error);
  const View = VIEWS.get(view)?.[1];
  if (error) return <Fault message={String(error)} />;
  if (!runs.value) return serverFault.value ? null : <Loading />;
  if (!runs.value.length)
    return <Empty>There is no trace in this folder yet. It will appear here when it is written.</Empty>;
  if (!View) return <Fault message={`there is no view named ${view}`} />;
  return currentRun.value ? <View /> : <Fault message={`there is no run named ${address.value.run}`} />;
}

function App() {
  const { view = "overview" } = address.value;
  const run = currentRun.value?.name;
  useEffect(() => void (document.title = run ? `${run} · opscope` : "opscope"), [run]);
  return (
    <>
      <header class="top">
        <h1>opscope</h1>
        {isReport ? <span>Report on {run}</span> : Boolean(runs.value?.length) && <Pickers key={run} />}
        <button class="last" onClick={switchTheme}>
          {isDark.value ? "Light theme" : "Dark theme"}
        </button>
      </header>
      <nav aria-label="Views">
        {[...VIEWS].map(([name, [text]]) => (
          <a href={linkTo(name)} aria-current={name === view ? "page" : undefined}>
            {text}
          </a>
        ))}
      </nav>
      {serverFault.value && <Fault message={serverFault.value} />}
      <main class={view}>
        <Content key={`${view} ${run}`} view={view} />
      </main>
      <Tooltip />
    </>
  );
}

void watchRuns();
render(<App />, document.body.appendChild(document.createElement("div")));
