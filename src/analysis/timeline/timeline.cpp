#include "analysis/timeline/timeline.h"

#include <algorithm>
#include <cctype>

#include "analysis/graph/graph.h"
#include "model/error.h"

namespace opscope::timeline {
namespace {

Column<bool, LabelId> labels_with(const Trace& trace, std::string_view text) {
  const auto lower = [](char letter) { return std::tolower(static_cast<unsigned char>(letter)); };
  const Dictionary& dictionary = trace.events().dictionary;
  Column<bool, LabelId> found;
  for (const LabelId id : dictionary.labels.ids())
    found.push_back(!std::ranges::search(dictionary[id].name, text, {}, lower, lower).empty());
  return found;
}

/// The parts of events that are on the path.
std::vector<Piece> critical_pieces(const Trace& trace) {
  const Graph graph(trace);
  std::vector<Piece> pieces;
  const auto add = [&](EventId event, const Interval& span) {
    if (event == kNone<EventId>) return;
    const Interval inside = span.within(trace.interval(event));
    if (inside.end > inside.start) pieces.push_back({inside, event});
  };
  for (NodeId at = graph.last(); at != NodeId{0};) {
    const Link link = graph.network.critical_link(at);
    graph.for_each_event(link, add);
    at = link.from;
  }
  std::ranges::sort(pieces, {}, [](const Piece& piece) { return piece.span.start; });
  return pieces;
}

}  // namespace

Timeline::Timeline(std::vector<Leaf> leaves) : leaves_(std::move(leaves)) {
  Interval all;
  std::size_t next_row = 0;
  for (Leaf& leaf : leaves_) {
    leaf.shift = leaf.sheet->trace->semantics().base_time - leaf.clock_offset;
    leaf.first_row = std::exchange(next_row, next_row + leaf.sheet->rows.size());
    all.include(leaf.shifted(leaf.sheet->extent));
  }
  for (Leaf& leaf : leaves_) leaf.shift -= all.start;
  length_ = all.length();
}

const Leaf& Timeline::leaf_of(std::size_t row) const {
  if (row >= rows()) throw Error("there is no row {}; the timeline has {}", row, rows());
  return *std::prev(std::ranges::upper_bound(leaves_, row, {}, &Leaf::first_row));
}

void Timeline::draw(std::size_t row, const Viewport& viewport, const Highlight* only,
                    const Draw& draw) const {
  const Leaf& leaf = leaf_of(row);
  const Viewport own{{viewport.span.start - leaf.shift, viewport.span.end - leaf.shift}, viewport.grain};
  const Draw shifting = [&](Piece piece) {
    piece.span = leaf.shifted(piece.span);
    draw(piece);
  };
  if (only != nullptr) return only->lanes[row].draw(own, shifting);
  const Row& whole = leaf.sheet->rows[row - leaf.first_row];
  whole.lane.draw(own, shifting);
  whole.curve.draw(own, leaf.sheet->extent.end, shifting);
}

Highlight Timeline::search(std::string_view text) const {
  Highlight found;
  for (const Leaf& leaf : leaves_) {
    const Events& events = leaf.sheet->trace->events();
    const Column<bool, LabelId> fits = labels_with(*leaf.sheet->trace, text);
    for (const Row& row : leaf.sheet->rows) {
      const auto number = static_cast<std::uint32_t>(found.lanes.size());
      Lane& lit = found.lanes.emplace_back();
      for (std::size_t at = 0; at < row.lane.size(); ++at) {
        if (!fits[events.type_of(row.lane.event(at)).label]) continue;
        lit.add(row.lane.event(at), row.lane.span(at));
        found.spots.push_back({row.lane.span(at).start + leaf.shift, number, row.lane.event(at)});
      }
    }
  }
  std::ranges::sort(found.spots);
  return found;
}

Highlight Timeline::critical_path() const {
  Highlight path{std::vector<Lane>(rows())};
  for (const Leaf& leaf : leaves_) {
    for (const Piece& piece : critical_pieces(*leaf.sheet->trace))
      path.lanes[leaf.first_row + leaf.sheet->row_of[piece.event]].add(piece.event, piece.span);
  }
  return path;
}

}  // namespace opscope::timeline
