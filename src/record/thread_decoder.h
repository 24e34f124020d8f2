#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/events.h"
#include "record/autograd_links.h"
#include "record/device/ingest.h"
#include "record/thread_buffer.h"

namespace opscope::record {

/// An end whose begin was not on its own thread.
struct StrayEnd {
  Token token;
  Nanos time;
  bool is_taken = false;
  bool has_waited = false;

  std::pair<Token, Nanos> key() const { return {token, time}; }
};

/// What the decoders of one session's threads share.
struct Decoding {
  Clock clock;
  std::string process;
  /// Finished events, until a sink takes them.
  Events events;
  AutogradLinks links;
  DeviceNames device_names;
  /// By tracer.
  std::map<std::uint8_t, Ingest> ingests;
  std::vector<StrayEnd> stray_ends;
  std::int64_t calls_begun = 0;
  std::int64_t calls_lost = 0;
  /// The program marks its own steps, so the optimizer's are not needed.
  bool has_own_steps = false;
};

/// Turns one thread's records into events.
class ThreadDecoder {
 public:
  ThreadDecoder(Decoding& shared, const ThreadIdentity& thread);

  void decode(std::span<const Word> words);
  /// Takes the ends of the calls that began here. They are sorted by key.
  void end_from_elsewhere(std::span<StrayEnd> ends);
  bool has_open_calls() const { return !open_.empty(); }
  /// Ends the open calls, and a step that was waiting for them.
  void end_all(Nanos now);

  /// These add to the shared events.
  void add_name() const;
  void add_running(Nanos now);
  /// The shared events have a new dictionary.
  void move_types_from(const Dictionary& old);

 private:
  struct OpenCall {
    Token token;
    Nanos start;
    TypeId type;
    std::uint8_t flags;
    std::int64_t id;
    /// Negative outside autograd.
    std::int64_t sequence;
    std::int64_t forward_thread;
  };

  struct Name {
    std::string text;
    /// By flags, and by whether there is a sequence number. Calls with inputs or details are not here.
    std::uint8_t flags = 0;
    std::array<TypeId, 2> plain_types{kNone<TypeId>, kNone<TypeId>};
    const DeviceName* device = nullptr;
  };

  /// A step found from the optimizer.
  struct Step {
    Nanos start = kNoTime;
    /// The innermost annotation or operator that was open at its start; 0 for none.
    std::int64_t inside = 0;
    /// Set once the optimizer has stepped. The step ends when the calls that began in it have ended.
    std::optional<std::int64_t> number;
    Nanos earliest_end = 0;
  };

  void add_extra(const Header& header, const Word* words);
  void begin(const Header& header, const Word* words);
  void end(const Header& header, const Word* words);
  void mark(const Header& header, const Word* words);
  void memory(const Header& header, const Word* words);
  void step_done(const Header& header, const Word* words);
  void device_record(const Header& header, const Word* words);
  void add_graph_node(graphs::Key key, std::string_view kernel);
  void end_due_step(Nanos now);
  void add_open_calls(Nanos now);
  void add_step(Nanos time, bool nests);
  void end_step(Nanos time, bool nests);
  std::int64_t innermost_call() const;
  TypeId type_of(const Header& header, bool in_autograd);
  TypeId make_type(const Name& name, std::uint8_t flags, bool in_autograd);
  void add_call(const OpenCall& call, TypeId type, Nanos end);
  TypeId with_arg(TypeId type, std::string_view key, std::string_view json);
  Track track() const { return {shared_.process, thread_}; }

  Decoding& shared_;
  ThreadIdentity identity_;
  std::string thread_;
  std::vector<Name> names_;
  std::vector<OpenCall> open_;
  /// The records of the next call's inputs and details.
  std::vector<Word> extras_;
  StringPool<TextId> signatures_;
  Column<TypeId, TextId> signature_types_;
  TypeId memory_type_ = kNone<TypeId>;
  Step step_;
  ArgWriter args_;
};

}  // namespace opscope::record
