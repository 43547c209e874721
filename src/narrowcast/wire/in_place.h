// Encodes and decodes a Message around its long arrays, which go straight between the caller's
// memory and the bytes, as they do with a generated Writer and View.
#pragma once

#include <functional>
#include <span>
#include <variant>

#include "narrowcast/wire/message.h"
#include "narrowcast/wire/repeated.h"

namespace narrowcast {

// Whether a field is a narrow array, or repeated numbers that need no look at each.
bool can_stay_in_place(const Field& field);

// For one such field of the outermost message, which the Message must leave absent. Ordinary
// numbers must be aligned and of the type that Message::numbers gives.
struct LentArray {
  const Field* field = nullptr;
  ArrayRef values;
};

size_t encoded_size(const Message& message, std::span<const LentArray> arrays,
                    const EncodeOptions& options);
// Asks `room` for the size that it needs, and returns that size. Throws Error if it gets less.
size_t encode_with(const Message& message, std::span<const LentArray> arrays,
                   const EncodeOptions& options, const std::function<MutableBytes(size_t)>& room);

// One such field of the outermost message, where it lies in the bytes.
class FoundArray {
 public:
  explicit FoundArray(const Field& field);

  const Field& field() const { return *field_; }
  Shape shape() const;
  // As ArrayView's. Ordinary numbers are converted too, if `out` is of another type.
  void unpack(const MutableArrayRef& out, const UnpackOptions& options = {}) const;

  // For the codec.
  auto& view() { return view_; }

 private:
  const Field* field_;
  std::variant<ArrayView, Repeated<int32_t>, Repeated<uint32_t>, Repeated<int64_t>,
               Repeated<uint64_t>, Repeated<float>, Repeated<double>>
      view_;
};

// Fills in `arrays` anew, and leaves their fields absent in the Message.
Message decode_around(const Layout& layout, Bytes bytes, std::span<FoundArray> arrays,
                      const DecodeOptions& options = {});

}  // namespace narrowcast
