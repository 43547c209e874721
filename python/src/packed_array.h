// narrowcast.PackedArray. nb::cast(Packed(array)) makes one, and nb::try_cast finds one.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "arrays.h"
#include "narrowcast/pack/bare_layout.h"

namespace narrowcast {
class FileArray;
}

namespace narrowcast::python {

// Nothing here needs the GIL.
class Packed {
 public:
  struct Bare {
    Format format;
    Shape shape;
    BareLayout layout;
  };

  // `item` is what unpack() gives unless it is asked for something else.
  explicit Packed(const PackedArray& array, std::optional<io::ItemType> item = {});
  // Goes on sharing a whole array's memory even while its padding bits are not zero.
  static Packed sharing(const PackedArray& array, std::optional<io::ItemType> item);
  // Its data is verified when it is used.
  explicit Packed(const FileArray& array);
  // Throws Error unless `payload` has just the layout's size.
  Packed(const Bare& bare, Bytes payload, std::shared_ptr<const void> owner,
         std::optional<io::ItemType> item = {});

  // Whole, and sound if it is from a file. A bare payload becomes a dense copy.
  PackedArray array() const;
  // The same, but a bare payload stays as it is, as an array of bytes.
  PackedArray stored() const;
  // Values [first, first + count). Of a file, only they are read.
  PackedArray slice(uint64_t first, uint64_t count) const;
  // A dense array in which at least these runs of `length` values are sound.
  PackedArray dense_with(std::span<const int64_t> runs, uint64_t length) const;

  const Format& format() const { return bare_ ? bare_->format : array_.format(); }
  const Shape& shape() const { return bare_ ? bare_->shape : array_.shape(); }
  Encoding encoding() const { return array_.encoding(); }
  size_t size_bytes() const { return array_.size_bytes(); }
  const FileArray* file() const { return file_.get(); }
  const Bare* bare() const { return bare_.get(); }
  std::optional<io::ItemType> item() const { return item_; }

  // Where it is stored: memory that was made for it may be packed into again.
  enum class Home : uint8_t { kBorrowed, kOwn, kPinned };
  Home home() const { return home_; }
  void set_home(Home home) { home_ = home; }
  Packed pinned() const;

 private:
  PackedArray array_;
  std::optional<io::ItemType> item_;
  Home home_ = Home::kBorrowed;
  std::shared_ptr<const FileArray> file_;
  std::shared_ptr<const Bare> bare_;
};

inline bool is_bare(const BareLayout& layout) {
  return layout.lane_bits != 0 || layout.word_bits != 0 || layout.row_bits != 0;
}

// What an array that was packed from `source` unpacks to, if not to its type's natural dtype.
std::optional<io::ItemType> item_after(io::ItemType source, const Format& stored);

// The type that `dtype` names, or for None the array's own.
ValueType type_to_unpack(nb::handle dtype, const Format& format, std::optional<io::ItemType> item);
// Throws TypeError if `dtype` is given and is not the type of `out`.
void check_out_type(nb::handle dtype, const ValueType& out);

// Converts `packed` into `out`, of any type, and returns the array.
nb::object unpack_into(const PackedView& packed, OutputArray out,
                       const UnpackOptions& options = {});

// Raises FlushedToZeroWarning with the text, if there is one.
void warn_of_flush(const std::optional<std::string>& text);

// "PackedArray(ap_int<5>, shape=(3,), nbytes=2)", with `more` before the bracket.
nb::str describe_array(const char* name, const Format& format, const Shape& shape, size_t bytes,
                       const std::string& more = {});

// The class's other methods.
void bind_rows(nb::module_& module, nb::class_<Packed>& type);
void bind_sources(nb::module_& module, nb::class_<Packed>& type);

}  // namespace narrowcast::python
