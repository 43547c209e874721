// The files of rtl/, built in so that an installed ncast needs nothing beside it.
#pragma once

#include <span>
#include <string_view>

namespace narrowcast::gen {

struct LibraryFile {
  std::string_view name;  // below rtl/
  std::string_view text;
};

// Those at the top first.
std::span<const LibraryFile> rtl_library();

}  // namespace narrowcast::gen
