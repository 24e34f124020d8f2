#pragma once

#include <string_view>

#include "model/args.h"

namespace opscope::record {

/// Adds the shapes, types, strides and values of a call's inputs, spelled as PyTorch's profiler does.
void describe_inputs(std::string_view varints, ArgWriter& args);

}  // namespace opscope::record
