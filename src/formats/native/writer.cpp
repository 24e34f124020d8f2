#include "formats/native/writer.h"

#include <tbb/parallel_for.h>
#include <zstd.h>

#include <algorithm>
#include <vector>

namespace opscope::native {
namespace {

constexpr std::size_t kSectionEvents = 16384;
constexpr std::size_t kSectionBytes = limits::kMebibyte;
constexpr std::size_t kSmallBytes = 8192;
constexpr int kLevel = 3;
constexpr int kSmallLevel = 15;

void put(Bytes& out, std::uint64_t value) { append_varint(out, value); }

void put_text(Bytes& out, std::string_view text) {
  put(out, text.size());
  out.append(text);
}

template <class T>
void put_plain(std::string& out, const T& value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

/// Each part gets a zstd frame, and so entropy tables, of its own.
std::string encode_section(SectionHeader header, std::vector<std::string_view> parts) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  std::size_t raw_bytes = 0;
  for (const std::string_view part : parts) raw_bytes += part.size();
  // In a small section, frames of their own would cost more than they save, and effort is cheap.
  std::string whole;
  const bool is_small = raw_bytes < kSmallBytes;
  if (is_small) {
    for (const std::string_view part : parts) whole += part;
    parts = {whole};
  }
  std::string payload;
  for (const std::string_view part : parts) {
    if (part.empty()) continue;
    const std::size_t start = payload.size();
    payload.resize(start + ZSTD_compressBound(part.size()));
    const std::size_t size = ZSTD_compressCCtx(context.get(), &payload[start], payload.size() - start,
                                               part.data(), part.size(), is_small ? kSmallLevel : kLevel);
    if (ZSTD_isError(size) != 0) throw Error("zstd compression failed: {}", ZSTD_getErrorName(size));
    payload.resize(start + size);
  }
  if (raw_bytes > kMostRawBytes) throw Error("a trace's metadata cannot be stored: it is over 512 MiB");
  if (raw_bytes / kMostExpansion > payload.size()) {
    const auto padding = static_cast<std::uint32_t>(raw_bytes / kMostExpansion - payload.size());
    put_plain(payload, std::uint32_t{ZSTD_MAGIC_SKIPPABLE_START});
    put_plain(payload, padding);
    payload.append(padding, '\0');
  }
  header.raw_bytes = static_cast<std::uint32_t>(raw_bytes);
  header.stored_bytes = static_cast<std::uint32_t>(payload.size());
  header.payload_checksum = checksum(payload);
  header.header_checksum = checksum(header);
  std::string section;
  put_plain(section, header);
  return section + payload;
}

SectionHeader header_of(SectionKind kind) { return {kind, 0, 0, 0, 0, 0, 0}; }

std::string encode_events(const Events& events, std::size_t first, std::size_t count, SectionKind kind) {
  const std::span starts(events.start.begin() + first, count);
  const std::span durations(events.duration.begin() + first, count);
  const auto is_whole = [](Nanos time) { return time == kNoTime || time % kMicrosecond == 0; };
  const Nanos unit =
      std::ranges::all_of(starts, is_whole) && std::ranges::all_of(durations, is_whole) ? kMicrosecond : 1;

  Bytes types;
  Bytes start_steps;
  Bytes lengths;
  Bytes integer_lengths;
  Bytes integers;
  put(types, index_of(unit));
  // 0 stands for no time.
  const auto put_time = [](Bytes& out, Nanos time, Nanos value) {
    put(out, time == kNoTime ? 0 : protozero::encode_zigzag64(value) + 1);
  };
  Nanos previous = 0;
  for (std::size_t at = 0; at < count; ++at) {
    const auto id = static_cast<EventId>(first + at);
    put(types, index_of(events.type[id]));
    put_time(start_steps, starts[at], starts[at] / unit - previous);
    if (starts[at] != kNoTime) previous = starts[at] / unit;
    put_time(lengths, durations[at], durations[at] / unit);
    put(integer_lengths, events.integers_of(id).size());
    integers.append(events.integers_of(id));
  }
  SectionHeader header = header_of(kind);
  header.events = static_cast<std::uint32_t>(count);
  header.integer_bytes = static_cast<std::uint32_t>(integers.size());
  return encode_section(
      header, {view(types), view(start_steps), view(lengths), view(integer_lengths), view(integers)});
}

}  // namespace

void Writer::begin() {
  std::string header(kMagic);
  put_plain(header, kVersion);
  output_.write(header);
}

void Writer::add_new_entries(const Dictionary& dictionary) {
  Bytes& raw = entries_;
  const auto flush = [&](std::size_t beyond) {
    if (raw.size() <= beyond) return;
    output_.write(encode_section(header_of(SectionKind::dictionary), {view(raw)}));
    raw.clear();
  };
  const auto add_texts = [&]<class Id>(Entry entry, const StringPool<Id>& pool, std::size_t& written) {
    for (; written < pool.size(); ++written) {
      raw.push_back(static_cast<char>(entry));
      put_text(raw, pool[static_cast<Id>(written)]);
      flush(kSectionBytes);
    }
  };
  add_texts(Entry::label, dictionary.labels, written_[0]);
  add_texts(Entry::track, dictionary.tracks, written_[1]);
  add_texts(Entry::arg_set, dictionary.arg_sets, written_[2]);
  for (std::size_t& written = written_[3]; written < dictionary.types().size(); ++written) {
    const EventType& type = dictionary[static_cast<TypeId>(written)];
    raw.push_back(static_cast<char>(Entry::type));
    for (const std::size_t id : {index_of(type.label), index_of(type.track), index_of(type.arg_set)})
      put(raw, id);
    flush(kSectionBytes);
  }
  flush(0);
}

void Writer::add_events(const Events& events, SectionKind kind) {
  add_new_entries(events.dictionary);
  if (kind == SectionKind::running) return output_.write(encode_events(events, 0, events.size(), kind));
  std::vector<std::string> sections((events.size() + kSectionEvents - 1) / kSectionEvents);
  const auto encode = [&](std::size_t at) {
    const std::size_t first = at * kSectionEvents;
    sections[at] = encode_events(events, first, std::min(kSectionEvents, events.size() - first), kind);
  };
  if (threads_ == Threads::all) {
    tbb::parallel_for(std::size_t{0}, sections.size(), encode);
  } else {
    for (std::size_t at = 0; at < sections.size(); ++at) encode(at);
  }
  for (const std::string& section : sections) output_.write(section);
}

void Writer::set_info(const RawTrace& trace) {
  Bytes& raw = entries_;
  raw.push_back(static_cast<char>(Entry::info));
  put(raw, trace.metadata.size());
  for (const MetadataEntry& entry : trace.metadata) {
    put_text(raw, entry.key);
    put_text(raw, entry.json);
  }
  put(raw, trace.notes.size());
  for (const Note& note : trace.notes) {
    put_text(raw, note.code);
    put(raw, index_of(note.count));
    put_text(raw, note.message);
  }
}

void Writer::restart() {
  output_.write(encode_section(header_of(SectionKind::restart), {}));
  written_ = {};
}

void Writer::end() { output_.write(encode_section(header_of(SectionKind::end), {})); }

void write(const RawTrace& trace, Output& output) {
  Writer writer(output, Writer::Threads::all);
  writer.begin();
  writer.set_info(trace);
  writer.add_events(trace.events);
  writer.end();
}

}  // namespace opscope::native
