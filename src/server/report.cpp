#include "server/report.h"

#include <absl/strings/escaping.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <array>
#include <bit>

#include "formats/bytes/output.h"
#include "formats/json/tokens.h"
#include "formats/tables/progress_bar.h"
#include "server/page.h"
#include "server/table_answers.h"
#include "server/timeline_answers.h"

namespace opscope::server {
namespace {

/// By the addresses at which the page would ask a server.
using Answers = std::map<std::string, std::string>;

struct StoredQuestion {
  std::string_view analysis;
  std::string_view option = {};
  std::string_view value = {};
  /// The option changes only how the parts are finished.
  bool shares_parts = false;
};

/// Besides each analysis with no options.
constexpr auto kVariants = std::to_array<StoredQuestion>({{"ops", "by", "shape"},
                                                          {"ops", "by", "stack"},
                                                          {"ops", "by", "module"},
                                                          {"ops", "by", "annotation"},
                                                          {"ops", "by", "category"},
                                                          {"ops", "by", "phase"},
                                                          {"tree", "weight", "cpu", true},
                                                          {"tree", "weight", "device", true}});

/// In base64, text from a trace cannot be taken for markup.
std::string packed(std::string_view answer) {
  auto owner = std::make_unique<StringOutput>();
  const std::string& compressed = owner->text;
  const auto gzip = gzip_into(std::move(owner));
  gzip->write(answer);
  gzip->finish();
  return absl::Base64Escape(compressed);
}

/// `answer(detail)` with the most detail that packs into a budget.
template <class Answer>
std::string packed_within(std::size_t budget, std::int64_t detail, const Answer& answer) {
  while (true) {
    std::string text = packed(answer(detail));
    if (text.size() <= budget || detail == 1) return text;
    // Half the detail is at least half the size, so fewer halvings than these cannot be enough.
    detail = std::max<std::int64_t>(detail >> std::bit_width((text.size() - 1) / budget), 1);
  }
}

/// For questions that share their parts.
Answers stored_tables(const Run& run, const std::vector<StoredQuestion>& questions, const Arguments& choice) {
  constexpr std::size_t kBudget = 120'000;
  constexpr std::int64_t kMostRows = 4'000;
  Answers answers;
  std::vector<Part> parts;
  for (const StoredQuestion& stored : questions) {
    std::string address = fmt::format("ask/{}", stored.analysis);
    Arguments arguments = choice;
    if (!stored.option.empty()) {
      address += fmt::format("?{}={}", stored.option, stored.value);
      arguments[std::string(stored.option)] = {std::string(stored.value)};
    }
    const Question question(find_analysis(stored.analysis), std::move(arguments));
    if (parts.empty()) parts = run.reduce(question);
    const Report report = question.finish(list_of(parts), {});
    answers[address] = packed_within(
        kBudget, kMostRows, [&](std::int64_t rows) { return report_for_page(report, index_of(rows)); });
  }
  return answers;
}

std::string stored_pieces(const Run& run, Arguments arguments) {
  constexpr std::size_t kBudget = 1'500'000;
  constexpr std::int64_t kMostGrains = 16'000;
  const auto timeline = run.timeline({arguments, timeline_options()});
  const auto rows = static_cast<std::int64_t>(timeline->rows());
  arguments["from"] = {"0"};
  arguments["to"] = {std::to_string(timeline->length())};
  if (rows > 0) arguments["rows"] = {fmt::format("0-{}", rows - 1)};
  const std::int64_t finest = std::clamp<std::int64_t>(kMostGrainsDrawn / (rows + 1) - 1, 1, kMostGrains);
  return packed_within(kBudget, finest, [&](std::int64_t grains) {
    arguments["grain"] = {std::to_string(timeline->length() / grains + 1)};
    return pieces_answer(run, {arguments, timeline_options()});
  });
}

/// An analysis that needs an option, such as what to scale, has no answer to store.
bool stands_alone(const Analysis& analysis) {
  try {
    const Question question(analysis);
    return analysis.compare == nullptr;
  } catch (const Error&) {
    return false;
  }
}

/// In lists that share their parts.
std::vector<std::vector<StoredQuestion>> stored_questions() {
  std::vector<std::vector<StoredQuestion>> lists;
  for (const Analysis* analysis : analyses()) {
    if (!stands_alone(*analysis)) continue;
    const std::size_t plain = lists.size();
    lists.push_back({{analysis->name}});
    for (const StoredQuestion& variant : kVariants) {
      if (variant.analysis == analysis->name)
        (variant.shares_parts ? lists[plain] : lists.emplace_back()).push_back(variant);
    }
  }
  return lists;
}

Answers stored_answers(const Run& run, const Arguments& choice) {
  // Each holds memory that grows with the trace.
  constexpr int kMostAtOnce = 4;
  const auto lists = stored_questions();
  std::vector<Answers> answers(lists.size() + 1);
  const auto answer = [&](std::size_t at) -> Answers {
    if (at > 0) return stored_tables(run, lists[at - 1], choice);
    return {{"timeline", packed(layout_answer(run, {choice, timeline_options()}))},
            {"pieces", stored_pieces(run, choice)}};
  };
  std::atomic<std::size_t> next = 0;
  tbb::parallel_for(0, kMostAtOnce, [&](int) {
    // A thread that waits inside one answer must not take on the rest of them.
    for (std::size_t at = next++; at < answers.size(); at = next++)
      answers[at] = tbb::this_task_arena::isolate([&] { return answer(at); });
  });
  for (Answers& more : std::span(answers).subspan(1)) answers.front().merge(more);
  return std::move(answers.front());
}

}  // namespace

void write_report(const std::vector<std::string>& paths, const Arguments& choice, const std::string& output) {
  FileOutput file(output);
  const RunFiles files = whole_run(paths);
  if (files.files.empty()) throw Error("{} holds no trace", json::valid_utf8(paths.front()));
  std::optional<Run> run;
  read_watched([&](Progress& progress) { run.emplace(files, nullptr, progress); }, [] { return false; });

  Answers answers = stored_answers(*run, choice);
  answers.insert(
      {{"runs", packed(fmt::format(R"({{"runs":[{{"name":{},"version":""}}]}})", json::quoted(files.name)))},
       {"analyses", packed(registry_for_page())},
       {"members", packed(members_for_page(*run))}});
  file.write(page_html(json_list(answers, [](const auto& answer) {
    return fmt::format(R"(["{}","{}"])", answer.first, answer.second);
  })));
  file.finish();
}

}  // namespace opscope::server
