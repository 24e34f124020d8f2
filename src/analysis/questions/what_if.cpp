#include <array>

#include "analysis/engine/analysis.h"
#include "analysis/ranks/matching.h"

namespace opscope {
namespace {

struct ScaleRule {
  Pattern pattern;
  double factor;
};

std::vector<ScaleRule> scale_rules(const Options& options) {
  constexpr double kLargest = 1e6;
  std::vector<ScaleRule> rules;
  for (const std::string_view text : options.all("scale")) {
    const std::size_t equals = text.rfind('=');
    const double factor =
        equals == std::string_view::npos ? -1 : parse_number(text.substr(equals + 1)).value_or(-1);
    if (factor < 0 || factor > kLargest)
      throw Error(
          "'{}' is not REGEX=FACTOR, with a factor from 0 to a million; gemm=0.5 makes gemms twice as fast",
          text);
    rules.push_back({Pattern(text.substr(0, equals)), factor});
  }
  return rules;
}

/// An event takes the factor of the last rule that fits it, or else that of the call around it.
class Factors {
 public:
  Factors(const Scope& scope, const Options& options, Table& matches)
      : scope_(scope), of_label_(scope.trace.events().dictionary.labels.size(), kUnset) {
    const Trace& trace = scope.trace;
    const auto texts = options.all("scale");
    for (const ScaleRule& rule : scale_rules(options)) {
      const auto fitting = rule.pattern.fits_labels(trace);
      for (const LabelId id : fitting.ids()) of_label_[id] = fitting[id] ? rule.factor : of_label_[id];
      std::int64_t count = 0;
      for (const Work& work : scope.work())
        count += fitting[trace.events().type_of(work.event).label] ? 1 : 0;
      for (const CallId id : trace.calls().ids())
        count += scope.has(id) && fitting[trace.events().type_of(trace.calls()[id].event).label] ? 1 : 0;
      matches.add(texts[matches.size()], count);
    }
    of_call_ =
        trace.inherit([&](CallId id, double outer) { return own_or(trace.calls()[id].event, outer); }, 1.0);
  }

  Scenario scenario() const {
    return {
        .host =
            [this](const Stretch& stretch) {
              return stretch.call != kNone<CallId> && scope_.has(stretch.call) ? of_call_[stretch.call] : 1;
            },
        .work =
            [this](const Work& work) {
              return scope_.has(work)
                         ? own_or(work.event, work.origin() == kNone<CallId> ? 1 : of_call_[work.origin()])
                         : 1;
            }};
  }

 private:
  static constexpr double kUnset = -1;

  double own_or(EventId event, double outer) const {
    const double own = of_label_[scope_.trace.events().type_of(event).label];
    return own == kUnset ? outer : own;
  }

  const Scope& scope_;
  Column<double, LabelId> of_label_;
  Column<double, CallId> of_call_;
};

/// A node that waits only for its own chain comes a fixed time after an earlier one. That earlier one stands
/// for it, which leaves about a third of the nodes.
struct StandIn {
  std::size_t row = 0;
  Nanos later_by = 0;
};

/// The graph's `nodes` and `edges` with a scenario's durations, and the `entries` that point into them.
Tables weighed_graph(const Graph& graph, const Scenario& scenario, Table entries) {
  const Network& network = graph.network;
  Column<std::int64_t>& entry_nodes = entries.raw(entries.column("node"));
  Column<bool, NodeId> is_collective(network.nodes.size(), false);
  for (const std::int64_t node : entry_nodes) {
    if (node != Cells::kNull)
      is_collective[static_cast<NodeId>(node)] = is_collective[after(static_cast<NodeId>(node))] = true;
  }

  Table nodes("nodes", {{"time", Unit::nanoseconds}, {"busy", Unit::nanoseconds}});
  Column<StandIn, NodeId> stand_ins;
  for (const NodeId id : network.nodes.ids()) {
    std::optional<Nanos> busy;
    bool is_kept = is_collective[id];
    network.for_each_link(id, [&](const Link& link) {
      is_kept = is_kept || link.crosses;
      if (!link.crosses) busy = stand_ins[link.from].later_by + graph.weigh(link, scenario, graph.threads);
    });
    is_kept = is_kept || !busy;
    if (is_kept) nodes.add(network.nodes[id].time + graph.trace.semantics().base_time, busy);
    stand_ins.push_back({nodes.size() - 1, is_kept ? 0 : *busy});
  }

  Table edges("edges", {{"from", Unit::id}, {"to", Unit::id}, {"lag", Unit::nanoseconds}});
  for (const NodeId id : network.nodes.ids()) {
    network.for_each_link(id, [&](const Link& link) {
      const StandIn& from = stand_ins[link.from];
      if (link.crosses)
        edges.add(from.row, stand_ins[id].row, from.later_by + graph.weigh(link, scenario, graph.threads));
    });
  }
  for (std::int64_t& node : entry_nodes) {
    if (node != Cells::kNull) node = Table::encode(stand_ins[static_cast<NodeId>(node)].row);
  }
  return tables_of(std::move(entries), std::move(nodes), std::move(edges));
}

Tables reduce_what_if(const Scope& scope, const Options& options) {
  Table matches("matches", {{"rule"}, {"events", Unit::count}});
  const Factors factors(scope, options, matches);
  const Graph graph(scope.trace);
  Tables tables =
      weighed_graph(graph, factors.scenario(),
                    scope.is_alone ? no_entries() : collective_entries(Scope(scope.trace), &graph));
  tables.push_back(std::move(matches));
  tables
      .emplace_back("window",
                    std::vector<ColumnSpec>{{"unchosen_ns", Unit::nanoseconds}, {"steps", Unit::count}})
      .add(scope.trace.extent().length() - scope.window().length(), scope.steps().size());
  return tables;
}

/// All ranks' graphs as one, in which no rank leaves a collective before the last has entered it.
class JobNetwork {
 public:
  explicit JobNetwork(const Matching& window) {
    for (std::size_t at = 0; at < window.parts.size(); ++at)
      add_rank(window.parts[at], window.clocks[at].offset);
    for (const Collective& collective : window.collectives) {
      if (collective.is_finished() && collective.sides.size() > 1) join(window, collective);
    }
    network_.put_in_order();
  }

  /// How much later the last rank would end.
  Nanos delay() const {
    const auto times = network_.replay([](const Link& link) { return link.span.length(); });
    Nanos measured = kNoTime;
    Nanos predicted = kNoTime;
    for (const NodeId end : ends_) {
      measured = std::max(measured, network_.nodes[end].time);
      predicted = std::max(predicted, times[end]);
    }
    return predicted - measured;
  }

 private:
  NodeId node_of(std::size_t part, std::int64_t own) const {
    return static_cast<NodeId>(first_nodes_[part] + index_of(own));
  }

  void add_rank(const RankPart& part, Nanos offset) {
    const std::size_t at = first_nodes_.size();
    first_nodes_.push_back(network_.nodes.size());
    const Cells time = part["nodes"]["time"], busy = part["nodes"]["busy"];
    for (const std::size_t row : part["nodes"].rows())
      network_.nodes.push_back({time[row] - offset, busy.optional(row).value_or(kNoTime)});
    ends_.push_back(before(static_cast<NodeId>(network_.nodes.size())));
    const Cells from = part["edges"]["from"], to = part["edges"]["to"], lag = part["edges"]["lag"];
    for (const std::size_t row : part["edges"].rows())
      network_.edges.push_back({node_of(at, from[row]), node_of(at, to[row]), lag[row]});
  }

  void join(const Matching& window, const Collective& collective) {
    std::vector<NodeId> arrivals;
    Nanos all_in = kNoTime;
    for (const Side& side : collective.sides) {
      if (const auto node = window.value(side, "node"))
        all_in = std::max(all_in, network_.nodes[arrivals.emplace_back(node_of(side.part, *node))].time);
    }
    const NodeId meeting = network_.nodes.push_back({all_in});
    for (const NodeId arrival : arrivals) {
      network_.edges.push_back({arrival, meeting});
      Network::Node& leaves = network_.nodes[after(arrival)];
      if (leaves.time < all_in) continue;
      // Only the transfer is scaled. The rest of its time was a wait.
      const Nanos measured = leaves.time - network_.nodes[arrival].time;
      const Nanos transfer = leaves.time - all_in;
      leaves.busy = leaves.busy == measured
                        ? transfer
                        : std::llround(static_cast<double>(transfer) * share_of(leaves.busy, measured));
      network_.edges.push_back({meeting, after(arrival), leaves.busy});
    }
  }

  Network network_;
  std::vector<std::size_t> first_nodes_;
  std::vector<NodeId> ends_;
};

Report finish_what_if(const Parts& parts, const Options& /*options*/) {
  Nanos measured = 0;
  Nanos delay = 0;
  std::int64_t steps = 0;
  for (const Matching& window : match_windows(parts)) {
    const Table& first = window.parts.front()["window"];
    const Nanos unchosen = first["unchosen_ns"][0];
    measured += unchosen == 0 ? window.time().length() : window.time_of(0).length() - unchosen;
    steps += first["steps"][0];
    delay += JobNetwork(window).delay();
  }
  const Nanos predicted = std::max<Nanos>(measured + delay, 0);
  Table table("what_if",
              {{"measured_ns", Unit::nanoseconds, "Measured"},
               {"predicted_ns", Unit::nanoseconds, "Predicted"},
               {"saving_ns", Unit::nanoseconds, "Saves"},
               {"saving_per_step_ns", Unit::nanoseconds, "A step"},
               {"speedup", Unit::real, "Speed-up"}},
              {.title = "What if"});
  table.add(measured, predicted, measured - predicted,
            steps > 0 ? std::optional((measured - predicted) / steps) : std::nullopt,
            static_cast<double>(measured) / static_cast<double>(predicted));
  Notes notes;
  const Table matches = parts.total("matches");
  for (const std::size_t row : matches.rows()) {
    if (matches["events"][row] == 0) {
      notes.push_back({"unmatched_rule", 1,
                       fmt::format("{} fits no kernel, operator or annotation, and changes nothing.",
                                   matches["rule"].text(row))});
    }
  }
  if (matches.size() == 0)
    notes.push_back({"unmatched_rule", 1, "Nothing was scaled. Say what with --scale REGEX=FACTOR."});
  return {tables_of(std::move(table)), std::move(notes)};
}

constexpr std::array kWhatIfOptions{
    Option{"scale", "REGEX=FACTOR",
           "Multiply the time of these kernels, or of all inside these calls; may repeat", true}};

}  // namespace

extern const Analysis kWhatIf{.name = "what-if",
                              .help = "How long the run would take if some of its work were faster or slower",
                              .example = "trace.json.gz --scale 'gemm=0.5'",
                              .options = kWhatIfOptions,
                              .has_named_rows = false,
                              .check = [](const Options& options) { scale_rules(options); },
                              .reduce = reduce_what_if,
                              .finish = finish_what_if};

}  // namespace opscope
