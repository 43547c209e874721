// Rewrites a file's short form to its plain form. A file that is plain already stays as it is.
#pragma once

#include <functional>
#include <string_view>

#include "narrowcast/schema/outline.h"
#include "narrowcast/schema/source.h"

namespace narrowcast::detail {

// Whether the file's imports declare `name` in its package or in one around it.
using IsImported = std::function<bool(std::string_view name)>;

// Adds the edits to `source`, and returns whether they need narrowcast.proto. A type or an option
// at fault is reported and given a stand-in, so that the rest of the file can still be checked.
bool rewrite_to_plain(const Outline& outline, const IsImported& is_imported, Source& source,
                      Diagnostics& diagnostics);

}  // namespace narrowcast::detail
