#pragma once

#include "model/string_pool.h"

namespace opscope {

/// Interns texts that already have ids of another kind, and hashes each only once.
template <class Id>
class InternedOnce {
 public:
  InternedOnce(StringPool<TextId>& pool, std::size_t ids) : pool_(pool), known_(ids, kNone<TextId>) {}

  template <class TextOf>
  TextId operator()(Id id, const TextOf& text_of) {
    TextId& known = known_[id];
    if (known == kNone<TextId>) known = pool_.intern(text_of());
    return known;
  }

 private:
  StringPool<TextId>& pool_;
  Column<TextId, Id> known_;
};

}  // namespace opscope
