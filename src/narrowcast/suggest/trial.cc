#include "narrowcast/suggest/trial.h"

#include <cstring>
#include <memory>

#include "narrowcast/number/error.h"

namespace narrowcast::search {

struct alignas(64) Trial::Scratch {
  static constexpr size_t kRoom = kPiece + kPadding;

  double before[kRoom];
  double after[kRoom];
  float singles[kRoom];
  uint64_t words[kRoom];
  std::byte payload[kRoom * 10];
  std::byte scales[kRoom * sizeof(double)];
  std::byte offsets[kRoom * sizeof(double)];
};

Trial::Trial(const Survey& survey, const Format& format, Encoding encoding)
    : survey_(survey),
      format_(format),
      options_{.encoding = encoding, .threads = 1},
      grid_(BlockGrid::of(format, survey.values.count(), survey.values.shape.row_length())) {
  if (!format.is_scaled() || grid_.block <= kLongRow)
    packer_.emplace(survey.values, format, options_);
}

Outcome Trial::on_run(uint64_t run) const {
  return on_range(run * kRun, std::min(kRun, survey_.values.count() - run * kRun));
}

Outcome Trial::on_range(uint64_t first, uint64_t count) const try {
  thread_local const auto scratch = std::make_unique_for_overwrite<Scratch>();
  Outcome outcome;
  for (const uint64_t end = first + count; first < end;) {
    uint64_t length = std::min(kPiece, end - first);
    if (!packer_) length = std::min(length, grid_.row - first % grid_.row);
    const PackedView packed = pack_piece(first, length, *scratch);
    outcome.loss.add(loss_of(survey_.values.slice(first, length), packed, *scratch));
    if (options_.encoding == Encoding::kVarint) outcome.varint_bytes += packed.payload().size();
    first += length;
  }
  return outcome;
} catch (const Error&) {
  return {.is_refused = true};
}

PackedView Trial::pack_piece(uint64_t first, uint64_t count, Scratch& scratch) const {
  const PackedBuffers buffers = {scratch.payload, scratch.scales, scratch.offsets};
  if (packer_) return packer_->pack_range(first, count, buffers);

  // A scale depends on its block's extremes alone, so those two stand for the rest of a long one.
  const ArrayRef& values = survey_.values;
  const Summary& block =
      grid_.row == values.count() ? survey_.all : survey_.long_rows[first / grid_.row];
  const MutableArrayRef piece(scratch.words, values.dtype, count + 2);
  const size_t size = size_of(values.dtype);
  std::memcpy(piece.data, values.bytes_at(first), count * size);
  uint64_t index = count;
  for (const double extreme : {block.low, block.high}) {
    const uint64_t code = encode(format_of(values.dtype), exact(extreme), Overflow::kSaturate).code;
    std::memcpy(piece.bytes_at(index++), &code, size);
  }
  return pack_into({piece.data, piece.dtype, piece.count}, format_, buffers, options_)
      .slice(0, count);
}

Tally Trial::loss_of(const ArrayRef& values, const PackedView& packed, Scratch& scratch) const {
  constexpr UnpackOptions kOptions = {Overflow::kNative, 1};
  const size_t count = values.count();
  packed.unpack({scratch.after, DType::kFloat64, count}, kOptions);
  if (survey_.has_long_integers) return loss_of_long_integers(values, packed, scratch);
  widen(values, scratch.before);
  Tally loss = compare(scratch.before, scratch.after, count, survey_.unit);
  if (!format_.is_scaled() || !holds_exactly(DType::kFloat32, format_of(values.dtype))) return loss;

  // Such an array is mostly unpacked to float32, which rounds each scaled value once more.
  packed.unpack({scratch.singles, DType::kFloat32, count}, kOptions);
  widen({scratch.singles, DType::kFloat32, count}, scratch.after);
  const Tally rounded = compare(scratch.before, scratch.after, count, survey_.unit);
  const double noise = std::max(loss.noise, rounded.noise);
  loss.add(rounded);
  loss.noise = noise;
  return loss;
}

Tally Trial::loss_of_long_integers(const ArrayRef& values, const PackedView& packed,
                                   Scratch& scratch) const {
  const size_t count = values.count();
  const auto wide = [](uint64_t word, bool is_signed) {
    return is_signed ? static_cast<long double>(static_cast<int64_t>(word)) : word;
  };
  const bool needs_codes = format_.is_linear() && !format_.is_scaled();
  const double step = needs_codes ? smallest_step(format_) : 0;
  if (needs_codes) {
    packed.as_integers().unpack({scratch.words, integer_dtype(64, format_.is_signed), count},
                                {.threads = 1});
  }
  Tally loss;
  for (size_t i = 0; i < count; ++i) {
    uint64_t word;
    std::memcpy(&word, values.bytes_at(0) + i * sizeof word, sizeof word);
    const long double value = wide(word, values.dtype == DType::kInt64);
    const long double result =
        needs_codes ? wide(scratch.words[i], format_.is_signed) * step : scratch.after[i];
    if (value == result) continue;
    const auto error = static_cast<double>(std::abs(value - result));
    loss.add({error, error / std::abs(static_cast<double>(value)), error * error, true});
  }
  return loss;
}

}  // namespace narrowcast::search
