#include "formats/perfetto/writer.h"

#include <fmt/format.h>
#include <protozero/buffer_fixed.hpp>
#include <protozero/pbf_writer.hpp>

#include <algorithm>
#include <charconv>
#include <optional>
#include <tuple>
#include <vector>

#include "formats/dialect/vocabulary.h"
#include "formats/json/tokens.h"
#include "formats/perfetto/fields.h"
#include "formats/perfetto/flows.h"
#include "formats/perfetto/tracks.h"
#include "model/sorting.h"

namespace opscope::perfetto {
namespace {

using protozero::pbf_writer;

/// Slices that can share a track, because they nest or follow each other.
enum class Layer : std::uint8_t { host, python, work, device_marks };

struct Slice {
  Layer layer;
  /// Work is grouped by device and stream, whatever thread the file put it on, so it has its process's first.
  TrackId track;
  std::int64_t stream;
  EventId event;

  auto group() const { return std::tie(layer, track, stream); }
};

/// What the events of one argument set share.
struct Annotations {
  /// Encoded: those that are not integers.
  std::string fixed;
  std::vector<std::uint64_t> integer_names;
};

/// For each track, the first of its process.
Column<TrackId, TrackId> first_tracks(const Dictionary& dictionary) {
  absl::flat_hash_map<std::string_view, TrackId, TextHash> of_process;
  Column<TrackId, TrackId> first;
  for (const TrackId id : dictionary.tracks.ids())
    first.push_back(of_process.try_emplace(dictionary[id].process, id).first->second);
  return first;
}

class Writer {
 public:
  Writer(const Trace& trace, Output& output)
      : trace_(trace),
        events_(trace.events()),
        output_(output),
        tracks_(trace, out_),
        flows_(trace),
        label_ids_(events_.dictionary.labels.size(), {}),
        annotations_(events_.dictionary.arg_sets.size()),
        first_lanes_(events_.dictionary.tracks.size(), 0) {}

  void write() {
    {
      pbf_writer file(out_);
      pbf_writer packet(file, kTracePacket);
      packet.add_uint32(packet::kSequenceId, 1);
      packet.add_uint32(packet::kSequenceFlags, packet::kStateCleared);
    }
    // Perfetto's times are not negative.
    origin_ = trace_.semantics().base_time;
    for (const Nanos start : events_.start) {
      if (start != kNoTime) origin_ = std::max(origin_, -start);
    }
    const Column<TrackId, TrackId> first_of_process = first_tracks(events_.dictionary);
    Column<Slice> slices;
    for (const EventId id : events_.ids()) {
      const Kind kind = trace_.meaning(id).kind;
      if (kind == Kind::metadata || kind == Kind::flow) continue;
      if (kind == Kind::counter || kind == Kind::memory) {
        write_counters(id);
      } else if (trace_.is_timed(id) &&
                 !(is_work(kind) && events_.start[id] == 0 && trace_.extent().start > 0)) {
        const TrackId track = events_.type_of(id).track;
        slices.push_back(is_work(kind) ? Slice{Layer::work, first_of_process[track], trace_.stream(id), id}
                                       : Slice{layer_of(kind), track, 0, id});
      } else {
        write_instant(id);
      }
    }
    write_slices(slices);
    output_.write(out_);
  }

 private:
  /// Perfetto's, which start at 1.
  struct LabelIds {
    std::uint64_t name;
    std::uint64_t category;
  };

  struct Lane {
    std::uint64_t uuid;
    /// The ends of its open slices, innermost last.
    std::vector<Nanos> ends = {};
  };

  static Layer layer_of(Kind kind) {
    if (is_on_device(kind)) return Layer::device_marks;
    return kind == Kind::python ? Layer::python : Layer::host;
  }

  std::uint64_t new_lane(const Slice& slice, std::size_t lane) {
    if (slice.layer == Layer::host) return tracks_.lane(slice.track, lane);
    if (slice.layer == Layer::work) return tracks_.stream(slice.track, slice.stream, lane);
    return tracks_.beside(slice.track, slice.layer == Layer::python ? "Python" : "marks", lane);
  }

  void write_slices(Column<Slice>& slices) {
    const auto rank = [&](EventId id) {
      return std::tuple(events_.start[id], -events_.duration[id], trace_.meaning(id).kind);
    };
    sort_runs(slices.begin(), slices.end(), [&](const Slice& a, const Slice& b) {
      return a.group() != b.group() ? a.group() < b.group() : rank(a.event) < rank(b.event);
    });
    std::vector<Lane> lanes;
    for (const Slice* slice = slices.begin(); slice != slices.end(); ++slice) {
      place(*slice, lanes);
      if (slice + 1 != slices.end() && slice[1].group() == slice->group()) continue;
      for (Lane& lane : lanes) close_until(lane, kEndOfTime);
      lanes.clear();
    }
  }

  /// Takes the first lane where the slice nests. Work never nests in other work.
  void place(const Slice& slice, std::vector<Lane>& lanes) {
    constexpr std::size_t kLanesSearched = 256;
    const Interval span = trace_.interval(slice.event);
    const auto fits = [&](Lane& lane) {
      close_until(lane, span.start);
      return lane.ends.empty() || (slice.layer != Layer::work && span.end <= lane.ends.back());
    };
    const auto searched = lanes.begin() + std::ssize(lanes) -
                          std::max<std::ptrdiff_t>(std::ssize(lanes) - std::ptrdiff_t{kLanesSearched}, 0);
    auto lane = std::find_if(lanes.begin(), searched, fits);
    if (lane == searched) lane = lanes.insert(lanes.end(), Lane{new_lane(slice, lanes.size())});
    lane->ends.push_back(span.end);
    write_event(slice.event, event::kSliceBegin, lane->uuid);
  }

  [[gnu::flatten]] void close_until(Lane& lane, Nanos time) {
    for (; !lane.ends.empty() && lane.ends.back() <= time; lane.ends.pop_back()) {
      write_packet(lane.ends.back(), event::kSliceEnd, lane.uuid, [](pbf_writer&) {});
    }
  }

  template <class Fill>
  void write_packet(Nanos time, int type, std::uint64_t uuid, const Fill& fill) {
    {
      pbf_writer file(out_);
      pbf_writer packet(file, kTracePacket);
      packet.add_uint64(packet::kTimestamp, static_cast<std::uint64_t>(time + origin_));
      packet.add_uint32(packet::kSequenceId, 1);
      packet.add_uint32(packet::kSequenceFlags, packet::kNeedsState);
      {
        pbf_writer body(packet, packet::kTrackEvent);
        body.add_enum(event::kType, type);
        body.add_uint64(event::kTrackUuid, uuid);
        fill(body);
      }
      if (!newly_interned_.empty()) packet.add_message(packet::kInternedData, newly_interned_);
      newly_interned_.clear();
    }
    output_.drain(out_);
  }

  [[gnu::noinline]] std::uint64_t intern(Tag table, std::string_view text) {
    StringPool<TextId>& pool = interned_.at(table - 1);
    const std::size_t known = pool.size();
    const std::uint64_t id = index_of(pool.intern(text)) + 1;
    if (pool.size() > known) {
      pbf_writer data(newly_interned_);
      pbf_writer entry(data, table);
      entry.add_uint64(interned::kId, id);
      entry.add_string(interned::kName, text.data(), text.size());
    }
    return id;
  }

  /// An event with no usable time stands at the start.
  Nanos time_of(EventId id) const {
    const Nanos first = trace_.extent().empty() ? 0 : trace_.extent().start;
    return events_.start[id] == kNoTime || (events_.start[id] == 0 && first > 0) ? first : events_.start[id];
  }

  [[gnu::noinline]] Annotations encode_annotations(EventId example) {
    Annotations encoded;
    pbf_writer body(encoded.fixed);
    events_.for_each_arg(example, [&](const Arg& arg) {
      const std::uint64_t name = intern(interned::kAnnotationNames, arg.key);
      if (arg.is_integer()) return encoded.integer_names.push_back(name);
      pbf_writer entry(body, event::kAnnotations);
      entry.add_uint64(annotation::kNameId, name);
      entry.add_string(annotation::kString,
                       arg.json.starts_with('"') ? json::unescaped(arg.json) : std::string(arg.json));
    });
    return encoded;
  }

  void add_label(pbf_writer& body, LabelId id) {
    LabelIds& ids = label_ids_[id];
    if (ids.name == 0) {
      const Label label = events_.dictionary[id];
      ids = {intern(interned::kEventNames, label.name),
             label.category.empty() ? 0 : intern(interned::kCategories, label.category)};
    }
    body.add_uint64(event::kNameId, ids.name);
    if (ids.category != 0) body.add_uint64(event::kCategoryIds, ids.category);
  }

  void add_annotations(pbf_writer& body, EventId id) {
    std::optional<Annotations>& shared = annotations_[index_of(events_.type_of(id).arg_set)];
    if (!shared) shared = encode_annotations(id);
    // `body` ends where `out_` does.
    out_ += shared->fixed;
    std::string_view integers = events_.integers_of(id);
    for (const std::uint64_t name : shared->integer_names) {
      std::array<char, 2 * (1 + protozero::max_varint_length)> bytes;
      protozero::fixed_size_buffer_adaptor buffer(bytes);
      protozero::basic_pbf_writer entry(buffer);
      entry.add_uint64(annotation::kNameId, name);
      entry.add_int64(annotation::kInteger, take_integer(integers));
      body.add_message(event::kAnnotations, buffer.data(), buffer.size());
    }
  }

  [[gnu::flatten]] void write_event(EventId id, int type, std::uint64_t uuid) {
    write_packet(type == event::kInstant ? time_of(id) : events_.start[id], type, uuid,
                 [&](pbf_writer& body) {
                   add_label(body, events_.type_of(id).label);
                   add_annotations(body, id);
                   for (const FlowEnd& end : flows_.of(id))
                     body.add_fixed64(end.is_last ? event::kTerminatingFlowIds : event::kFlowIds, end.flow);
                 });
  }

  void write_instant(EventId id) {
    const TrackId track = events_.type_of(id).track;
    if (first_lanes_[track] == 0) first_lanes_[track] = tracks_.lane(track, 0);
    write_event(id, event::kInstant, first_lanes_[track]);
  }

  /// A counter event gives one counter per argument. An allocation gives its device's totals.
  void write_counters(EventId id) {
    const bool is_memory = trace_.meaning(id).kind == Kind::memory;
    const std::int64_t device = is_memory ? trace_.field(id, Field::device).value_or(-1) : 0;
    const auto prefix = [&] {
      if (!is_memory) return std::string(trace_.name(id));
      return device < 0 ? "CPU memory" : fmt::format("Device {} memory", device);
    };
    if (is_memory) write_instant(id);
    events_.for_each_arg(id, [&](const Arg& arg) {
      if (arg.outer ||
          (is_memory && arg.key != vocabulary::kTotalAllocated && arg.key != vocabulary::kTotalReserved))
        return;
      const std::string_view digits = json::unquoted(arg.json);
      double real = 0;
      if (!arg.is_integer() && std::from_chars(digits.begin(), digits.end(), real).ec != std::errc{}) return;
      std::uint64_t& uuid = counters_[{events_.type[id], device, arg.key.data()}];
      if (uuid == 0)
        uuid = tracks_.counter(events_.track(id).process, fmt::format("{}: {}", prefix(), arg.key));
      write_packet(time_of(id), event::kCounter, uuid, [&](pbf_writer& body) {
        if (arg.is_integer()) {
          body.add_int64(event::kCounterValue, arg.integer);
        } else {
          body.add_double(event::kDoubleCounterValue, real);
        }
      });
    });
  }

  const Trace& trace_;
  const Events& events_;
  Output& output_;
  std::string out_;
  Tracks tracks_;
  Flows flows_;
  Column<LabelIds, LabelId> label_ids_;
  /// By argument set.
  std::vector<std::optional<Annotations>> annotations_;
  Column<std::uint64_t, TrackId> first_lanes_;
  absl::flat_hash_map<std::tuple<TypeId, std::int64_t, const void*>, std::uint64_t> counters_;
  Nanos origin_ = 0;
  std::array<StringPool<TextId>, 3> interned_;
  std::string newly_interned_;
};

}  // namespace

void write(const Trace& trace, Output& output) { Writer(trace, output).write(); }

}  // namespace opscope::perfetto
