#pragma once

#include "model/job.h"
#include "model/table.h"

namespace opscope {

/// As `clocks` gives them, for each rank's first window.
ClockOffsets clock_offsets(const Report& clocks);
ClockOffsets clock_offsets(const Job& job);

}  // namespace opscope
