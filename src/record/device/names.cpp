#include "record/device/names.h"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include "formats/dialect/meanings.h"
#include "formats/dialect/vocabulary.h"

namespace opscope::record {
namespace {

std::string demangled(std::string name) {
  // Without this test, a kernel called `f` would become `float`.
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, decltype(&std::free)> text(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return text ? text.get() : name;
}

}  // namespace

const DeviceName& DeviceNames::intern(std::string_view text) {
  const std::size_t at = index_of(texts_.intern(text));
  if (at < names_.size()) return names_[at];
  const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
  DeviceName& name = names_.emplace_back(
      DeviceName{demangled(std::string(text)), meaning_of({'X', vocabulary::kRuntime, text}).role});
  name.may_have_work = name.is_launch() || has("Memcpy") || has("Memset") || has("Enqueue");
  return name;
}

}  // namespace opscope::record
