#include "cli/heap.h"

#include <malloc.h>
#include <sys/mman.h>

#include <cstdlib>
#include <filesystem>

namespace opscope::cli {

void suit_heap_to(const std::vector<std::string>& paths) {
  constexpr std::uintmax_t kLargestFile = 64 << 20;
  constexpr std::size_t kAlignment = std::size_t{2} << 20;
  constexpr std::size_t kBytes = std::size_t{14} << 20;
  constexpr int kKeptInHeap = 24 << 20;
  std::error_code no_file;
  if (paths.size() != 1 || std::filesystem::file_size(paths.front(), no_file) > kLargestFile || no_file)
    return;
  ::mallopt(M_ARENA_MAX, 1);
  ::mallopt(M_MMAP_THRESHOLD, kKeptInHeap);
  ::mallopt(M_TRIM_THRESHOLD, kKeptInHeap);
  // The advice outlasts the block, and later ones are cut from its place.
  void* block = std::aligned_alloc(kAlignment, kBytes);
  if (block != nullptr) ::madvise(block, kBytes, MADV_HUGEPAGE);
  std::free(block);
}

}  // namespace opscope::cli
