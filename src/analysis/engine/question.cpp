#include "analysis/engine/question.h"

#include <algorithm>
#include <array>
#include <map>

#include "model/row_groups.h"

namespace opscope {
namespace {

constexpr auto kFilters = std::to_array<Option>({
    {"rank", "LIST", "Only these ranks, like 3 or 0,2-5"},
    {"window", "N", "Only this recording window of each rank, from 0"},
    {"step", "N[-M]", "Only these steps, and the work that they launched"},
    {"from", "TIME", "Only from this time after the start, like 250ms"},
    {"to", "TIME", "Only up to this time"},
    {"device", "N", "Only this device"},
    {"annotation", "REGEX", "Only inside the annotations of this name"},
    {"name", "REGEX", "Only the rows, or else the events, of this name"},
    {"per-rank", "", "Answer for each rank apart"},
    {"spread", "", "Give the ranks' minimum, median and maximum"},
});

std::vector<Option> options_of(const Analysis& analysis) {
  std::vector<Option> all(kFilters.begin(), kFilters.end());
  all.insert(all.end(), analysis.options.begin(), analysis.options.end());
  return all;
}

std::optional<Pattern> pattern_of(const Options& options, std::string_view name) {
  return options.has(name) ? std::optional(Pattern(options.text(name))) : std::nullopt;
}

/// Adds one rank's answer to that of the ranks before it.
void add_rank(Report& all, Report one, std::int64_t rank) {
  for (Table& table : one.tables) {
    if (!table.has("rank"))
      table.derive({"rank", Unit::id}, [&](std::size_t) { return rank; }, table.columns.front().key);
    if (table.display.layout == Display::Layout::parts) table.display.layout = Display::Layout::grid;
    if (table.has_headings()) table.columns[table.column("rank")].heading = "Rank";
    table.display.rows.clear();
    const auto known = std::ranges::find(all.tables, table.name, &Table::name);
    if (known == all.tables.end()) {
      all.tables.push_back(std::move(table));
      continue;
    }
    // Ranks may have different numbers of windows.
    if (known->has("window") != table.has("window")) (table.has("window") ? table : *known).drop({"window"});
    known->append(table);
  }
  for (Note& note : one.notes) {
    if (std::ranges::count(all.notes, note.message, &Note::message) == 0)
      all.notes.push_back(std::move(note));
  }
  if (all.status != 1 && one.status != 0) all.status = one.status;
  all.main_table = one.main_table;
}

}  // namespace

std::span<const Option> filter_options() { return kFilters; }

PartList list_of(const std::vector<Part>& parts) {
  PartList list;
  for (const Part& part : parts) list.push_back(&part);
  return list;
}

Selection selection_of(const Options& options) {
  Selection selection;
  if (options.has("step")) selection.set_steps(options.text("step"));
  if (options.has("from")) selection.from = parse_duration(options.text("from"));
  if (options.has("to")) selection.to = parse_duration(options.text("to"));
  return selection;
}

Question::Question(const Analysis& analysis, Arguments arguments)
    : analysis_(&analysis),
      options_(std::move(arguments), options_of(analysis)),
      ranks_(options_.text("rank")),
      filter_{selection_of(options_), options_.integer("device"), pattern_of(options_, "annotation")} {
  (analysis.has_named_rows ? row_name_ : filter_.name) = pattern_of(options_, "name");
  options_.integer("window");
  if (analysis.check != nullptr) analysis.check(options_);
}

Part Question::reduce_one(const Loaded& loaded, bool is_alone) const {
  Part part{loaded.origin};
  if (!loaded.trace || (part.origin.rank && !ranks_.has(*part.origin.rank))) return part;
  try {
    part.tables = analysis_->reduce(Scope(*loaded.trace, filter_, is_alone), options_);
  } catch (const NothingSelected& nothing) {
    part.why_unselected = nothing.what();
  }
  return part;
}

std::vector<Part> Question::reduce(const Sources& sources, Progress& progress, bool is_whole_job) const {
  std::vector<Part> parts(sources.size());
  sources.for_each(progress, [&](std::size_t at, const Loaded& loaded) {
    parts[at] = reduce_one(loaded, is_whole_job && parts.size() == 1);
  });
  return parts;
}

Parts Question::choose(const PartList& parts, Notes& notes) const {
  std::vector<Origin> origins;
  for (const Part* part : parts) origins.push_back(part->origin);
  const Roster roster = make_roster(origins);
  std::vector<Member> members = ranks_.choose(roster, options_.integer("window"));
  const std::string why_none = parts[members.front().origin]->why_unselected;
  std::erase_if(members, [&](const Member& member) { return !parts[member.origin]->why_unselected.empty(); });
  if (members.empty()) throw Error("{}", why_none);
  for (const Notes& more : {roster.notes, notes_of_members(origins, members)})
    notes.insert(notes.end(), more.begin(), more.end());
  Parts chosen;
  for (const Member& member : members) chosen.push_back({member.rank, member.window, parts[member.origin]});
  return chosen;
}

Report Question::merged(const Parts& parts, const Parts& new_parts) const {
  return analysis_->compare != nullptr ? analysis_->compare(parts, new_parts, options_)
                                       : analysis_->finish(parts, options_);
}

Report Question::rank_by_rank(const Parts& parts, const Parts& new_parts) const {
  std::map<std::int64_t, std::pair<Parts, Parts>> ranks;
  for (const RankPart& part : parts) ranks[part.rank].first.push_back(part);
  for (const RankPart& part : new_parts) ranks[part.rank].second.push_back(part);
  Report all;
  for (const auto& [rank, runs] : ranks) {
    if (analysis_->compare != nullptr && (runs.first.empty() || runs.second.empty()))
      throw Error("only one of the runs has rank {}; choose those of both with --rank", rank);
    add_rank(all, merged(runs.first, runs.second), rank);
  }
  for (Table& table : all.tables) {
    if (!options_.has("spread") || table.display.layout == Display::Layout::prose) continue;
    // Each rank has a device of its own, under any number.
    for (const std::string_view key : {"rank", "window", "device"}) {
      if (table.has(key)) table.drop({key});
    }
    const bool is_hidden = !table.has_headings();
    spread_rows(table);
    if (is_hidden) table.show_only({});
  }
  return all;
}

Report Question::finish(const PartList& parts, const PartList& new_parts) const {
  Notes notes;
  const Parts chosen = choose(parts, notes);
  Parts new_chosen;
  if (analysis_->compare != nullptr) {
    const std::size_t of_base = notes.size();
    new_chosen = choose(new_parts, notes);
    for (std::size_t at = 0; at < notes.size(); ++at)
      notes[at].message.insert(0, at < of_base ? "Base: " : "New: ");
  }
  Report report = options_.has("per-rank") || options_.has("spread") ? rank_by_rank(chosen, new_chosen)
                                                                     : merged(chosen, new_chosen);
  for (Table& table : report.tables) {
    // Programs are told too why a table has no rows.
    if (table.size() == 0 && !table.display.if_empty.empty())
      report.notes.push_back({std::string(kNoRowsNote), 1, table.display.if_empty});
    if (!row_name_ || !table.has("name") || table.size() == 0) continue;
    const Cells names = table["name"];
    table.keep_if([&](std::size_t row) { return row_name_->fits(names.text(row)); });
    table.display.if_empty = &table == report.tables.data() ? "No row has such a name." : "";
  }
  report.notes.insert(report.notes.end(), notes.begin(), notes.end());
  return report;
}

Report Question::answer(const Job& job) const {
  Progress unwatched;
  return finish(list_of(reduce(job.sources(), unwatched)), {});
}

}  // namespace opscope
