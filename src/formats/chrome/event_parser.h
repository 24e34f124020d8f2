#pragma once

#include <cstdint>
#include <memory>

#include "model/events.h"

namespace opscope::chrome {

/// Parses valid JSON events at full speed. Anything else is refused, and left to the mender.
class EventParser {
 public:
  explicit EventParser(Events& out);
  EventParser(const EventParser&) = delete;
  EventParser& operator=(const EventParser&) = delete;
  ~EventParser();

  /// Adds the events of a JSON array that is not empty to `out`, and counts the elements that are not events.
  /// After `false`, `out` may hold some of them.
  bool parse(Bytes& array, std::int64_t& non_events);
  /// The size of what it remembers about the events so far.
  std::size_t cached_bytes() const;

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace opscope::chrome
