#include "record/torch/source.h"

#include "formats/json/mender.h"
#include "formats/json/tokens.h"
#include "record/library.h"
#include "record/slots.h"

namespace opscope::record {
namespace {

std::atomic<const OpscopeAdapter*> adapter{nullptr};

void add_detail(unsigned slot, const char* key, const char* value, bool is_json) {
  Appender* buffer = switchboard.buffer_in(slot);
  if (buffer == nullptr) return;
  std::string text;
  json::append_escaped(text, key);
  text += '\0';
  // PyTorch writes its JSON by hand, so it may not be valid.
  buffer->append_text(RecordType::detail, text + (is_json ? json::mended(value) : json::quoted(value)));
}

}  // namespace

const OpscopeAdapter& load_adapter(const std::string& path) {
  adapter = load_function<OpscopeConnect>(path, "opscope_connect")({&switchboard, add_detail});
  return *adapter;
}

const OpscopeAdapter* loaded_adapter() { return adapter; }

}  // namespace opscope::record
