#pragma once

#include <memory>

#include "model/sources.h"

namespace opscope {

/// Whether any work names the operator that captured it, and that operator has no event yet.
bool lacks_replayed_ops(const Trace& trace);
// Work that a graph replays has no operator of its own. These give it one that stands for the operator under
// which it was captured: an event of no length inside the graph's launch, with the same name and shapes.

/// For work whose arguments name its captured operator, as our own device sources write them.
RawTrace with_stated_captures(const Trace& trace);

/// Makes each trace take its captured operators from a recording of the capture, where the match is certain.
void use_captures(Sources& replays, const Sources& captures, Progress& progress);

}  // namespace opscope
