#include "record/device/writer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "formats/dialect/vocabulary.h"
#include "formats/json/tokens.h"

namespace opscope::record {
namespace {

using device::Type;

/// In the order of their types, from `event_sync`.
constexpr auto kSyncLabels = std::to_array<Label>({{'X', vocabulary::kSyncMarker, "Event Sync"},
                                                   {'X', vocabulary::kSyncMarker, "Stream Wait Event"},
                                                   {'X', vocabulary::kSyncMarker, "Stream Sync"},
                                                   {'X', vocabulary::kSyncMarker, "Context Sync"}});

std::int64_t as_signed(std::uint64_t value) { return static_cast<std::int64_t>(value); }

}  // namespace

template <class Make>
TypeId DeviceWriter::type_of(const void* label, std::int64_t first, std::int64_t second, const Make& make) {
  TypeId& type = types_.try_emplace({label, first, second}, kNone<TypeId>).first->second;
  if (type == kNone<TypeId>) [[unlikely]] {
    args_.clear();
    type = make();
  }
  return type;
}

TypeId DeviceWriter::intern_on(const Label& label, StreamPlace place, std::string_view arg_set) {
  places_.insert(place);
  return events_.dictionary.intern(label, {std::to_string(place.device), std::to_string(place.stream)},
                                   arg_set);
}

void DeviceWriter::add_call(const device::Record& call, const DeviceName& name, Interval time,
                            std::int64_t thread) {
  const bool is_driver = call.type == Type::driver_call;
  const TypeId type = type_of(&name, thread, is_driver ? 1 : 0, [&] {
    const std::string_view category = is_xpu_     ? vocabulary::kXpuRuntime
                                      : is_driver ? vocabulary::kDriver
                                                  : vocabulary::kRuntime;
    return events_.dictionary.intern({'X', category, name.text}, {process_, std::to_string(thread)},
                                     args_.integer(vocabulary::kCorrelation, 0).set());
  });
  append_integers(events_.integers, {as_signed(call.correlation)});
  events_.add(type, time.start, time.length(), {});
}

TypeId DeviceWriter::make_work_type(const WorkKey& key) {
  const auto type = static_cast<Type>(key.type);
  args_.clear();
  args_.integer(vocabulary::kDevice, 0).integer(is_xpu_ ? vocabulary::kSyclQueue : vocabulary::kStream, 0);
  args_.integer(vocabulary::kCorrelation, 0);
  if (type != Type::kernel) args_.integer(vocabulary::kCopiedBytes, 0);
  if (key.block[0] != 0) {
    args_.integer("shared memory", 0);
    args_.json("grid", fmt::format("[{}]", fmt::join(key.grid, ",")));
    args_.json("block", fmt::format("[{}]", fmt::join(key.block, ",")));
  }
  if (key.has_registers != 0) args_.integer("registers per thread", 0);
  const std::string_view category = type == Type::kernel ? vocabulary::kKernel
                                    : type == Type::copy ? vocabulary::kCopy
                                                         : vocabulary::kFill;
  return intern_on({'X', category, key.name->text}, key.place,
                   std::string(args_.set()).append(key.captured != nullptr ? *key.captured : ""));
}

void DeviceWriter::add_work(const device::Record& work, const DeviceName& name, Interval time,
                            StreamPlace place, graphs::Captured captured) {
  const WorkKey key{&name,
                    captured.arg_set,
                    place,
                    work.grid,
                    work.block,
                    static_cast<std::uint32_t>(work.type),
                    work.registers != 0 ? 1U : 0U};
  TypeId& type = work_types_.try_emplace(key, kNone<TypeId>).first->second;
  if (type == kNone<TypeId>) [[unlikely]]
    type = make_work_type(key);
  append_integers(events_.integers, {place.device, place.stream, as_signed(work.correlation)});
  if (work.type != Type::kernel) append_integers(events_.integers, {as_signed(work.bytes)});
  if (work.block[0] != 0) append_integers(events_.integers, {as_signed(work.bytes)});
  if (work.registers != 0) append_integers(events_.integers, {as_signed(work.registers)});
  if (captured.arg_set != nullptr && !captured.arg_set->empty())
    append_integers(events_.integers, {captured.call});
  events_.add(type, time.start, time.length(), {});
}

void DeviceWriter::add_sync(const device::Record& sync, Interval time, StreamPlace place,
                            EventOrigin awaited) {
  const Label& label = kSyncLabels.at(index_of(sync.type) - index_of(Type::event_sync));
  const bool is_for_event = sync.type == Type::event_sync || sync.type == Type::stream_wait;
  const TypeId type = type_of(&label, place.device, place.stream, [&] {
    args_.json("cuda_sync_kind", json::quoted(label.name));
    args_.integer(vocabulary::kDevice, 0)
        .integer(vocabulary::kStream, 0)
        .integer(vocabulary::kCorrelation, 0);
    if (is_for_event) args_.integer(vocabulary::kWaitedStream, 0).integer(vocabulary::kWaitedRecord, 0);
    return intern_on(label, place, args_.set());
  });
  append_integers(events_.integers, {place.device, place.stream, as_signed(sync.correlation)});
  if (is_for_event) append_integers(events_.integers, {awaited.stream, awaited.correlation});
  events_.add(type, time.start, time.length(), {});
}

void DeviceWriter::add_names(Nanos now) {
  const auto add = [&](std::string_view what, const Track& track, std::string_view key,
                       const std::string& text) {
    args_.clear();
    events_.add({'M', {}, what}, track, now, kNoTime, args_.json(key, json::quoted(text)));
  };
  std::string named;
  for (const StreamPlace& place : places_) {
    const std::string device = std::to_string(place.device);
    if (std::exchange(named, device) != device)
      add(vocabulary::kProcessLabels, {device, "0"}, "labels", "GPU " + device);
    add(vocabulary::kThreadName, {device, std::to_string(place.stream)}, "name",
        place.stream < 0 ? "Device " + device : fmt::format("stream {}", place.stream));
  }
}

}  // namespace opscope::record
