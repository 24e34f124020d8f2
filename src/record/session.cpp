#include "record/session.h"

#include <fmt/format.h>

#include <chrono>
#include <filesystem>

#include "formats/dialect/vocabulary.h"
#include "formats/json/mender.h"
#include "formats/json/tokens.h"
#include "model/units.h"
#include "record/bridge/merge.h"
#include "record/quiet_thread.h"

namespace opscope::record {
namespace {

constexpr std::chrono::milliseconds kTick{100};
constexpr Nanos kFlushEvery = kSecond / 5;
constexpr std::size_t kFlushEvents = 1U << 15;
/// If the collector falls this far behind, records are dropped and counted: the program must never wait.
constexpr std::size_t kMostBufferedBytes = 256 * limits::kMebibyte;

}  // namespace

Session::Session(SessionOptions options)
    : options_(std::move(options)),
      slot_(options_.keep_last > 0 ? options_.budget_bytes / 2 : kMostBufferedBytes) {
  if (!options_.journal.empty()) journal_.emplace(options_.journal);
  if (options_.keep_last > 0) ring_.emplace(options_.keep_last, options_.budget_bytes / 2);
  info_.set_metadata("schemaVersion", "1");
  info_.set_metadata(vocabulary::kRecorderVersion, "\"" OPSCOPE_VERSION "\"");
  info_.set_metadata("displayTimeUnit", "\"ms\"");
  info_.set_metadata(vocabulary::kBaseTime, std::to_string(collector_.clock().base()));
  thread_ = quiet_thread([this] { run(); });
}

Session::~Session() {
  stop_thread();
  for (Tracer* tracer : tracers_) tracer->leave(slot());
}

void Session::stop_thread() {
  stopping_ = true;
  slot_.pool().wake();
  if (thread_.joinable()) thread_.join();
}

/// A busy thread slows the program's own, if they share a core or its caches. So a short recording that stays
/// in memory is decoded only when it stops.
void Session::put_off_decoding() {
  constexpr auto kLongest = std::chrono::minutes(1);
  for (auto left = kLongest / kTick; left > 0 && !slot_.pool().wait_until_filled(kChunksInReserve, kTick);
       --left) {
    const std::scoped_lock lock(mutex_);
    // A vendor's clock is paired with ours as its records are read.
    if (!tracers_.empty()) return;
    collector_.calibrate();
  }
}

void Session::run() {
  if (!journal_ && !ring_) put_off_decoding();
  for (bool is_drained = true; !stopping_;) {
    if (is_drained) {
      slot_.pool().wait(kTick);
    } else {
      // Lets others have the lock.
      std::this_thread::sleep_for(std::chrono::microseconds(1));
    }
    std::unique_lock lock(mutex_);
    try {
      is_drained = failed_ || collector_.collect(slot_, windows_);
      const Nanos period = ring_ ? std::min(kFlushEvery, options_.keep_last / 8) : kFlushEvery;
      if (collector_.events().size() >= kFlushEvents || collector_.clock().now() - flushed_at_ >= period)
        flush(false);
      dump_if_signalled(lock);
    } catch (const std::exception& error) {
      fail(error);
    }
  }
}

void Session::fail(const std::exception& error) {
  slot_.close();
  if (std::exchange(failed_, true)) return;
  // An event may be half added.
  Events& events = collector_.events();
  events.truncate(std::min(
      {events.type.size(), events.start.size(), events.duration.size(), events.integers_end.size()}));
  info_.notes.push_back({"recording_stopped", 1, fmt::format("Recording stopped early: {}.", error.what())});
}

void Session::catch_up() try {
  // Threads that are still recording could keep this going for ever.
  constexpr int kMostRounds = 512;
  for (int round = 0; !failed_ && round < kMostRounds && !collector_.collect(slot_, windows_); ++round) {
    if (collector_.events().size() >= kFlushEvents) flush(false);
  }
} catch (const std::exception& error) {
  fail(error);
}

void Session::flush(bool is_last) {
  flushed_at_ = collector_.clock().now();
  if (journal_) journal_->flush(collector_, info(is_last), is_last);
  if (ring_) ring_->flush(collector_);
}

RawTrace Session::info(bool is_last_word) const {
  RawTrace info{{}, info_.metadata, info_.notes};
  if (const std::int64_t dropped = collector_.dropped(); dropped > 0) {
    info.notes.push_back(
        {"dropped_records", dropped,
         fmt::format("Dropped {}: they came faster than they could be stored, or were over 64 KiB.",
                     counted(dropped, "record"))});
  }
  collector_.add_device_notes(info.notes, is_last_word);
  return info;
}

bool Session::has_calls() {
  const std::scoped_lock lock(mutex_);
  catch_up();
  return collector_.has_seen_calls();
}

void Session::resume() {
  const std::scoped_lock lock(mutex_);
  if (windows_.empty() || windows_.back().end != kEndOfTime)
    windows_.push_back({collector_.clock().now(), kEndOfTime});
  slot_.want(options_.wanted);
}

void Session::pause(bool end_calls) {
  slot_.want(0);
  const std::scoped_lock lock(mutex_);
  if (!end_calls || windows_.empty() || windows_.back().end != kEndOfTime) return;
  windows_.back().end = collector_.clock().now();
  catch_up();
  collector_.end_open_calls(windows_.back().end);
}

void Session::step_done(std::uint32_t number) {
  if (Appender* buffer = switchboard.buffer_wanting(slot(), wants::kCalls))
    buffer->append(RecordType::step_done, 0, number, ticks());
}

void Session::set_metadata(std::string_view key, std::string_view json) {
  const std::scoped_lock lock(mutex_);
  info_.set_metadata(json::unquoted(json::quoted(key)), json::mended(json));
}

void Session::add_note(Note note) {
  const std::scoped_lock lock(mutex_);
  if (std::ranges::count(info_.notes, note.message, &Note::message) == 0)
    info_.notes.push_back(std::move(note));
}

void Session::add_bridged(const Trace& bridged) {
  const std::scoped_lock lock(mutex_);
  catch_up();
  merge_bridged(bridged, collector_.own(windows_), collector_.events(), info_);
}

void Session::attach(Tracer& tracer, bool watches_graphs) {
  const std::scoped_lock lock(mutex_);
  if (std::ranges::count(tracers_, &tracer) > 0) return;
  // The source starts first, since that may change its clock.
  tracer.join(slot(), watches_graphs);
  tracers_.push_back(&tracer);
  collector_.ingests().try_emplace(tracer.index(), tracer, collector_.events(), collector_.process(),
                                   collector_.clock());
}

void Session::detach(Tracer& tracer) {
  constexpr int kMostMilliseconds = 50;
  std::unique_lock lock(mutex_);
  if (std::erase(tracers_, &tracer) == 0) return;
  const Ingest& ingest = collector_.ingests().at(tracer.index());
  // The lock is let go around the vendor's calls, so that the collector keeps up with what they deliver.
  for (int waited = 0; tracer.source().reports_late() && waited < kMostMilliseconds; ++waited) {
    lock.unlock();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    tracer.flush();
    lock.lock();
    catch_up();
    if (!ingest.awaits_work()) break;
  }
  lock.unlock();
  tracer.leave(slot());
  lock.lock();
  settle_devices();
}

void Session::settle_devices() try {
  catch_up();
  for (auto& [index, ingest] : collector_.ingests()) {
    if (!failed_) ingest.settle(collector_.own(windows_));
  }
} catch (const std::exception& error) {
  fail(error);
}

void Session::dump(const std::string& path) {
  std::unique_lock lock(mutex_);
  if (!ring_) throw Error("only a flight recording can be dumped");
  settle_devices();
  const Ring::Snapshot snapshot = ring_->snapshot(collector_, info(true));
  lock.unlock();
  snapshot.write(path);
}

void Session::dump_on_signal(int signal, std::string stem) {
  const std::scoped_lock lock(mutex_);
  signals_.emplace(signal);
  signal_stem_ = std::move(stem);
}

void Session::dump_if_signalled(std::unique_lock<std::mutex>& lock) {
  if (!signals_ || !signals_->take()) return;
  std::string path;
  std::error_code unknown;
  while (path.empty() || std::filesystem::exists(path, unknown))
    path = fmt::format("{}{}.opscope", signal_stem_, ++signal_dumps_);
  lock.unlock();
  std::string outcome = fmt::format("wrote {}", path);
  try {
    dump(path);
  } catch (const std::exception& error) {
    outcome = error.what();
  }
  Descriptor(::dup(STDERR_FILENO)).write_all(fmt::format("opscope: {}\n", outcome));
  lock.lock();
}

void Session::stop() {
  slot_.want(0);
  stop_thread();
  pause(true);
  std::unique_lock lock(mutex_);
  const std::vector<Tracer*> tracers = tracers_;
  lock.unlock();
  for (Tracer* tracer : tracers) detach(*tracer);
  lock.lock();
  slot_.close();
  signals_.reset();
}

RawTrace Session::finish() {
  stop();
  const std::scoped_lock lock(mutex_);
  if (journal_) flush(true);
  RawTrace trace = info(true);
  if (journal_) {
    if (const auto failure = journal_->failure()) trace.notes.push_back(*failure);
    journal_.reset();
  } else if (!ring_) {
    collector_.add_present_state(collector_.clock().now());
    trace.events = std::move(collector_.events());
  }
  return trace;
}

}  // namespace opscope::record
