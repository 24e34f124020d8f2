#include "record/thread_decoder.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/dialect/vocabulary.h"
#include "formats/json/tokens.h"
#include "record/torch/inputs.h"

namespace opscope::record {
namespace {

std::string_view text_of(const Header& header, const Word* words) {
  return {reinterpret_cast<const char*>(words), header.value};
}

/// Calls `visit(header, words)` for each record.
template <class Visit>
void for_each_record(std::span<const Word> words, const Visit& visit) {
  for (std::size_t at = 0; at < words.size();) {
    const auto header = std::bit_cast<Header>(words[at]);
    visit(header, words.data() + at + 1);
    at += 1U + header.words;
  }
}

}  // namespace

ThreadDecoder::ThreadDecoder(Decoding& shared, const ThreadIdentity& thread)
    : shared_(shared), identity_(thread), thread_(std::to_string(thread.id)) {}

void ThreadDecoder::decode(std::span<const Word> all) {
  for_each_record(all, [this](const Header& header, const Word* words) {
    switch (header.type) {
      case RecordType::begin:
        return begin(header, words);
      case RecordType::end:
        return end(header, words);
      case RecordType::mark:
        return mark(header, words);
      case RecordType::memory:
        return memory(header, words);
      case RecordType::step_done:
        return step_done(header, words);
      case RecordType::name:
        names_.push_back({json::valid_utf8(text_of(header, words))});
        shared_.has_own_steps =
            shared_.has_own_steps || names_.back().text.starts_with(vocabulary::kStepPrefix);
        return;
      case RecordType::forget_names:
        names_.clear();
        signatures_ = {};
        return signature_types_.clear();
      case RecordType::inputs:
      case RecordType::detail:
        return add_extra(header, words);
      case RecordType::device:
        return device_record(header, words);
      case RecordType::gap:
        // Their ends may be among what was dropped.
        shared_.calls_lost += std::ssize(open_);
        extras_.clear();
        return open_.clear();
    }
  });
}

void ThreadDecoder::add_extra(const Header& header, const Word* words) {
  extras_.insert(extras_.end(), words - 1, words + header.words);
  // Whatever follows the text in its last word must not tell two signatures apart.
  if (const std::size_t used = header.value % sizeof(Word); used > 0)
    extras_.back() &= ~(~Word{0} << 8 * used);
}

TypeId ThreadDecoder::make_type(const Name& name, std::uint8_t flags, bool in_autograd) {
  args_.clear();
  if ((flags & flag::kPython) != 0)
    return shared_.events.dictionary.intern({'X', vocabulary::kPython, name.text}, track(), {});
  args_.integer(vocabulary::kExternalId, 0);
  if (in_autograd) args_.integer(vocabulary::kSequence, 0).integer("Fwd thread id", 0);
  if ((flags & flag::kDetached) != 0) args_.json(vocabulary::kDetached, "true");
  for_each_record(extras_, [this](const Header& header, const Word* words) {
    const std::string_view text = text_of(header, words);
    if (header.type == RecordType::inputs) return describe_inputs(text, args_);
    args_.json(text.substr(0, text.find('\0')), text.substr(text.find('\0') + 1));
  });
  const std::string_view category =
      (flags & flag::kAnnotation) != 0 ? vocabulary::kAnnotation : vocabulary::kOperator;
  return shared_.events.dictionary.intern({'X', category, name.text}, track(), args_.set());
}

TypeId ThreadDecoder::type_of(const Header& header, bool in_autograd) {
  Name& name = names_[header.value];
  if (extras_.empty()) {
    if (name.flags != header.flags) name = {std::move(name.text), header.flags};
    TypeId& type = name.plain_types.at(in_autograd ? 1 : 0);
    if (type == kNone<TypeId>) type = make_type(name, header.flags, in_autograd);
    return type;
  }
  extras_.push_back(std::bit_cast<Word>(header));
  const TextId id =
      signatures_.intern({reinterpret_cast<const char*>(extras_.data()), extras_.size() * sizeof(Word)});
  extras_.pop_back();
  if (index_of(id) == signature_types_.size())
    signature_types_.push_back(make_type(name, header.flags, in_autograd));
  return signature_types_[id];
}

void ThreadDecoder::begin(const Header& header, const Word* words) {
  constexpr std::size_t kAutogradWords = 3;
  if (header.value < names_.size()) {
    const bool in_autograd = header.words == kAutogradWords;
    const bool is_backward = (header.flags & flag::kBackward) != 0;
    const Nanos start = shared_.clock.time_of(words[0]);
    const std::int64_t sequence = in_autograd ? static_cast<std::int64_t>(words[2]) : -1;
    const Word forward_thread = words[1] >> 32U;
    open_.push_back({static_cast<Token>(words[1]), start, type_of(header, in_autograd), header.flags,
                     ++shared_.calls_begun, sequence,
                     in_autograd && is_backward ? static_cast<std::int64_t>(forward_thread) : 0});
    if (in_autograd && is_backward) shared_.links.backward({forward_thread, sequence, identity_.id, start});
    if (in_autograd && !is_backward) shared_.links.forward({forward_thread, sequence, identity_.id, start});
    if (step_.start == kNoTime && (header.flags & flag::kPython) == 0) step_.start = start;
  }
  extras_.clear();
}

void ThreadDecoder::add_call(const OpenCall& call, TypeId type, Nanos end) {
  Events& events = shared_.events;
  if ((call.flags & flag::kPython) == 0) append_integers(events.integers, {call.id});
  if (call.sequence >= 0) append_integers(events.integers, {call.sequence, call.forward_thread});
  events.add(type, call.start, std::max<Nanos>(end - call.start, 0), {});
}

void ThreadDecoder::end(const Header& header, const Word* words) {
  const Nanos time = shared_.clock.time_of(words[0]);
  const auto call = std::ranges::find(open_.rbegin(), open_.rend(), header.value, &OpenCall::token);
  if (call == open_.rend()) {
    if ((header.flags & flag::kMayCrossThreads) != 0) shared_.stray_ends.push_back({header.value, time});
    return;
  }
  add_call(*call, call->type, time);
  const std::int64_t ended = call->id;
  const bool is_python = (call->flags & flag::kPython) != 0;
  open_.erase(std::next(call).base());
  if (!step_.number || is_python) return;
  if (step_.earliest_end == kNoTime) step_.earliest_end = time;
  if (innermost_call() <= step_.inside && ended > step_.inside)
    end_step(time, innermost_call() == step_.inside);
}

void ThreadDecoder::end_from_elsewhere(std::span<StrayEnd> ends) {
  std::erase_if(open_, [&](const OpenCall& call) {
    // A token is an address, which is used again only once its call has ended.
    const auto end = std::ranges::lower_bound(ends, std::pair(call.token, call.start), {}, &StrayEnd::key);
    if (end == ends.end() || end->token != call.token || std::exchange(end->is_taken, true)) return false;
    const bool is_marked = (call.flags & flag::kDetached) != 0;
    add_call(call, is_marked ? call.type : with_arg(call.type, vocabulary::kDetached, "true"), end->time);
    return true;
  });
}

void ThreadDecoder::mark(const Header& header, const Word* words) {
  if (header.value >= names_.size()) return;
  args_.clear();
  shared_.events.add({'i', vocabulary::kAnnotation, names_[header.value].text}, track(),
                     shared_.clock.time_of(words[0]), kNoTime, args_.json("s", "\"t\"", true));
}

void ThreadDecoder::memory(const Header& header, const Word* words) {
  constexpr auto kKeys =
      std::to_array<std::string_view>({"Addr", vocabulary::kMemoryBytes, vocabulary::kTotalAllocated,
                                       vocabulary::kTotalReserved, "Device Type", vocabulary::kMemoryDevice});
  Events& events = shared_.events;
  if (memory_type_ == kNone<TypeId>) {
    args_.clear();
    args_.json("s", "\"t\"", true);
    for (const std::string_view key : kKeys) args_.integer(key, 0);
    memory_type_ =
        events.dictionary.intern({'i', vocabulary::kInstant, vocabulary::kMemory}, track(), args_.set());
  }
  const auto word = [&](std::size_t at) { return static_cast<std::int64_t>(words[at]); };
  append_integers(events.integers, {word(1), word(2), word(3), word(4), header.flags,
                                    static_cast<std::int32_t>(header.value)});
  events.add(memory_type_, shared_.clock.time_of(words[0]), kNoTime, {});
}

void ThreadDecoder::device_record(const Header& header, const Word* words) {
  const auto ingest = shared_.ingests.find(header.flags);
  if (ingest == shared_.ingests.end()) return;
  if (header.value >= names_.size()) {
    ++shared_.calls_lost;
    return;
  }
  Name& name = names_[header.value];
  if (name.device == nullptr) name.device = &shared_.device_names.intern(name.text);
  device::Record record;
  std::memcpy(static_cast<void*>(&record), words, sizeof record);
  if (record.type == device::Type::graph_node) {
    add_graph_node({header.flags, record.object}, name.device->text);
  } else if (record.type == device::Type::graph_copy) {
    graphs::add_copy({header.flags, record.object}, record.original);
  } else {
    ingest->second.stage(record, *name.device);
  }
}

void ThreadDecoder::add_graph_node(graphs::Key key, std::string_view kernel) {
  const auto call = std::find_if(open_.rbegin(), open_.rend(), [](const OpenCall& c) {
    return (c.flags & (flag::kPython | flag::kAnnotation)) == 0;
  });
  if (call == open_.rend()) return graphs::add_node(key, kernel, {}, 0);
  const Dictionary& dictionary = shared_.events.dictionary;
  const EventType& type = dictionary[call->type];
  args_.clear();
  args_.json(vocabulary::kCapturedOp, json::quoted(dictionary[type.label].name))
      .integer(vocabulary::kCapturedCall, 0);
  for_each_arg(dictionary.arg_sets[type.arg_set], {}, [&](const Arg& arg) {
    if (arg.key == vocabulary::kShapes) args_.json(vocabulary::kCapturedShapes, arg.json);
    if (arg.key == vocabulary::kTypes) args_.json(vocabulary::kCapturedTypes, arg.json);
  });
  graphs::add_node(key, kernel, args_.set(), call->id);
}

std::int64_t ThreadDecoder::innermost_call() const {
  const auto call = std::find_if(open_.rbegin(), open_.rend(), [](const OpenCall& c) {
    return (c.flags & (flag::kPython | flag::kDetached)) == 0;
  });
  return call == open_.rend() ? 0 : call->id;
}

void ThreadDecoder::step_done(const Header& header, const Word* words) {
  const Nanos time = shared_.clock.time_of(words[0]);
  // A range that began in the last step, such as an epoch, is still open.
  end_due_step(time);
  step_.number = header.value;
  step_.earliest_end = kNoTime;
  if (innermost_call() <= step_.inside) end_step(time, innermost_call() == step_.inside);
}

void ThreadDecoder::end_due_step(Nanos now) {
  if (!step_.number) return;
  // The annotations that began before that end are the ones around the next step.
  const Nanos end = step_.earliest_end == kNoTime ? now : step_.earliest_end;
  const bool nests = step_.earliest_end == kNoTime;
  end_step(end, nests);
  const auto around = std::find_if(open_.rbegin(), open_.rend(), [&](const OpenCall& call) {
    return (call.flags & (flag::kPython | flag::kDetached)) == 0 && call.start <= end;
  });
  step_.inside = around == open_.rend() ? 0 : around->id;
}

void ThreadDecoder::add_step(Nanos time, bool nests) {
  if (shared_.has_own_steps) return;
  const Nanos start = step_.start == kNoTime ? time : step_.start;
  args_.clear();
  args_.integer(vocabulary::kExternalId, ++shared_.calls_begun);
  if (!nests) args_.json(vocabulary::kDetached, "true");
  shared_.events.add(
      {'X', vocabulary::kAnnotation, fmt::format("{}{}", vocabulary::kStepPrefix, step_.number.value_or(0))},
      track(), start, time - start, args_);
}

void ThreadDecoder::end_step(Nanos time, bool nests) {
  add_step(time, nests);
  step_ = {.start = time, .inside = innermost_call(), .number = std::nullopt};
}

TypeId ThreadDecoder::with_arg(TypeId type, std::string_view key, std::string_view json) {
  Dictionary& dictionary = shared_.events.dictionary;
  EventType parts = dictionary[type];
  args_.clear();
  parts.arg_set = dictionary.arg_sets.intern(
      std::string(dictionary.arg_sets[parts.arg_set]).append(args_.json(key, json).set()));
  return dictionary.intern(parts);
}

void ThreadDecoder::add_open_calls(Nanos now) {
  for (const OpenCall& call : open_) add_call(call, with_arg(call.type, "finished", "false"), now);
}

void ThreadDecoder::add_running(Nanos now) {
  add_open_calls(now);
  if (step_.number)
    add_step(step_.earliest_end == kNoTime ? now : step_.earliest_end, step_.earliest_end == kNoTime);
}

void ThreadDecoder::end_all(Nanos now) {
  add_open_calls(now);
  end_due_step(now);
  open_.clear();
  step_ = {};
}

void ThreadDecoder::add_name() const {
  // A vendor's own thread only delivers records.
  if (!names_.empty() && std::ranges::all_of(names_, [](const Name& name) { return name.device != nullptr; }))
    return;
  ArgWriter args;
  args.json("name", json::quoted(fmt::format("thread {} ({})", thread_, identity_.name)));
  shared_.events.add({'M', {}, vocabulary::kThreadName}, track(), shared_.clock.now(), kNoTime, args);
}

void ThreadDecoder::move_types_from(const Dictionary& old) {
  for (OpenCall& call : open_) call.type = shared_.events.dictionary.adopt(old, call.type);
  for (Name& name : names_) name.plain_types.fill(kNone<TypeId>);
  signatures_ = {};
  signature_types_.clear();
  memory_type_ = kNone<TypeId>;
}

}  // namespace opscope::record
