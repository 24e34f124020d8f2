#include "analysis/advice/examination.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/calls/cost.h"
#include "model/units.h"

namespace opscope {

void Suspects::add(CallId call, Nanos duration) {
  if (call != kNone<CallId>) calls.push_back(call);
  ++count;
  time += duration;
  if (duration <= longest) return;
  longest = duration;
  example = call;
}

std::string Suspects::amount(std::string_view noun) const {
  return fmt::format("{} took {}", counted(count, noun), format_duration(time));
}

Inside::Inside(const Trace& trace, const Suspects& suspects) {
  Column<bool, CallId> is_suspect(trace.calls().size(), false);
  for (const CallId call : suspects.calls) is_suspect[call] = true;
  is_inside_ = std::make_shared<const Column<bool, CallId>>(
      trace.inherit([&](CallId id, bool outer) { return outer || is_suspect[id]; }, false));
}

Examination::Examination(const Scope& of_scope) : scope(of_scope), trace(scope.trace), blame(trace) {
  for (const CallId id : trace.calls().ids()) {
    if (trace.role(id) != Role::none && scope.has(id)) calls_with_roles.push_back(id);
  }
  if (!std::ranges::all_of(trace.semantics().arg_sets, &std::string_view::empty, &ArgLayout::shapes))
    modelled_operators = opscope::modelled_operators(trace);
}

bool Examination::is_worth(Nanos time, double share) const {
  return share_of(time, scope.window().length()) >= share;
}

Scenario Examination::without(const Suspects& suspects) const {
  const Inside inside(trace, suspects);
  return {.host = [inside](const Stretch& stretch) { return inside(stretch.call) ? 0.0 : 1.0; },
          .unblocks = inside};
}

}  // namespace opscope
