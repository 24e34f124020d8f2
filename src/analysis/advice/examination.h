#pragma once

#include <memory>
#include <string>
#include <vector>

#include "analysis/advice/advice.h"
#include "analysis/calls/contexts.h"

namespace opscope {

/// The calls or the work that a finding is about.
struct Suspects {
  std::vector<CallId> calls;
  std::int64_t count = 0;
  Nanos time = 0;
  Nanos longest = -1;
  CallId example = kNone<CallId>;

  void add(CallId call, Nanos duration);
  /// `3 calls took 1.20 ms`
  std::string amount(std::string_view noun) const;
};

/// It becomes a finding if a replay of the mended run saves enough.
struct Suspicion {
  std::string_view finding;
  /// It may refer to the examination, and owns all else that it needs.
  Scenario mended;
  CallId example;
  std::string evidence;
  std::string_view action;
  /// Of the run.
  double least_saving = kWorthwhile;
};

using Suspicions = std::vector<Suspicion>;

/// Tells whether a call is one of the suspects, or inside one.
class Inside {
 public:
  Inside(const Trace& trace, const Suspects& suspects);

  bool operator()(CallId call) const { return call != kNone<CallId> && (*is_inside_)[call]; }

 private:
  std::shared_ptr<const Column<bool, CallId>> is_inside_;
};

/// What the searches for faults share.
struct Examination {
  explicit Examination(const Scope& of_scope);

  Nanos length(CallId call) const { return trace.interval(call).length(); }
  bool is_worth(Nanos time, double share = kWorthwhile) const;
  /// These calls take no time on the host, and wait for nothing.
  Scenario without(const Suspects& suspects) const;
  /// The operator of known cost around a call. There is none in a trace without shapes.
  CallId modelled(CallId call) const {
    return call == kNone<CallId> || modelled_operators.empty() ? kNone<CallId> : modelled_operators[call];
  }

  const Scope& scope;
  const Trace& trace;
  Blame blame;
  /// The calls in the scope that have a role.
  std::vector<CallId> calls_with_roles;
  Column<CallId, CallId> modelled_operators;
};

// One for each file beside this.
/// The data loader, compilation, the optimizer, the allocator and collectives.
Suspicions suspect_stalls(const Examination& exam);
/// Syncs, blocking uploads, and operators that are too small.
Suspicions suspect_dispatch(const Examination& exam);
/// Matrix products that cannot use the matrix cores well.
Suspicions suspect_products(const Examination& exam);
/// Passes or steps that each take more than the last.
Suspicions suspect_growth(const Examination& exam);

}  // namespace opscope
