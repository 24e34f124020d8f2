#include "formats/interpret.h"

#include "formats/dialect/meanings.h"
#include "formats/drawings/drawings.h"
#include "formats/graphs/replayed_ops.h"

namespace opscope {

std::shared_ptr<Trace> interpret(RawTrace raw) {
  std::shared_ptr<Trace> trace = with_meanings(std::move(raw));
  if (lacks_replayed_ops(*trace)) trace = with_meanings(with_stated_captures(*trace));
  const Events drawn = missing_drawings(*trace);
  if (drawn.size() == 0) return trace;
  RawTrace whole = std::move(*std::exchange(trace, nullptr)).release();
  EventCopier(drawn, whole.events).copy_all();
  return with_meanings(std::move(whole));
}

}  // namespace opscope
