#include "formats/native/reader.h"

#include <simdjson.h>
#include <tbb/enumerable_thread_specific.h>
#include <tbb/parallel_for_each.h>
#include <tbb/parallel_invoke.h>
#include <zstd.h>

#include <algorithm>
#include <deque>
#include <optional>
#include <vector>

#include "formats/native/layout.h"
#include "model/error.h"

namespace opscope::native {
namespace {

[[noreturn]] void damaged(std::string_view how) { throw Error("is a damaged .opscope file: {}", how); }

struct Section {
  SectionHeader header{};
  Bytes payload;
  /// How many restarts came before it.
  std::size_t restarts = 0;
  std::size_t first_event = 0;
  std::size_t first_integer = 0;
};

/// Checks a section's payload and inflates it.
class Unpacker {
 public:
  std::string_view unpack(Section& section) {
    if (checksum(view(section.payload)) != section.header.payload_checksum)
      damaged("a section's checksum is wrong");
    raw_.clear();
    const std::size_t size = section.header.raw_bytes;
    if (ZSTD_decompressDCtx(context_.get(), raw_.extend(size), size, section.payload.begin(),
                            section.payload.size()) != size) {
      damaged("a section does not inflate to its stated size");
    }
    section.payload = {};
    return view(raw_);
  }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  Bytes raw_;
};

class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : at_(bytes.begin()), end_(bytes.end()) {}

  std::string_view rest() const { return {at_, end_}; }
  std::uint64_t number() { return protozero::decode_varint(&at_, end_); }
  std::string_view bytes(std::uint64_t count) {
    if (count > rest().size()) damaged("a section ends too soon");
    return {std::exchange(at_, at_ + count), count};
  }
  std::string_view text() {
    const std::string_view value = bytes(number());
    if (!simdjson::validate_utf8(value)) damaged("a text is not UTF-8");
    return value;
  }
  template <class Id>
  Id id(std::size_t count) {
    const std::uint64_t value = number();
    if (value >= count) damaged("an id is out of range");
    return static_cast<Id>(value);
  }

 private:
  const char* at_;
  const char* end_;
};

void decode_info(Cursor& in, RawTrace& trace) {
  trace.metadata.clear();
  trace.notes.clear();
  for (std::uint64_t left = in.number(); left > 0; --left) {
    trace.metadata.push_back({std::string(in.text()), std::string(in.text())});
  }
  for (std::uint64_t left = in.number(); left > 0; --left) {
    trace.notes.push_back(
        {std::string(in.text()), static_cast<std::int64_t>(in.number()), std::string(in.text())});
  }
}

/// The file's ids for dictionary entries, as ids in the trace. Each restart begins a new set.
struct FileIds {
  Column<LabelId> labels;
  Column<TrackId> tracks;
  Column<ArgSetId> arg_sets;
  Column<TypeId, TypeId> types;
};

void decode_dictionary(Cursor in, FileIds& ids, RawTrace& trace) {
  Dictionary& dictionary = trace.events.dictionary;
  const auto known = [&](const auto& column) { return column[in.id<std::size_t>(column.size())]; };
  while (!in.rest().empty()) {
    switch (static_cast<Entry>(in.bytes(1)[0])) {
      case Entry::label: {
        // The first byte is the phase, which need not be UTF-8 with the rest.
        const std::string_view label = in.bytes(in.number());
        if (label.empty() || !simdjson::validate_utf8(label.substr(1))) damaged("a label is malformed");
        ids.labels.push_back(dictionary.labels.intern(label));
        break;
      }
      case Entry::track:
        ids.tracks.push_back(dictionary.tracks.intern(in.text()));
        break;
      case Entry::arg_set:
        ids.arg_sets.push_back(dictionary.arg_sets.intern(in.text()));
        break;
      case Entry::type:
        ids.types.push_back(
            dictionary.intern(EventType{known(ids.labels), known(ids.tracks), known(ids.arg_sets)}));
        break;
      case Entry::info:
        decode_info(in, trace);
        break;
      default:
        damaged("a dictionary entry is of no known kind");
    }
  }
}

/// Fills the section's own rows of columns that already have their full size.
[[gnu::flatten]] void decode_events(Cursor in, const Section& section, Events& events) {
  const auto rows = [&](auto& column) {
    return std::span(column.begin() + section.first_event, section.header.events);
  };
  const auto unit = static_cast<Nanos>(in.number());
  for (TypeId& type : rows(events.type)) type = in.id<TypeId>(index_of(kNone<TypeId>));
  Nanos previous = 0;
  for (Nanos& start : rows(events.start)) {
    const std::uint64_t step = in.number();
    start = step == 0 ? kNoTime : (previous += protozero::decode_zigzag64(step - 1)) * unit;
  }
  for (Nanos& duration : rows(events.duration)) {
    const std::uint64_t length = in.number();
    duration = length == 0 ? kNoTime : protozero::decode_zigzag64(length - 1) * unit;
  }
  std::size_t used = 0;
  for (std::uint32_t& end : rows(events.integers_end)) {
    used += in.id<std::size_t>(section.header.integer_bytes - used + 1);
    end = static_cast<std::uint32_t>(section.first_integer + used);
  }
  if (used != section.header.integer_bytes) damaged("a section's integers are not all used");
  std::ranges::copy(in.bytes(used), events.integers.begin() + section.first_integer);
}

struct Sections {
  std::deque<Section> events;
  std::deque<Section> dictionaries;
  std::size_t restarts = 0;
  bool ended = false;
};

std::optional<Section> next_section(Input& input) {
  Section section;
  SectionHeader& header = section.header;
  const std::string_view bytes = input.peek(sizeof header);
  if (bytes.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, bytes.data(), sizeof header);
  input.skip(sizeof header);
  if (checksum(header) != header.header_checksum) damaged("a section header's checksum is wrong");
  if (header.events > limits::kEvents) Events().require_room(header.events, 0);
  if (header.raw_bytes > kMostRawBytes || header.stored_bytes > kMostRawBytes ||
      header.raw_bytes / kMostExpansion > header.stored_bytes ||
      std::uint64_t{header.events} * kLeastEventBytes + header.integer_bytes > header.raw_bytes) {
    damaged("a section's sizes are past the format's limits");
  }
  if (input.read(section.payload, header.stored_bytes) < header.stored_bytes) return std::nullopt;
  return section;
}

Sections gather_sections(Input& input) {
  Sections sections;
  std::optional<Section> running;
  while (std::optional<Section> section = next_section(input)) {
    section->restarts = sections.restarts;
    switch (section->header.kind) {
      case SectionKind::restart:
        ++sections.restarts;
        break;
      case SectionKind::end:
        if (!input.peek(1).empty()) damaged("bytes follow its end");
        sections.ended = true;
        return sections;
      case SectionKind::running:
        running = std::move(section);
        break;
      case SectionKind::events:
        running.reset();
        sections.events.push_back(std::move(*section));
        break;
      case SectionKind::dictionary:
        sections.dictionaries.push_back(std::move(*section));
        break;
      default:
        damaged("a section is of no known kind");
    }
  }
  if (running) sections.events.push_back(std::move(*running));
  return sections;
}

void check_version(Input& input) {
  std::uint32_t version = 0;
  const std::string_view header = input.peek(kMagic.size() + sizeof version);
  if (header.size() < kMagic.size() + sizeof version) damaged("it ends inside its header");
  std::memcpy(&version, header.data() + kMagic.size(), sizeof version);
  input.skip(header.size());
  if (version == 0) damaged("its format version is 0");
  if (version > kVersion) {
    throw Error(
        "has format version {}, from a newer opscope; this one reads up to version {}. Upgrade opscope",
        version, kVersion);
  }
}

void decode(Sections& sections, RawTrace& trace) {
  Events& events = trace.events;
  std::size_t count = 0;
  std::size_t integer_bytes = 0;
  for (Section& section : sections.events) {
    section.first_event = std::exchange(count, count + section.header.events);
    section.first_integer = std::exchange(integer_bytes, integer_bytes + section.header.integer_bytes);
  }
  events.require_room(count, integer_bytes);
  events.type.extend(count);
  events.start.extend(count);
  events.duration.extend(count);
  events.integers_end.extend(count);
  events.integers.extend(integer_bytes);

  std::vector<FileIds> ids(sections.restarts + 1);
  tbb::enumerable_thread_specific<Unpacker> unpackers;
  tbb::parallel_invoke(
      [&] {
        tbb::parallel_for_each(sections.events, [&](Section& section) {
          decode_events(Cursor(unpackers.local().unpack(section)), section, events);
        });
      },
      [&] {
        for (Section& section : sections.dictionaries) {
          decode_dictionary(Cursor(unpackers.local().unpack(section)), ids[section.restarts], trace);
        }
      });
  for (const Section& section : sections.events) {
    const Column<TypeId, TypeId>& types = ids[section.restarts].types;
    for (TypeId& type : std::span(events.type.begin() + section.first_event, section.header.events)) {
      if (index_of(type) >= types.size()) damaged("an event's type is out of range");
      type = types[type];
    }
  }
}

}  // namespace

RawTrace read(Input& input) {
  check_version(input);
  Sections sections = gather_sections(input);
  RawTrace trace;
  try {
    decode(sections, trace);
  } catch (const protozero::exception&) {
    damaged("a number is malformed");
  }
  if (!sections.ended) {
    if (trace.events.size() == 0) throw Error("ends before its first event (was the job killed?)");
    trace.notes.push_back(truncation_note(trace.events.size()));
  }
  return trace;
}

}  // namespace opscope::native
