#pragma once

#include "model/trace.h"

namespace opscope {

/// What PyTorch draws for viewers, and a recording of ours lacks until it is linked: annotations on the
/// device, and arrows from launches to their work.
Events missing_drawings(const Trace& trace);

}  // namespace opscope
