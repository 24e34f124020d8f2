#pragma once

#include <memory>

#include "model/trace.h"

namespace opscope {

/// Makes a trace of what a file or a recording holds, with the events that it implies and lacks.
std::shared_ptr<Trace> interpret(RawTrace raw);

}  // namespace opscope
