// Packs an array of any size into a .ncast file, in bounded memory.
#pragma once

#include "narrowcast/cli/report.h"
#include "narrowcast/io/array.h"
#include "narrowcast/pack/loss.h"
#include "narrowcast/wire/file/writer.h"

namespace narrowcast::cli {

// `header` has the name, the field path and the format; the rest is filled in. The file notes the
// source's dtype if every value that comes out is one of its values. The source may be `unordered`.
Loss pack_to_file(const io::Array& source, ArrayHeader header, const PackOptions& options,
                  FileWriter& file, Progress& progress);

}  // namespace narrowcast::cli
