#include "formats/graphs/replayed_ops.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "formats/dialect/meanings.h"
#include "formats/dialect/vocabulary.h"
#include "formats/json/tokens.h"
#include "model/error.h"
#include "model/job.h"

namespace opscope {
namespace {

struct CapturedOp {
  /// Empty where no operator was running, or it is not certain which.
  std::string name;
  /// Keys and JSON.
  std::map<std::string, std::string> inputs;
  /// Neighbours with the same number belong to one call. 0 is a call of its own.
  std::int64_t call = 0;
};

using CapturedOps = std::map<EventId, CapturedOp>;

std::string_view json_of(const Trace& trace, EventId id, std::string_view key) {
  std::string_view json;
  trace.events().for_each_arg(id, [&](const Arg& arg) { json = arg.key == key ? arg.json : json; });
  return json;
}

std::string string_of(const Trace& trace, EventId id, std::string_view key) {
  const std::string_view json = json_of(trace, id, key);
  return json.starts_with('"') ? json::unescaped(json) : "";
}

RawTrace with_ops(const Trace& trace, const CapturedOps& captured) {
  const Events& events = trace.events();
  std::map<EventId, std::int64_t> op_of_work;
  std::map<std::pair<CallId, std::int64_t>, std::int64_t> op_of_call;
  std::vector<std::pair<const Work*, const CapturedOp*>> ops;
  // Numbers above any that an earlier pass gave.
  const std::int64_t first_number = std::ssize(events.type) + 1;
  for (const Work& work : trace.work()) {
    const auto found = captured.find(work.event);
    if (found == captured.end() || trace.field(work.event, Field::replayed_op)) continue;
    std::int64_t& number = op_of_work[work.event];
    const CapturedOp& op = found->second;
    if (op.name.empty() || work.launch == kNone<CallId>) continue;
    number = first_number + std::ssize(ops);
    if (op.call != 0) number = op_of_call.try_emplace({work.launch, op.call}, number).first->second;
    if (number == first_number + std::ssize(ops)) ops.emplace_back(&work, &op);
  }

  RawTrace result{{}, trace.raw().metadata, trace.raw().notes};
  EventCopier copier(events, result.events);
  ArgWriter args;
  for (const EventId id : events.ids()) {
    const auto op = op_of_work.find(id);
    if (op == op_of_work.end()) {
      copier.copy(id);
      continue;
    }
    args.clear();
    events.for_each_arg(id, [&](const Arg& arg) { args.add(arg); });
    result.events.add(events.label(id), events.track(id), events.start[id], events.duration[id],
                      args.integer(vocabulary::kReplayedOp, op->second));
  }
  for (const auto& [work, op] : ops) {
    const EventId launch = trace.calls()[work->launch].event;
    args.clear();
    args.integer(vocabulary::kReplayedOp, op_of_work[work->event]);
    for (const auto& [key, json] : op->inputs) args.json(key, json);
    result.events.add({'X', vocabulary::kOperator, op->name}, events.track(launch), events.start[launch], 0,
                      args);
  }
  return result;
}

/// A graph's kernels, in the order of their capture.
using KernelNames = std::vector<std::string>;

class CapturedGraphs {
 public:
  void add(const Trace& trace) {
    const auto owners = trace.innermost(Kind::op);
    KernelNames kernels;
    std::vector<CapturedOp> ops;
    bool is_capturing = false;
    for (const CallId id : trace.calls().ids()) {
      const Role role = trace.role(id);
      if (role == Role::capture_end && is_capturing) add_graph(kernels, ops);
      if (role == Role::capture_begin || role == Role::capture_end) {
        is_capturing = role == Role::capture_begin;
        kernels.clear();
        ops.clear();
      }
      if (!is_capturing || role != Role::kernel_launch) continue;
      kernels.push_back(string_of(trace, trace.calls()[id].event, vocabulary::kLaunchedKernel));
      ops.push_back(owners[id] == kNone<CallId> ? CapturedOp{} : describe(trace, owners[id]));
    }
  }

  bool empty() const { return graphs_.empty(); }

  RawTrace apply(const Trace& trace) const {
    std::map<CallId, std::vector<EventId>> replays;
    for (const Work& work : trace.work()) {
      const bool is_kernel =
          trace.events().label(work.event).category == vocabulary::kKernel && work.kind <= Kind::comm;
      if (is_kernel && work.launch != kNone<CallId> && trace.role(work.launch) == Role::graph_launch)
        replays[work.launch].push_back(work.event);
    }
    CapturedOps captured;
    std::int64_t unmatched = 0;
    for (const auto& [launch, work] : replays) {
      KernelNames kernels;
      for (const EventId id : work) kernels.emplace_back(trace.name(id));
      const auto graph = graphs_.find(kernels);
      unmatched += graph == graphs_.end() ? 1 : 0;
      for (std::size_t at = 0; graph != graphs_.end() && at < work.size(); ++at)
        captured[work[at]] = graph->second[at];
    }
    RawTrace result = with_ops(trace, captured);
    if (replays.empty()) {
      result.notes.push_back({"no_replays", 1, "The trace replays no graph, so the capture was not used."});
    } else if (unmatched > 0) {
      result.notes.push_back(
          {"unmatched_replays", unmatched,
           fmt::format("For {} of {}, no captured graph has the same kernels in the same order. "
                       "Their work stays unattributed.",
                       unmatched, counted(std::ssize(replays), "graph replay"))});
    }
    return result;
  }

 private:
  static CapturedOp describe(const Trace& trace, CallId op) {
    CapturedOp captured{std::string(trace.name(op)), {}, std::int64_t(index_of(op)) + 1};
    for (const std::string_view key : {vocabulary::kShapes, vocabulary::kTypes, vocabulary::kValues}) {
      const std::string_view json = json_of(trace, trace.calls()[op].event, key);
      if (!json.empty()) captured.inputs.emplace(key, json);
    }
    return captured;
  }

  /// Graphs for different batch sizes often have the same kernels. Only what they agree on is certain.
  void add_graph(const KernelNames& kernels, const std::vector<CapturedOp>& ops) {
    std::vector<CapturedOp>& known = graphs_.try_emplace(kernels, ops).first->second;
    for (std::size_t at = 0; at < ops.size(); ++at) {
      if (known[at].name != ops[at].name) known[at].name.clear();
      if (known[at].inputs != ops[at].inputs) known[at].inputs.clear();
    }
  }

  std::map<KernelNames, std::vector<CapturedOp>> graphs_;
};

}  // namespace

bool lacks_replayed_ops(const Trace& trace) {
  return std::ranges::any_of(trace.events().dictionary.types(), [&](const EventType& type) {
    const ArgLayout& layout = trace.semantics().arg_sets[type.arg_set];
    return is_work(trace.semantics().labels[type.label].kind) && layout.has(Detail::captured_op) &&
           !layout.has(Field::replayed_op);
  });
}

RawTrace with_stated_captures(const Trace& trace) {
  CapturedOps captured;
  for (const Work& work : trace.work()) {
    CapturedOp op{string_of(trace, work.event, vocabulary::kCapturedOp), {}};
    if (op.name.empty()) continue;
    trace.events().for_each_arg(work.event, [&](const Arg& arg) {
      if (arg.key == vocabulary::kCapturedCall) op.call = arg.integer;
      if (arg.is_integer()) return;
      if (arg.key == vocabulary::kCapturedShapes) op.inputs.emplace(vocabulary::kShapes, arg.json);
      if (arg.key == vocabulary::kCapturedTypes) op.inputs.emplace(vocabulary::kTypes, arg.json);
    });
    captured.emplace(work.event, std::move(op));
  }
  return with_ops(trace, captured);
}

void use_captures(Sources& replays, const Sources& captures, Progress& progress) {
  const auto graphs = std::make_shared<CapturedGraphs>();
  const Job job = hold(captures, progress);
  for (const Rank& rank : job.ranks) graphs->add(*rank.trace);
  if (graphs->empty()) throw Error("{} has no graph capture in it", job.ranks.front().source);
  replays.change([graphs](const Trace& trace) { return with_meanings(graphs->apply(trace)); });
}

}  // namespace opscope
