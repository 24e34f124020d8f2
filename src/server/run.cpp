#include "server/run.h"

#include <algorithm>

#include "analysis/questions/clocks.h"
#include "model/error.h"

namespace opscope::server {
namespace {

std::string choice_of(const Options& options) {
  return fmt::format("{} {}", options.text("rank"), options.text("window"));
}

}  // namespace

Run::Run(const RunFiles& files, const Run* earlier, Progress& progress)
    : files_(files.files), loaded_(files_.size()) {
  // About 2 GB. Of a larger job, the rest is read for each question.
  constexpr std::int64_t kKeptEvents = 50'000'000;
  std::map<std::string_view, const Loaded*> known;
  for (std::size_t at = 0; earlier != nullptr && at < earlier->files_.size(); ++at) {
    if (earlier->loaded_[at].trace) known[earlier->files_[at].stamp] = &earlier->loaded_[at];
  }
  Sources first_pass;
  for (const StampedFile& entry : files_) {
    if (const auto found = known.find(entry.stamp); found != known.end()) {
      first_pass.add(*found->second);
    } else {
      add_file(first_pass, entry.file);
    }
  }
  std::atomic<std::int64_t> kept = 0;
  first_pass.for_each(progress, [&](std::size_t at, const Loaded& loaded) {
    const bool fits = kept.fetch_add(loaded.origin.events) < kKeptEvents;
    loaded_[at] = {loaded.origin, fits ? loaded.trace : nullptr};
  });
  std::vector<Origin> origins;
  for (std::size_t at = 0; at < files_.size(); ++at) {
    origins.push_back(loaded_[at].origin);
    if (loaded_[at].trace || !origins.back().fault.empty()) {
      sources_.add(loaded_[at]);
    } else {
      add_file(sources_, files_[at].file);
    }
  }
  roster_ = make_roster(origins);
}

std::vector<Part> Run::reduce(const Question& question) const {
  Progress unwatched;
  return question.reduce(sources_, unwatched);
}

std::vector<Member> Run::members(const Options& options) const {
  return RankList(options.text("rank")).choose(roster_, options.integer("window").value_or(0));
}

std::shared_ptr<const timeline::Sheet> Run::sheet(const Member& member) const {
  return sheets_.get(std::to_string(member.origin), [&] {
    Progress unwatched;
    const Loaded& kept = loaded_[member.origin];
    const Loaded loaded = kept.trace ? kept : load_file(files_[member.origin].file, unwatched);
    if (!loaded.trace) throw Error("{}", loaded.origin.fault);
    return std::make_shared<const timeline::Sheet>(loaded.trace);
  });
}

ClockOffsets Run::offsets_in(std::int64_t window) const {
  const Question question(find_analysis("clocks"), {{"window", {std::to_string(window)}}});
  return clock_offsets(question.finish(list_of(reduce(question)), {}));
}

std::shared_ptr<const timeline::Timeline> Run::timeline(const Options& options) const {
  return timelines_.get(choice_of(options), [&] {
    std::vector<Member> drawn = members(options);
    drawn.resize(std::min(drawn.size(), kRanksDrawn));
    ClockOffsets offsets = drawn.size() > 1 ? offsets_in(drawn.front().window) : ClockOffsets();
    std::vector<timeline::Leaf> leaves;
    for (const Member& member : drawn)
      leaves.push_back({member.rank, member.window, sheet(member), offsets[member.rank]});
    return std::make_shared<const timeline::Timeline>(std::move(leaves));
  });
}

std::shared_ptr<const timeline::Highlight> Run::highlight(const Options& options) const {
  const std::string_view text = options.text("search");
  if (text.empty() && !options.has("critical")) return nullptr;
  return highlights_.get(fmt::format("{} {}", choice_of(options), text), [&] {
    const auto whole = timeline(options);
    return std::make_shared<const timeline::Highlight>(text.empty() ? whole->critical_path()
                                                                    : whole->search(text));
  });
}

}  // namespace opscope::server
