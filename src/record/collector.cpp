#include "record/collector.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "formats/dialect/vocabulary.h"
#include "formats/json/tokens.h"

namespace opscope::record {

Collector::Collector() { shared_.process = std::to_string(::getpid()); }

void Collector::take_new_threads(Slot& slot) {
  for (std::shared_ptr<ThreadBuffer>& buffer : slot.take_new_buffers()) {
    const ThreadIdentity& identity = buffer->thread();
    shared_.clock.calibrate();
    thread_ids_.add(identity, shared_.clock.time_of(identity.since));
    threads_.push_back({buffer, ThreadDecoder(shared_, identity)});
  }
}

bool Collector::collect(Slot& slot, std::span<const Interval> windows) {
  take_new_threads(slot);
  bool is_drained = true;
  for (auto thread = threads_.begin(); thread != threads_.end();) {
    const bool had_ended = thread->buffer->is_retired();
    const bool is_empty = thread->buffer->drain([&](std::span<const Word> words) {
      // Stamps must lie between two pairs, and the thread may have just written these.
      shared_.clock.calibrate();
      thread->decoder.decode(words);
    });
    is_drained = is_drained && is_empty;
    dropped_records_ += thread->buffer->take_dropped();
    if (had_ended && is_empty && !thread->decoder.has_open_calls()) {
      thread->decoder.add_name();
      thread = threads_.erase(thread);
    } else {
      ++thread;
    }
  }
  // A vendor may already have reported a thread that began to record a moment ago.
  if (!shared_.ingests.empty()) take_new_threads(slot);
  for (auto& [tracer, ingest] : shared_.ingests) ingest.advance(own(windows));
  if (is_drained) {
    match_stray_ends();
    shared_.links.draw(shared_.process, shared_.events);
  }
  shared_.events.require_room(Chunk::kWords, Chunk::kWords);
  return is_drained;
}

void Collector::match_stray_ends() {
  std::vector<StrayEnd>& ends = shared_.stray_ends;
  if (ends.empty()) return;
  std::ranges::sort(ends, {}, &StrayEnd::key);
  for (Thread& thread : threads_) thread.decoder.end_from_elsewhere(ends);
  // An end may be read one round before its begin. One that waits longer began before the recording.
  std::erase_if(ends, [](const StrayEnd& end) { return end.is_taken || end.has_waited; });
  for (StrayEnd& end : ends) end.has_waited = true;
}

void Collector::end_open_calls(Nanos now) {
  for (Thread& thread : threads_) thread.decoder.end_all(now);
}

void Collector::add_present_state(Nanos now) {
  ArgWriter args;
  const Track track{shared_.process, "0"};
  shared_.events.add({'M', {}, vocabulary::kProcessName}, track, now, kNoTime,
                     args.json("name", json::quoted(program_invocation_short_name)));
  args.clear();
  shared_.events.add({'M', {}, vocabulary::kProcessLabels}, track, now, kNoTime,
                     args.json("labels", "\"CPU\""));
  for (Thread& thread : threads_) {
    thread.decoder.add_name();
    thread.decoder.add_running(now);
  }
  for (auto& [tracer, ingest] : shared_.ingests) ingest.writer().add_names(now);
}

void Collector::add_device_notes(Notes& notes, bool is_last_word) const {
  for (const auto& [tracer, ingest] : shared_.ingests) ingest.add_notes(notes, is_last_word);
}

void Collector::renew_dictionary() {
  const Dictionary old = std::exchange(shared_.events.dictionary, {});
  for (Thread& thread : threads_) thread.decoder.move_types_from(old);
  for (auto& [tracer, ingest] : shared_.ingests) ingest.writer().forget_types();
}

}  // namespace opscope::record
