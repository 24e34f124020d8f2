#include <fmt/format.h>
#include <glob.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "formats/bytes/descriptor.h"
#include "formats/interpret.h"
#include "formats/json/tokens.h"
#include "formats/json/walker.h"
#include "formats/read.h"
#include "model/units.h"

namespace opscope {
namespace {

namespace fs = std::filesystem;

/// A path that exists, or a pattern that fits nothing, stands for itself.
std::vector<std::string> expanded(const std::string& path) {
  std::error_code unreadable;
  if (fs::exists(path, unreadable)) return {path};
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, ::globfree);
  if (::glob(path.c_str(), 0, nullptr, &found) != 0) return {path};
  return {found.gl_pathv, found.gl_pathv + found.gl_pathc};
}

std::set<std::string> files_in(const std::string& folder) {
  std::set<std::string> found;
  for (fs::recursive_directory_iterator entry(folder); entry != fs::recursive_directory_iterator(); ++entry) {
    std::error_code unreadable;
    if (entry->path().filename().native().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file(unreadable)) {
      found.insert(entry->path());
    }
  }
  return found;
}

/// The number in a name like `rank3.json` or `trace_rank-12.json.gz`.
std::optional<std::int64_t> rank_in_name(const std::string& path) {
  const std::string name = fs::path(path).filename();
  const std::size_t word = name.rfind("rank");
  if (word == std::string::npos) return std::nullopt;
  const std::size_t digits = std::min(name.find_first_not_of("-_.", word + 4), name.size());
  return parse_integer(name.substr(digits, name.find_first_not_of("0123456789", digits) - digits));
}

}  // namespace

Loaded load_file(const JobFile& file, Progress& progress) {
  Loaded loaded{{.name = file.name}};
  const auto named = [&](std::string_view fault) { return fmt::format("{} {}", file.name, fault); };
  try {
    loaded.trace = interpret(read_trace(open_file(file.path, progress)));
    loaded.origin = origin_of(*loaded.trace, file.name);
    if (!loaded.origin.rank) loaded.origin.rank = rank_in_name(file.name);
  } catch (const SystemError& error) {
    loaded.origin.fault = named(error.what());
    if (!file.is_optional) throw SystemError(error.number, loaded.origin.fault);
  } catch (const Error& error) {
    loaded.origin.fault = named(error.what());
    // An empty file with a rank's name is a rank that was killed.
    loaded.origin.is_other_kind =
        file.is_optional && dynamic_cast<const NotATrace*>(&error) != nullptr && !rank_in_name(file.name);
  } catch (const std::bad_alloc&) {
    throw Error("{}", named("does not fit in the memory that this process may use"));
  }
  return loaded;
}

std::vector<JobFile> list_files(const std::vector<std::string>& paths) {
  std::vector<JobFile> files;
  const auto add = [&](const std::string& path, bool is_optional) {
    // A file may be read long after this, from another working directory.
    files.push_back({path == "-" || path.empty() ? path : fs::absolute(path).native(),
                     path == "-" ? "standard input" : json::valid_utf8(path), is_optional});
  };
  for (const std::string& pattern : paths) {
    for (const std::string& path : expanded(pattern)) {
      std::error_code unreadable;
      if (!fs::is_directory(path, unreadable)) {
        add(path, false);
        continue;
      }
      for (const std::string& file : files_in(path)) add(file, true);
    }
  }
  return files;
}

void add_file(Sources& sources, const JobFile& file) {
  std::error_code no_size;
  const std::uintmax_t size = fs::file_size(file.path, no_size);
  sources.add([file](Progress& progress) { return load_file(file, progress); }, no_size ? 0 : size);
}

Sources open_job(const std::vector<std::string>& paths) {
  Sources sources;
  for (const JobFile& file : list_files(paths)) add_file(sources, file);
  if (sources.size() == 0) throw Error("{} holds no trace", json::valid_utf8(paths.at(0)));
  return sources;
}

Job job_of(std::shared_ptr<const Trace> trace, std::string source) {
  const std::int64_t rank = trace->semantics().rank.value_or(0);
  return {.ranks = {{rank, std::move(source), std::move(trace)}}, .own_notes = {}};
}

}  // namespace opscope
