#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "analysis/calls/contexts.h"
#include "analysis/calls/grouping.h"
#include "analysis/engine/scope.h"

namespace opscope {

/// A quantity with a call's children, and without.
struct WithChildren {
  std::int64_t total = 0;
  std::int64_t self = 0;
};

struct CallTotals {
  std::int64_t calls = 0;
  Nanos first_start = kEndOfTime;
  WithChildren cpu;
  WithChildren device;
  WithChildren cpu_bytes;
  WithChildren device_bytes;
  std::int64_t flops = 0;
};

struct CallKey {
  TextId name;
  Kind kind;
  TextId shapes;
  /// Python frames, a module, or whatever else the calls are grouped by.
  TextId context;
  TextId thread;
  /// Where each call is a group of its own: the call and its parent, numbered through the job.
  std::int64_t call = -1;
  std::int64_t parent = -1;

  bool operator==(const CallKey&) const = default;
  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const CallKey& key) {  // NOLINT(readability-identifier-naming)
    return Hash::combine(std::move(hash), key.name, key.shapes, key.context, key.call);
  }
};

struct CallGrouping {
  bool by_shapes = false;
  /// Groups by context alone, where a call inside another of its group does not count again.
  bool without_names = false;
  bool each_call = false;
  /// Allocations outside any call make a group of kind `memory`.
  bool with_memory_and_flops = false;
  /// Counts only this type's device time. `unstated` counts all.
  DeviceType device_type = DeviceType::unstated;
};

/// Adds up operators, annotations and runtime calls.
class CallTotaller {
 public:
  using Groups = Grouping<CallKey, CallTotals>;

  /// The keys' texts are put into `texts`.
  CallTotaller(const CallGrouping& how, StringPool<TextId>& texts)
      : how_(how), texts_(texts), blank_(texts.intern("")) {}

  void add(const Scope& scope, const std::optional<Contexts>& contexts = {});

  /// In an order that does not depend on the device type.
  std::vector<Groups::Group>& groups() { return groups_.groups; }

 private:
  CallKey named(TextId name, Kind kind) const { return {name, kind, blank_, blank_, blank_}; }
  void find_groups(const Trace& trace, const std::optional<Contexts>& contexts);
  void add_cpu_time(const Scope& scope);
  void add_device_time(const Scope& scope);
  void add_memory(const Trace& trace);
  bool counts_apart(const Call& call, CallId id) const {
    return !call.folded &&
           !(how_.without_names && call.parent != kNone<CallId> && group_of_[call.parent] == group_of_[id]);
  }
  /// Adds what each call holds directly to its own total and to its ancestors'.
  void roll_up(const Trace& trace, Column<std::int64_t, CallId>& direct, WithChildren CallTotals::* quantity);

  CallGrouping how_;
  StringPool<TextId>& texts_;
  TextId blank_;
  Groups groups_;
  std::int64_t calls_before_ = 0;
  Column<std::uint32_t, CallId> group_of_;
};

}  // namespace opscope
