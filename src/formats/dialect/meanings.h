#pragma once

#include <memory>

#include "model/trace.h"

namespace opscope {

/// Gives each event its kind and role from the dialect tables, and links the events into a trace.
std::shared_ptr<Trace> with_meanings(RawTrace raw);

Meaning meaning_of(const Label& label);

}  // namespace opscope
