#pragma once

#include <gmock/gmock.h>

#include <initializer_list>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "analysis/registry.h"
#include "formats/interpret.h"
#include "formats/read.h"
#include "model/error.h"
#include "model/table.h"

namespace opscope::test {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

using Integers = std::initializer_list<std::pair<std::string_view, std::int64_t>>;

/// Makes a trace small enough for paper. Times are in microseconds, from start to end.
class TraceBuilder {
 public:
  /// No real trace starts at 0.
  static constexpr Nanos kOrigin = 5 * kSecond;

  TraceBuilder& event(std::string_view category, std::string_view name, const Track& track, Nanos start,
                      Nanos end, Integers integers = {}) {
    ArgWriter args;
    for (const auto& [key, value] : integers) args.integer(key, value);
    raw_.events.add({'X', category, name}, track, kOrigin + start * kMicrosecond,
                    (end - start) * kMicrosecond, args);
    return *this;
  }
  TraceBuilder& on_thread(std::string thread) {
    thread_ = std::move(thread);
    return *this;
  }
  TraceBuilder& op(std::string_view name, Nanos start, Nanos end, Integers integers = {}) {
    return event("cpu_op", name, {"100", thread_}, start, end, integers);
  }
  TraceBuilder& annotation(std::string_view name, Nanos start, Nanos end) {
    return event("user_annotation", name, {"100", thread_}, start, end);
  }
  TraceBuilder& call(std::string_view name, Nanos start, Nanos end, std::int64_t correlation) {
    return event("cuda_runtime", name, {"100", thread_}, start, end, {{"correlation", correlation}});
  }
  TraceBuilder& launch(Nanos start, std::int64_t correlation) {
    return call("cudaLaunchKernel", start, start + 5, correlation);
  }
  TraceBuilder& kernel(std::string_view name, Nanos start, Nanos end, std::int64_t correlation = 0,
                       std::int64_t stream = 7, std::int64_t device = 0) {
    return event("kernel", name, {std::to_string(device), std::to_string(stream)}, start, end,
                 {{"device", device}, {"stream", stream}, {"correlation", correlation}});
  }

  RawTrace raw() { return std::move(raw_); }
  Job build() { return job_of(interpret(raw()), "test"); }

 private:
  RawTrace raw_;
  std::string thread_ = "1";
};

/// An analysis's first table, or the one that is named.
inline Table ask(std::string_view analysis, const Job& job, Arguments arguments = {},
                 std::string_view table = {}) {
  Report report = Question(find_analysis(analysis), std::move(arguments)).answer(job);
  std::erase_if(report.tables, [&](const Table& other) { return !table.empty() && other.name != table; });
  return std::move(report.tables.at(0));
}

/// A column of nanoseconds, in microseconds.
inline std::vector<Nanos> micros(const Table& table, std::string_view key) {
  std::vector<Nanos> values;
  for (const Nanos value : table[key].raw()) values.push_back(value / kMicrosecond);
  return values;
}

inline std::vector<std::int64_t> integers(const Table& table, std::string_view key) {
  const auto cells = table[key].raw();
  return {cells.begin(), cells.end()};
}

inline std::vector<std::string> texts(const Table& table, std::string_view key) {
  std::vector<std::string> values;
  const Cells cells = table[key];
  for (std::size_t row = 0; row < table.size(); ++row)
    values.emplace_back(cells.is_null(row) ? "null" : cells.text(row));
  return values;
}

using ByName = std::map<std::string, Nanos>;

inline ByName micros_by_name(const Table& table, std::string_view key) {
  ByName values;
  const std::vector<Nanos> column = micros(table, key);
  for (const std::string& name : texts(table, "name")) values.emplace(name, column.at(values.size()));
  return values;
}

inline std::vector<std::string> codes(const Notes& notes) {
  std::vector<std::string> all;
  for (const Note& note : notes) all.push_back(note.code);
  return all;
}

/// Every part of every event, a line each.
inline std::vector<std::string> spelled(const Events& events) {
  std::vector<std::string> lines;
  for (const EventId id : events.ids()) {
    const Label label = events.label(id);
    std::string& line = lines.emplace_back(
        fmt::format("{}|{}|{}|{}|{}|{}|{}", label.phase, label.category, label.name, events.track(id).process,
                    events.track(id).thread, events.start[id], events.duration[id]));
    events.for_each_arg(id, [&](const Arg& arg) {
      line += fmt::format("|{}={}", arg.key,
                          arg.is_integer() ? std::to_string(arg.integer) : std::string(arg.json));
    });
  }
  return lines;
}

}  // namespace opscope::test
