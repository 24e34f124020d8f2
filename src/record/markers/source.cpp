#include "record/markers/source.h"

#include "record/library.h"
#include "record/slots.h"

namespace opscope::record {
namespace {

void begin(const char* name, Token token, bool free) {
  switchboard.for_each_buffer(wants::kCalls, [&](Appender& buffer) {
    buffer.begin_call(free ? flag::kAnnotation | flag::kDetached : flag::kAnnotation, buffer.name_id(name),
                      token);
  });
}

void end(Token token, bool free) {
  for (unsigned slot = 0; slot < kSlots; ++slot) {
    if (Appender* buffer = switchboard.buffer_in(slot))
      buffer->end_call(free ? flag::kMayCrossThreads : 0, token);
  }
}

void mark(const char* name) {
  switchboard.for_each_buffer(wants::kCalls, [&](Appender& buffer) {
    buffer.append(RecordType::mark, 0, buffer.name_id(name), ticks());
  });
}

constexpr OpscopeMarkerSink kSink{begin, end, mark};

}  // namespace

const OpscopeMarkers& load_markers(const std::string& path) {
  return *load_function<OpscopeConnectMarkers>(path, "opscope_connect_markers")(&kSink);
}

}  // namespace opscope::record
