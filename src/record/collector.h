#pragma once

#include <list>
#include <map>
#include <memory>

#include "record/slots.h"
#include "record/thread_decoder.h"

namespace opscope::record {

/// Empties all of a session's thread buffers into one table of events.
class Collector {
 public:
  Collector();

  /// Returns false if there is more to collect already.
  bool collect(Slot& slot, std::span<const Interval> windows);
  /// Ends what is running, because recording pauses or stops.
  void end_open_calls(Nanos now);

  Events& events() { return shared_.events; }
  const Clock& clock() const { return shared_.clock; }
  void calibrate() { shared_.clock.calibrate(); }
  const std::string& process() const { return shared_.process; }
  /// Adds the names of the process and its threads, and the running calls as if they ended now.
  void add_present_state(Nanos now);
  /// Starts a new dictionary, so that it does not grow for ever. The events must have been taken.
  void renew_dictionary();

  std::int64_t dropped() const { return dropped_records_ + shared_.calls_lost; }
  bool has_seen_calls() const { return shared_.calls_begun > 0; }
  OwnRecording own(std::span<const Interval> windows) const {
    return {shared_.clock.base(), shared_.process, thread_ids_, windows};
  }
  /// By tracer.
  std::map<std::uint8_t, Ingest>& ingests() { return shared_.ingests; }
  void add_device_notes(Notes& notes, bool is_last_word) const;

 private:
  struct Thread {
    std::shared_ptr<ThreadBuffer> buffer;
    ThreadDecoder decoder;
  };

  void take_new_threads(Slot& slot);
  void match_stray_ends();

  Decoding shared_;
  std::list<Thread> threads_;
  ThreadIds thread_ids_;
  std::int64_t dropped_records_ = 0;
};

}  // namespace opscope::record
