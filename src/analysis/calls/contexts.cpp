#include "analysis/calls/contexts.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "model/interned_once.h"
#include "model/nesting.h"
#include "model/text.h"

namespace opscope {
namespace {

bool is_users_frame(std::string_view frame) {
  const std::string_view file = frame.substr(0, frame.find('('));
  const auto is_in = [&](std::string_view package) {
    const std::size_t at = file.find(package);
    return at != std::string_view::npos && (at == 0 || file[at - 1] == '/');
  };
  return file.size() < frame.size() && !frame.starts_with('<') && !is_in("torch/") && !is_in("opscope/") &&
         !is_in("contextlib.py") && !is_in("threading.py");
}

/// For each call, `describe(the frames around it)`. Those are the ones that pass a test, innermost first.
template <class Passes, class Describe>
Contexts from_frames(const Trace& trace, std::size_t most, const Passes& passes, const Describe& describe) {
  Contexts contexts;
  const TextId none = contexts.texts.intern(describe({}));
  if (!trace.has(Kind::python)) {
    contexts.of_call = {trace.calls().size(), none};
    return contexts;
  }
  const Calls tree = nest_with_python(trace);
  Column<CallId, CallId> frame_around;
  Column<TextId, CallId> text_of_frame(tree.size(), kNone<TextId>);
  Column<TextId, EventId> of_event(trace.events().size(), none);
  std::vector<std::string_view> frames;
  for (const Call& call : tree) {
    CallId frame = call.parent;
    if (frame != kNone<CallId> && !(tree[frame].kind == Kind::python && passes(tree[frame].event)))
      frame = frame_around[frame];
    frame_around.push_back(frame);
    if (call.kind == Kind::python || frame == kNone<CallId>) continue;
    if (text_of_frame[frame] == kNone<TextId>) {
      frames.clear();
      for (CallId at = frame; frames.size() < most && at != kNone<CallId>; at = frame_around[at])
        frames.push_back(trace.name(tree[at].event));
      text_of_frame[frame] = contexts.texts.intern(describe(frames));
    }
    of_event[call.event] = text_of_frame[frame];
  }
  for (const Call& call : trace.calls()) contexts.of_call.push_back(of_event[call.event]);
  return contexts;
}

/// `name_of(call, its parent's text)` gives a call's own, or nothing to keep the parent's.
template <class NameOf>
Contexts inherited(const Trace& trace, std::string_view at_top, const NameOf& name_of) {
  Contexts contexts;
  contexts.of_call = trace.inherit(
      [&](CallId id, TextId outer) {
        const std::string_view own = name_of(id, contexts.texts[outer]);
        return own.empty() || own == contexts.texts[outer] ? outer : contexts.texts.intern(own);
      },
      contexts.texts.intern(at_top));
  return contexts;
}

/// Before 2022, an operator had its stack as an argument.
std::vector<std::string_view> stated_frames(const Trace& trace, CallId call, std::size_t most,
                                            bool only_users_code) {
  std::vector<std::string_view> frames;
  std::string_view stack = trace.text(trace.calls()[call].event, Detail::stack);
  while (!stack.empty() && frames.size() < most) {
    const std::string_view frame = take_item(stack, ';');
    if (!only_users_code || is_users_frame(frame)) frames.push_back(frame);
  }
  return frames;
}

std::string as_lines(const std::vector<std::string_view>& frames) {
  std::string text;
  for (const std::string_view frame : frames) text.append(text.empty() ? "" : "\n").append(frame);
  return text;
}

}  // namespace

Contexts stacks_of(const Trace& trace, std::size_t frames, bool only_users_code) {
  if (trace.has(Kind::python)) {
    return from_frames(
        trace, frames, [&](EventId frame) { return !only_users_code || is_users_frame(trace.name(frame)); },
        as_lines);
  }
  Contexts contexts;
  const TextId none = contexts.texts.intern("");
  InternedOnce<ArgSetId> stacks(contexts.texts, trace.semantics().arg_sets.size());
  contexts.of_call = trace.inherit(
      [&](CallId id, TextId outer) {
        const TextId own = stacks(trace.events().type_of(trace.calls()[id].event).arg_set, [&] {
          return as_lines(stated_frames(trace, id, frames, only_users_code));
        });
        return own == none ? outer : own;
      },
      none);
  return contexts;
}

Contexts modules_of(const Trace& trace) {
  constexpr std::size_t kDeepest = 64;
  Contexts contexts = from_frames(
      trace, kDeepest, [&](EventId frame) { return trace.meaning(frame).role == Role::module; },
      [](const std::vector<std::string_view>& frames) {
        std::string path(frames.empty() ? kNoModule : "");
        for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame)
          path.append(path.empty() ? "" : "/").append(frame->substr(frame->find(' ') + 1));
        return path;
      });
  if (!trace.has(Role::backward)) return contexts;

  // Operators that make no autograd node repeat the next one's number, so the last to have it is the one.
  const auto backward = trace.outermost([&](CallId id) { return trace.role(id) == Role::backward; });
  const auto sequence = [&](CallId id) {
    return trace.integer(trace.calls()[id].event, Detail::autograd_sequence);
  };
  absl::flat_hash_map<std::int64_t, TextId> of_sequence;
  for (const CallId id : backward.ids()) {
    if (backward[id] != kNone<CallId> || trace.calls()[id].kind != Kind::op) continue;
    if (const auto number = sequence(id)) of_sequence[*number] = contexts.of_call[id];
  }
  for (const CallId id : backward.ids()) {
    if (backward[id] == id) {
      // The engine's range may leave the number to the node inside it.
      const auto next = static_cast<CallId>(std::min(index_of(id) + 1, backward.size() - 1));
      const auto number = sequence(id) || backward[next] != id ? sequence(id) : sequence(next);
      const auto forward = of_sequence.find(number.value_or(-1));
      if (forward != of_sequence.end()) contexts.of_call[id] = forward->second;
    } else if (backward[id] != kNone<CallId> && contexts.of_call[id] == TextId{0}) {
      contexts.of_call[id] = contexts.of_call[backward[id]];
    }
  }
  return contexts;
}

Contexts annotations_of(const Trace& trace) {
  return inherited(trace, "(no annotation)", [&](CallId id, std::string_view) {
    return trace.calls()[id].kind == Kind::annotation ? trace.name(id) : "";
  });
}

std::string_view category_name(Operation operation) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"", "matmul", "convolution", "convolution", "attention", "attention", "norm", "norm", "elementwise",
       "reduction", "data movement", "data movement", "data movement"});
  return kNames.at(index_of(operation));
}

Contexts categories_of(const Trace& trace) {
  constexpr std::string_view kOther = "other";
  return inherited(trace, kOther, [&](CallId id, std::string_view outer) -> std::string_view {
    if (outer != kOther && outer != kOutsideOperators) return "";
    const Meaning& meaning = trace.meaning(trace.calls()[id].event);
    if (meaning.role == Role::collective || meaning.role == Role::host_collective) return "communication";
    if (meaning.role == Role::data_loader) return "data loader";
    if (meaning.role == Role::compilation) return "compilation";
    if (meaning.kind == Kind::annotation) return kOutsideOperators;
    return meaning.signature.operation == Operation::unknown ? kOther
                                                             : category_name(meaning.signature.operation);
  });
}

Contexts phases_of(const Trace& trace) {
  constexpr std::string_view kForward = "forward";
  return inherited(trace, kForward, [&](CallId id, std::string_view outer) -> std::string_view {
    if (outer != kForward && outer != kOutsideOperators) return "";
    const Role role = trace.role(id);
    if (role == Role::backward) return "backward";
    if (role == Role::optimizer) return "optimizer";
    if (role == Role::data_loader) return "data loader";
    if (role == Role::host_collective) return "communication";
    const Call& call = trace.calls()[id];
    const bool is_in_operator = outer == kForward && call.parent != kNone<CallId>;
    return call.kind == Kind::annotation && !is_in_operator ? kOutsideOperators : kForward;
  });
}

Blame::Blame(const Trace& trace) : trace_(trace) {
  const auto is_culprit = [&](CallId id) {
    return id != kNone<CallId> && (trace.calls()[id].kind == Kind::op || trace.role(id) == Role::data_loader);
  };
  blamed_ = trace.inherit([&](CallId id, CallId outer) {
    if (is_culprit(outer)) return outer;
    return trace.role(id) == Role::step ? kNone<CallId> : id;
  });
}

std::string location_of(const Trace& trace, CallId call) {
  if (call == kNone<CallId>) return "";
  if (!trace.has(Kind::python)) {
    const auto frames = stated_frames(trace, call, 1, true);
    return as_lines(frames);
  }
  const Events& events = trace.events();
  const Interval span = trace.interval(call);
  const TrackId thread = events.type_of(trace.calls()[call].event).track;
  EventId innermost = kNone<EventId>;
  for (const EventId id : events.ids()) {
    if (events.start[id] > span.start || events.end(id) < span.end || trace.meaning(id).kind != Kind::python)
      continue;
    if (events.type_of(id).track != thread || !is_users_frame(trace.name(id))) continue;
    if (innermost == kNone<EventId> || events.duration[id] <= events.duration[innermost]) innermost = id;
  }
  return innermost == kNone<EventId> ? "" : std::string(trace.name(innermost));
}

}  // namespace opscope
