#pragma once

#include <map>
#include <vector>

#include "model/notes.h"
#include "record/clock.h"
#include "record/device/launches.h"
#include "record/device/tracer.h"
#include "record/device/writer.h"
#include "record/own_recording.h"

namespace opscope::record {

/// Turns one vendor's records, which come in any order, into a session's events: on its clock and threads,
/// and only what was launched while it was recording.
class Ingest {
 public:
  Ingest(Tracer& tracer, Events& events, std::string_view process, const Clock& own_clock);

  Tracer& tracer() const { return tracer_; }
  DeviceWriter& writer() { return writer_; }

  void stage(const device::Record& record, const DeviceName& name) { staged_.push_back({record, &name}); }
  /// Writes the staged records, but for those that wait for others.
  void advance(const OwnRecording& own);
  /// Also writes those that wait.
  void settle(const OwnRecording& own);
  bool awaits_work() const { return launches_.waiting() > 0; }
  /// With `is_last_word`, launches whose work may still come count as having none.
  void add_notes(Notes& notes, bool is_last_word) const;

 private:
  struct Arrival {
    device::Record record;
    const DeviceName* name;
    Nanos at = 0;
  };

  Interval time_of(const device::Record& record) const;
  void calibrate();
  void take_call(const Arrival& call, const OwnRecording& own);
  /// Returns false if it must wait.
  bool take_work(const Arrival& work, const OwnRecording& own);
  void write_work(const Arrival& work, const Launches::Launch* launch, graphs::Captured captured,
                  const OwnRecording& own);
  void write_replay(std::vector<Arrival> work, const OwnRecording& own);
  void write_sync(const device::Record& sync, const OwnRecording& own);
  /// Writes what has waited since `cut_off`, and what need wait no longer.
  void release(Nanos cut_off, const OwnRecording& own);
  std::int64_t stream_of(const device::Record& record);
  std::int64_t device_of(const device::Record& record);

  Tracer& tracer_;
  DeviceWriter writer_;
  const Clock& own_clock_;
  PairedClock clock_;
  Launches launches_;
  std::vector<Arrival> staged_;
  /// Work whose launch has not come, and syncs.
  std::vector<Arrival> waiting_;
  /// The work of graph launches that can be matched only as a whole, by correlation id.
  std::map<std::uint64_t, std::vector<Arrival>> replays_;
  Nanos released_at_ = 0;
  absl::flat_hash_map<std::uint64_t, std::int64_t> devices_;
  absl::flat_hash_map<std::uint64_t, std::int64_t> streams_{{0, 0}};

  std::int64_t dropped_ = 0;
  std::int64_t not_captured_ = 0;
  std::map<std::string, std::int64_t> faults_;
};

}  // namespace opscope::record
