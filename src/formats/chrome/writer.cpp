#include "formats/chrome/writer.h"

#include <fmt/format.h>
#include <tbb/parallel_pipeline.h>

#include <vector>

#include "formats/chrome/reader.h"
#include "formats/dialect/vocabulary.h"
#include "formats/json/tokens.h"
#include "formats/tables/render.h"

namespace opscope::chrome {
namespace {

/// HTA finds the rank by a pattern that needs a space after the colon.
void append_spaced(std::string& out, std::string_view compact) {
  bool in_string = false;
  bool escaped = false;
  for (const char byte : compact) {
    out += byte;
    if (!in_string && (byte == ':' || byte == ',')) out += ' ';
    if (byte == '"' && !escaped) in_string = !in_string;
    escaped = byte == '\\' && !escaped;
  }
}

void append_id(std::string& out, std::string_view id) {
  if (json::plain_integer(id)) {
    out += id;
  } else {
    json::append_quoted(out, id);
  }
}

void append_arg(std::string& out, const Arg& arg) {
  out += '"';
  out += arg.key;
  out += "\":";
  if (arg.is_integer()) {
    const fmt::format_int digits(arg.integer);
    out.append(digits.data(), digits.size());
  } else {
    out += arg.json;
  }
  out += ',';
}

class EventWriter {
 public:
  explicit EventWriter(const Trace& trace) : trace_(trace), events_(trace.events()) {
    const Dictionary& dictionary = events_.dictionary;
    for (const LabelId id : dictionary.labels.ids()) {
      const Label label = dictionary[id];
      std::string& text = labels_.emplace_back("{\"ph\":" + json::quoted({&label.phase, 1}));
      if (!label.category.empty()) text += ",\"cat\":" + json::quoted(label.category);
      text += ",\"name\":" + json::quoted(label.name);
    }
    for (const TrackId id : dictionary.tracks.ids()) {
      std::string& text = tracks_.emplace_back(",\"pid\":");
      append_id(text, dictionary[id].process);
      text += ",\"tid\":";
      append_id(text, dictionary[id].thread);
      text += ',';
    }
  }

  std::string block(std::size_t first, std::size_t last) const {
    std::string out;
    std::string inner;
    for (std::size_t at = first; at < last; ++at) {
      out += at == 0 ? "\n" : ",\n";
      append(out, inner, static_cast<EventId>(at));
    }
    return out;
  }

 private:
  void append(std::string& out, std::string& inner, EventId id) const {
    out += labels_[index_of(events_.type_of(id).label)];
    out += tracks_[index_of(events_.type_of(id).track)];
    append_time(out, "\"ts\":", events_.start[id]);
    append_time(out, "\"dur\":", events_.duration[id]);

    inner.clear();
    // HTA and the TensorBoard plugin take work without a stream for host events.
    bool lacks_stream = is_work(trace_.meaning(id).kind);
    bool wants_args = events_.duration[id] != kNoTime;
    events_.for_each_arg(id, [&](const Arg& arg) {
      append_arg(arg.outer ? out : inner, arg);
      if (!arg.outer && arg.key == vocabulary::kStream) lacks_stream = false;
      if (arg.outer && arg.key == "args") wants_args = false;
    });
    if (lacks_stream)
      append_arg(inner, {.key = vocabulary::kStream, .json = {}, .integer = trace_.stream(id)});
    if (!inner.empty()) {
      inner.back() = '}';
      out += "\"args\":{";
      out += inner;
      out += '}';
    } else if (wants_args) {
      out += "\"args\":{}}";
    } else {
      out.back() = '}';
    }
  }

  static void append_time(std::string& out, std::string_view key, Nanos time) {
    if (time == kNoTime) return;
    out += key;
    json::append_microseconds(out, time);
    out += ',';
  }

  const Trace& trace_;
  const Events& events_;
  std::vector<std::string> labels_;
  std::vector<std::string> tracks_;
};

}  // namespace

void write(const Trace& trace, Output& output) {
  const RawTrace& raw = trace.raw();
  std::string out = "{\n";
  if (raw.find_metadata("schemaVersion").empty()) out += "\"schemaVersion\": 1,\n";
  for (const MetadataEntry& entry : raw.metadata) {
    out += fmt::format("\"{}\": ", entry.key);
    append_spaced(out, entry.json);
    out += ",\n";
  }
  if (!raw.notes.empty()) out += fmt::format("\"{}\": {},\n", kNotesKey, notes_as_json(raw.notes));
  out += "\"traceEvents\": [";
  output.write(out);

  constexpr std::size_t kBlockEvents = 512;
  // Writing is serial, and keeps no more than these busy.
  constexpr std::size_t kBlocksAtOnce = 4;
  const EventWriter writer(trace);
  std::size_t next = 0;
  const auto take = [&](tbb::flow_control& flow) {
    if (next >= raw.events.size()) flow.stop();
    return std::exchange(next, next + kBlockEvents);
  };
  const auto spell = [&](std::size_t first) {
    return writer.block(first, std::min(first + kBlockEvents, raw.events.size()));
  };
  const auto put = [&](const std::string& block) { output.write(block); };
  tbb::parallel_pipeline(kBlocksAtOnce,
                         tbb::make_filter<void, std::size_t>(tbb::filter_mode::serial_in_order, take) &
                             tbb::make_filter<std::size_t, std::string>(tbb::filter_mode::parallel, spell) &
                             tbb::make_filter<std::string, void>(tbb::filter_mode::serial_in_order, put));
  output.write("\n]\n}\n");
}

}  // namespace opscope::chrome
