#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <string_view>
#include <utility>

#include "model/args.h"
#include "model/column.h"
#include "model/ids.h"
#include "model/string_pool.h"

namespace opscope {

/// What an event is called, in its source's own words. The phase is the Trace Event Format's letter.
struct Label {
  char phase = 'X';
  std::string_view category;
  std::string_view name;
};

/// Where an event happened: a thread of a process, or a queue of a device.
struct Track {
  std::string_view process;
  std::string_view thread;
};

/// All that repeats from event to event.
struct EventType {
  LabelId label;
  TrackId track;
  ArgSetId arg_set;

  bool operator==(const EventType&) const = default;
  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const EventType& type) {  // NOLINT(readability-identifier-naming)
    return Hash::combine(std::move(hash), index_of(type.label) << 32 | index_of(type.track), type.arg_set);
  }
};

/// The interned parts of a table of events.
class Dictionary {
 public:
  LabelId intern(const Label& label);
  TrackId intern(const Track& track);
  TypeId intern(const EventType& type);
  TypeId intern(const Label& label, const Track& track, std::string_view arg_set) {
    return intern(EventType{intern(label), intern(track), arg_sets.intern(arg_set)});
  }

  /// Interns a type of another dictionary.
  TypeId adopt(const Dictionary& other, TypeId type) {
    const EventType& parts = other[type];
    return intern(other[parts.label], other[parts.track], other.arg_sets[parts.arg_set]);
  }

  /// The size of its texts.
  std::size_t bytes() const { return labels.bytes() + tracks.bytes() + arg_sets.bytes(); }
  Label operator[](LabelId id) const;
  Track operator[](TrackId id) const;
  const EventType& operator[](TypeId id) const { return types_[id]; }
  const Column<EventType, TypeId>& types() const { return types_; }

  /// A label is `phase category NUL name`; a track is `process NUL thread`.
  StringPool<LabelId> labels;
  StringPool<TrackId> tracks;
  StringPool<ArgSetId> arg_sets;

 private:
  std::string_view joined(std::string_view first, std::string_view second);

  Column<EventType, TypeId> types_;
  /// Where names seldom repeat, nearly every label has one type, and the map stays small.
  Column<TypeId, LabelId> first_types_;
  absl::flat_hash_map<EventType, TypeId> later_types_;
  Bytes scratch_;
};

/// Every event of a trace, as columns, in the order in which the source gave them.
struct Events {
  Dictionary dictionary;
  /// `kNoTime` where the source gave none.
  Column<Nanos, EventId> start;
  Column<Nanos, EventId> duration;
  Column<TypeId, EventId> type;
  /// Where each event's varints end in `integers`.
  Column<std::uint32_t, EventId> integers_end;
  Bytes integers;

  std::size_t size() const { return type.size(); }
  IdRange<EventId> ids() const { return type.ids(); }
  Nanos end(EventId id) const { return start[id] + duration[id]; }
  const EventType& type_of(EventId id) const { return dictionary[type[id]]; }
  Label label(EventId id) const { return dictionary[type_of(id).label]; }
  Track track(EventId id) const { return dictionary[type_of(id).track]; }
  std::string_view integers_of(EventId id) const {
    const std::uint32_t from = id == EventId{0} ? 0 : integers_end[static_cast<EventId>(index_of(id) - 1)];
    return {integers.begin() + from, integers_end[id] - from};
  }
  template <class Visit>
  void for_each_arg(EventId id, Visit&& visit) const {
    opscope::for_each_arg(dictionary.arg_sets[type_of(id).arg_set], integers_of(id),
                          std::forward<Visit>(visit));
  }

  EventId add(TypeId of_type, Nanos at, Nanos lasting, std::string_view varints) {
    integers.append(varints);
    integers_end.push_back(static_cast<std::uint32_t>(integers.size()));
    start.push_back(at);
    duration.push_back(lasting);
    return type.push_back(of_type);
  }
  EventId add(const Label& label, const Track& on, Nanos at, Nanos lasting, const ArgWriter& args) {
    require_room(1, args.integers().size());
    return add(dictionary.intern(label, on, args.set()), at, lasting, args.integers());
  }
  /// Forgets all but the first events, and keeps the dictionary.
  void truncate(std::size_t count);
  /// Throws unless this many more events and bytes of varints fit.
  void require_room(std::size_t more_events, std::size_t more_integers) const;
};

/// Copies chosen events from one table to another, with only the dictionary entries that they need.
class EventCopier {
 public:
  EventCopier(const Events& from, Events& to) : from_(from), to_(to) {}
  EventId copy(EventId id) {
    return to_.add(type_for(from_.type[id]), from_.start[id], from_.duration[id], from_.integers_of(id));
  }
  void copy_all();

 private:
  TypeId type_for(TypeId type) {
    return index_of(type) < types_.size() && types_[type] != kNone<TypeId> ? types_[type] : adopt(type);
  }
  TypeId adopt(TypeId type);

  const Events& from_;
  Events& to_;
  Column<TypeId, TypeId> types_;
  Column<LabelId, LabelId> labels_;
  Column<TrackId, TrackId> tracks_;
  Column<ArgSetId, ArgSetId> arg_sets_;
};

}  // namespace opscope
