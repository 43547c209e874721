#include "narrowcast/cli/unpack_stream.h"

#include <fmt/format.h>

#include "narrowcast/pack/file/output_file.h"
#include "narrowcast/pack/pack.h"
#include "narrowcast/wire/file/ranges.h"

namespace narrowcast::cli {
namespace {

using Kind = io::ItemType::Kind;

// One thread keeps a chunk in its cache. Several need more to share.
uint64_t chunk_bytes(int threads) { return OutputFile::kBlockBytes * (threads == 1 ? 1 : 4); }

io::ItemType choose_type(const InputArray& array, const StreamOptions& options) {
  const std::optional<io::ItemType> noted =
      array.stored ? io::noted_type(*array.stored) : std::nullopt;
  if (!options.type) {
    const io::ItemType type = noted.value_or(io::ItemType{natural_dtype(array.values.format())});
    if (!type.is_beyond_numpy() || options.allows(type)) return type;
    return {type.narrow ? natural_dtype(*type.narrow) : DType::kFloat32};
  }
  if (options.type->kind == Kind::kComplex && !io::has_pairs(array.values.shape())) {
    throw Error(fmt::format("complex numbers need a last axis of 2, and the shape is {}",
                            to_string(array.values.shape())))
        .in_field(array.name);
  }
  return *options.type;
}

class Unpacker {
 public:
  Unpacker(const InputArray& array, const Mapping& file, io::ItemType type,
           const StreamOptions& options)
      : array_(array), file_(file), type_(type), options_(options), ranges_(array.values) {}

  Bytes next() {
    const uint64_t first = ranges_.position();
    const PackedView range = next_range();
    if (array_.stored) array_.stored->verify(range);
    chunk_.resize(range.count() * size_of(type_.dtype));
    if (range.count() == 0) {
      chunk_.shrink_to_fit();
      return {};
    }
    try {
      const MutableArrayRef out(chunk_.data(), type_.dtype, range.count());
      type_.narrow ? io::unpack_as_codes(range, *type_.narrow, out, options_.unpack)
                   : range.unpack(out, options_.unpack);
      if (type_.kind == Kind::kBool) require_truths();
    } catch (Error& error) {
      array_.place(error, range, first, file_);
      throw;
    }
    options_.on_progress(range.size_bytes());
    for (const Bytes part : {range.payload(), range.scales(), range.offsets()}) file_.evict(part);
    return chunk_;
  }

 private:
  PackedView next_range() try {
    return ranges_.next(chunk_bytes(options_.unpack.threads) / size_of(type_.dtype));
  } catch (const Error&) {
    array_.checked(file_);  // which knows the cause and the place
    throw;
  }

  void require_truths() const {
    const size_t odd = io::first_odd_truth(chunk_);
    if (odd == chunk_.size()) return;
    throw Error(fmt::format("{} is not a bool", static_cast<int>(chunk_[odd]))).at_index(odd);
  }

  InputArray array_;
  const Mapping& file_;
  io::ItemType type_;
  const StreamOptions& options_;
  RangeCursor ranges_;
  std::vector<std::byte> chunk_;
};

}  // namespace

io::ArrayStream unpack_stream(const InputArray& array, const Mapping& file,
                              const StreamOptions& options) {
  const io::ItemType type = choose_type(array, options);
  const auto unpacker = std::make_shared<Unpacker>(array, file, type, options);
  return {array.name, type, array.values.shape(), [unpacker] { return unpacker->next(); }};
}

}  // namespace narrowcast::cli
