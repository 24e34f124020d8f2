#include "model/events.h"

#include <algorithm>
#include <limits>

#include "model/error.h"
#include "model/limits.h"

namespace opscope {
namespace {

std::pair<std::string_view, std::string_view> split(std::string_view text) {
  const std::size_t separator = text.find('\0');
  if (separator == std::string_view::npos) return {text, {}};
  return {text.substr(0, separator), text.substr(separator + 1)};
}

}  // namespace

std::string_view Dictionary::joined(std::string_view first, std::string_view second) {
  scratch_.append(first);
  scratch_.push_back('\0');
  scratch_.append(second);
  return view(scratch_);
}

LabelId Dictionary::intern(const Label& label) {
  scratch_.clear();
  scratch_.push_back(label.phase);
  return labels.intern(joined(label.category, label.name));
}

TrackId Dictionary::intern(const Track& track) {
  scratch_.clear();
  return tracks.intern(joined(track.process, track.thread));
}

TypeId Dictionary::intern(const EventType& type) {
  while (first_types_.size() <= index_of(type.label)) first_types_.push_back(kNone<TypeId>);
  TypeId& first = first_types_[type.label];
  if (first == kNone<TypeId>) return first = types_.push_back(type);
  if (types_[first] == type) return first;
  const auto [entry, added] = later_types_.try_emplace(type, static_cast<TypeId>(types_.size()));
  if (added) types_.push_back(type);
  return entry->second;
}

Label Dictionary::operator[](LabelId id) const {
  const std::string_view text = labels[id];
  const auto [category, name] = split(text.substr(1));
  return {text.front(), category, name};
}

Track Dictionary::operator[](TrackId id) const {
  const auto [process, thread] = split(tracks[id]);
  return {process, thread};
}

void Events::truncate(std::size_t count) {
  start.truncate(count);
  duration.truncate(count);
  type.truncate(count);
  integers_end.truncate(count);
  integers.truncate(count == 0 ? 0 : *(integers_end.end() - 1));
}

void Events::require_room(std::size_t more_events, std::size_t more_integers) const {
  if (more_events > limits::kEvents - std::min(size(), limits::kEvents)) {
    throw Error("has more than {} million events, the limit for one trace", limits::kEvents / 1'000'000);
  }
  if (integers.size() + more_integers > std::numeric_limits<std::uint32_t>::max()) {
    throw Error("has more than 4 GiB of integer arguments, the limit for one trace");
  }
}

void EventCopier::copy_all() {
  to_.require_room(from_.size(), from_.integers.size());
  const auto offset = static_cast<std::uint32_t>(to_.integers.size());
  std::ranges::transform(from_.type, to_.type.extend(from_.size()), [&](TypeId id) { return type_for(id); });
  std::ranges::transform(from_.integers_end, to_.integers_end.extend(from_.size()),
                         [&](std::uint32_t end) { return end + offset; });
  to_.start.append(from_.start);
  to_.duration.append(from_.duration);
  to_.integers.append(from_.integers);
}

TypeId EventCopier::adopt(TypeId type) {
  const Dictionary& source = from_.dictionary;
  while (types_.size() < source.types().size()) types_.push_back(kNone<TypeId>);
  const auto adopted = []<class Id>(Column<Id, Id>& known, const StringPool<Id>& from, StringPool<Id>& to,
                                    Id id) {
    while (known.size() < from.size()) known.push_back(kNone<Id>);
    return known[id] != kNone<Id> ? known[id] : known[id] = to.intern(from[id]);
  };
  Dictionary& target = to_.dictionary;
  const EventType& parts = source[type];
  return types_[type] =
             target.intern(EventType{adopted(labels_, source.labels, target.labels, parts.label),
                                     adopted(tracks_, source.tracks, target.tracks, parts.track),
                                     adopted(arg_sets_, source.arg_sets, target.arg_sets, parts.arg_set)});
}

}  // namespace opscope
