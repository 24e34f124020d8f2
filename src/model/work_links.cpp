// Joins device work to its launch, its owner and its device.

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>
#include <tbb/parallel_invoke.h>

#include <algorithm>
#include <limits>
#include <map>

#include "model/error.h"
#include "model/sorting.h"
#include "model/trace.h"
#include "model/units.h"

namespace opscope {
namespace {

/// Each vendor numbers its own calls, so two vendors in one trace may use the same correlation id.
struct Launches {
  std::int64_t correlation;
  CallId first = kNone<CallId>;
  CallId other_vendor = kNone<CallId>;
};

/// Sorted by correlation id. Ids come nearly in order, so a search starts where the last one ended; in a hash
/// table each would miss the cache.
class LaunchTable {
 public:
  LaunchTable(const Trace& trace, const Column<Work>& all_work) {
    for (const Work& work : all_work) {
      if (const auto correlation = trace.field(work.event, Field::correlation))
        rows_.push_back({*correlation});
    }
    sort_runs(rows_.begin(), rows_.end(),
              [](const Launches& a, const Launches& b) { return a.correlation < b.correlation; });
    rows_.truncate(rows_.size() - std::ranges::unique(rows_, {}, &Launches::correlation).size());
  }

  Launches* find(std::optional<std::int64_t> correlation) {
    constexpr std::size_t kNear = 4;
    if (!correlation || rows_.empty()) return nullptr;
    std::span<Launches> rows(rows_.begin() + last_ - std::min(last_, kNear),
                             rows_.begin() + std::min(last_ + kNear, rows_.size()));
    if (*correlation < rows.front().correlation || *correlation > rows.back().correlation) rows = rows_;
    Launches* found =
        std::to_address(std::ranges::lower_bound(rows, *correlation, {}, &Launches::correlation));
    last_ = index_of(found - rows_.begin());
    return found != rows_.end() && found->correlation == *correlation ? found : nullptr;
  }

 private:
  Column<Launches> rows_;
  std::size_t last_ = 0;
};

DeviceType type_of_call(const Trace& trace, CallId call) {
  return trace.meaning(trace.calls()[call].event).device_type;
}

/// The device type that the work's own category or arguments give away.
DeviceType stated_type(const Trace& trace, EventId work) {
  const DeviceType by_label = trace.meaning(work).device_type;
  return by_label != DeviceType::unstated ? by_label : trace.layout(work).device_type;
}

/// Returns whether any work has a launch.
bool find_launches(const Trace& trace, Column<Work>& all_work) {
  LaunchTable launches(trace, all_work);
  for (const CallId id : trace.calls().ids()) {
    const Call& call = trace.calls()[id];
    if (call.kind != Kind::api) continue;
    Launches* found = launches.find(trace.field(call.event, Field::correlation));
    if (found == nullptr) continue;
    Launches& known = *found;
    const bool is_other =
        known.first != kNone<CallId> && type_of_call(trace, id) != type_of_call(trace, known.first);
    // A runtime call and the driver call inside it may share an id. The outer one is the launch.
    CallId& launch = is_other ? known.other_vendor : known.first;
    if (launch == kNone<CallId> ||
        trace.events().start[call.event] < trace.events().start[trace.calls()[launch].event])
      launch = id;
  }

  bool any = false;
  for (Work& work : all_work) {
    const Launches* known = launches.find(trace.field(work.event, Field::correlation));
    if (known == nullptr || known->first == kNone<CallId>) continue;
    const DeviceType stated = stated_type(trace, work.event);
    const DeviceType wanted = stated == DeviceType::unstated ? DeviceType::cuda : stated;
    const bool is_other =
        known->other_vendor != kNone<CallId> && type_of_call(trace, known->other_vendor) == wanted;
    work.launch = is_other ? known->other_vendor : known->first;
    any = true;
  }
  return any;
}

void own_by_id(const Trace& trace, Field field, Column<Work>& all_work) {
  absl::flat_hash_map<std::int64_t, CallId> operators;
  for (const CallId id : trace.calls().ids()) {
    const Call& call = trace.calls()[id];
    const auto number = trace.field(call.event, field);
    if (call.kind == Kind::op && number.value_or(0) != 0) operators.try_emplace(*number, id);
  }
  for (Work& work : all_work) {
    const auto found = operators.find(trace.field(work.event, field).value_or(0));
    if (found != operators.end()) work.owner = found->second;
  }
}

void own_by_containment(const Column<CallId, CallId>& operators, Column<Work>& all_work) {
  for (Work& work : all_work) {
    if (work.launch != kNone<CallId>) work.owner = operators[work.launch];
  }
}

void own_replayed_work(const Trace& trace, Column<Work>& all_work) {
  const auto is_replayed = [](const ArgLayout& layout) { return layout.has(Field::replayed_op); };
  if (std::ranges::any_of(trace.semantics().arg_sets, is_replayed))
    own_by_id(trace, Field::replayed_op, all_work);
}

std::vector<Device> assign_devices(const Trace& trace, Column<Work>& all_work) {
  using Key = std::pair<std::int64_t, DeviceType>;
  const auto evident_key = [&](const Work& work) {
    DeviceType type = stated_type(trace, work.event);
    if (type == DeviceType::unstated && work.launch != kNone<CallId>) type = type_of_call(trace, work.launch);
    return Key{trace.device_id(work.event), type};
  };
  const auto too_many = [] { return Error("names more than 65,535 devices, the limit for one trace"); };

  std::map<Key, std::uint16_t> evident;
  for (Work& work : all_work) {
    if (evident.size() == std::numeric_limits<std::uint16_t>::max()) throw too_many();
    work.device = evident.try_emplace(evident_key(work), evident.size()).first->second;
  }

  // Orphans do not always show their vendor. They join the device of their number, CUDA's if there is one.
  std::vector<Device> devices;
  std::vector<std::uint16_t> final_index(evident.size());
  for (auto entry = evident.begin(); entry != evident.end(); ++entry) {
    const auto [id, type] = entry->first;
    final_index[entry->second] = static_cast<std::uint16_t>(devices.size());
    const auto next = std::next(entry);
    if (type == DeviceType::unstated && next != evident.end() && next->first.first == id) continue;
    const auto model = trace.semantics().device_models.find(id);
    devices.push_back({id, type == DeviceType::unstated ? DeviceType::cuda : type,
                       model == trace.semantics().device_models.end() ? DeviceModel{} : model->second});
  }
  // Two vendors may each have a device of one number. Its description is of only one of them.
  for (std::size_t at = 0; at < devices.size(); ++at) {
    const bool is_shared = (at > 0 && devices[at - 1].id == devices[at].id) ||
                           (at + 1 < devices.size() && devices[at + 1].id == devices[at].id);
    if (is_shared && devices[at].model.type != devices[at].type) devices[at].model = {};
  }
  for (Work& work : all_work) work.device = final_index[work.device];
  return devices;
}

}  // namespace

void Trace::link_work() {
  if (work_.empty()) return;
  bool has_launches = false;
  Column<CallId, CallId> operators;
  tbb::parallel_invoke([&] { has_launches = find_launches(*this, work_); },
                       [&] { operators = innermost(Kind::op); });
  if (has_launches) {
    own_by_containment(operators, work_);
  } else {
    own_by_id(*this, Field::external_id, work_);
  }
  own_replayed_work(*this, work_);
  devices_ = assign_devices(*this, work_);

  const std::int64_t orphans = std::ranges::count_if(
      work_, [](const Work& work) { return work.launch == kNone<CallId> && work.owner == kNone<CallId>; });
  if (orphans > 0) {
    derived_notes_.push_back(
        {"orphan_work", orphans,
         fmt::format("{} had no launch in the trace: counted in kernels and breakdown, unattributed in ops.",
                     counted(orphans, "device event"))});
  }
}

}  // namespace opscope
