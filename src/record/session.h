#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "model/trace.h"
#include "record/collector.h"
#include "record/signal_count.h"
#include "record/sinks.h"

namespace opscope::record {

struct SessionOptions {
  /// Bits of `wants`.
  unsigned wanted = wants::kCalls;
  /// Streams to this file, in flat memory.
  std::string journal = {};
  /// Keeps only this much of the past, in at most `budget_bytes`.
  Nanos keep_last = 0;
  std::size_t budget_bytes = 0;
};

/// One recording. A thread of its own empties the buffers as the program runs, so stopping has little left
/// to do. It starts paused. All methods may be called from any thread, but not after a fork.
class Session {
 public:
  explicit Session(SessionOptions options);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  unsigned slot() const { return slot_.index(); }
  bool has_calls();
  void resume();
  /// No call begins from now on. With `end_calls`, those that are running end here too.
  void pause(bool end_calls);
  /// For the calling thread: the optimizer has made the step of this number.
  void step_done(std::uint32_t number);

  void set_metadata(std::string_view key, std::string_view json);
  void add_note(Note note);
  /// Adds what the bridge recorded, but for what was launched while this session was paused.
  void add_bridged(const Trace& bridged);
  /// Takes a vendor's records from now on, or throws why not. See `Tracer::join`.
  void attach(Tracer& tracer, bool watches_graphs);
  /// Takes the last of them. The devices should be idle.
  void detach(Tracer& tracer);

  /// Writes what a flight recording holds now, as an .opscope file.
  void dump(const std::string& path);
  /// Also dumps on this signal, without the interpreter's help: a job that hangs never runs a Python handler.
  /// The files are `stem`, a number and `.opscope`.
  void dump_on_signal(int signal, std::string stem);

  /// Ends recording, and frees the slot and the thread.
  void stop();
  /// Returns the notes and metadata and, unless they went to a journal or a ring, the events.
  RawTrace finish();

 private:
  void put_off_decoding();
  void run();
  void stop_thread();
  /// These need `mutex_`.
  void catch_up();
  void settle_devices();
  void flush(bool is_last);
  RawTrace info(bool is_last_word) const;
  void fail(const std::exception& error);
  void dump_if_signalled(std::unique_lock<std::mutex>& lock);

  SessionOptions options_;
  Slot slot_;
  std::mutex mutex_;
  std::atomic<bool> stopping_{false};
  bool failed_ = false;
  Collector collector_;
  RawTrace info_;
  /// When it was recording. The last one is open unless it is paused.
  std::vector<Interval> windows_;
  std::vector<Tracer*> tracers_;
  std::optional<Journal> journal_;
  std::optional<Ring> ring_;
  Nanos flushed_at_ = 0;
  std::optional<SignalCount> signals_;
  std::string signal_stem_;
  int signal_dumps_ = 0;
  std::thread thread_;
};

}  // namespace opscope::record
