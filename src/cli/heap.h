#pragma once

#include <string>
#include <vector>

namespace opscope::cli {

/// Page faults are 7% of a short run. So for one small file, this starts the heap on huge pages and has all
/// threads share it. In a long run they would only wait for each other. Call it before any thread starts.
void suit_heap_to(const std::vector<std::string>& paths);

}  // namespace opscope::cli
