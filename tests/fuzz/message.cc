// A byte that chooses the type, and a message: as a Message, a generated one and a View, against
// libprotobuf.
#include "fuzz/records.h"
#include "fuzz/root.h"
#include "root.nc.h"
#include "wire/stock.h"

namespace narrowcast::fuzz {
namespace {

// A View decodes a field only when it is visited.
struct Visitor {
  template <class Slot>
  void operator()(const Field& field, const Slot& slot) const {
    if constexpr (Generated<Slot>) {
      Traits<Slot>::for_each(layout_of<Slot>(), *this, slot);
    } else if constexpr (detail::kIsInstance<Slot, MapEntry>) {
      (*this)(field, slot.value);
    } else if constexpr (detail::OptionalSlot<Slot>) {
      if (slot.has_value()) (*this)(field, *slot);
    } else if constexpr (detail::kIsInstance<Slot, Repeated>) {
      size_t count = 0;
      for (const auto& element : slot) (*this)(field, element), ++count;
      require(count == slot.size(), "a View counts its elements");
      if constexpr (detail::NumberSlot<typename Slot::value_type>) slot.unpack();
    } else if constexpr (std::derived_from<Slot, ArrayView>) {
      const UnpackOptions options{Overflow::kNative, 1};
      const std::vector<double> by_pieces = slot.template unpack<double>(options);
      require(detail::same(by_pieces, slot.packed().template unpack<double>(options)) ||
                  slot.piece_count() > 1,
              "an array is its piece");
    } else if constexpr (detail::RecordsSlot<Slot>) {
      require(slot.to_vector(1).size() == slot.packed().count(), "records are their pieces");
    }
  }
};

// A message with many of its fields set.
std::string sample(const Layout& layout, bool is_ordinary) {
  if (is_ordinary) return std::string(text_of(stock::random_message(layout.name, 1)));
  std::string bytes;
  for (const std::string& text : root_samples()) bytes += text_of(encode(root_from_json(text)));
  return bytes;
}

template <class M>
void require_replaces(M used, Bytes bytes, const M& expected) {
  decode_into(bytes, used);
  require(used == expected, "nothing is left of a message that is read over");
}

template <class M>
void check(Bytes bytes, bool is_ordinary) {
  static const Layout& layout = root_schema().layout(layout_of<M>().name);
  std::optional<Message> ours;
  try {
    ours = decode(layout, bytes);
  } catch (const Error& error) {
    // Protobuf's conformance suite requires this refusal, which libprotobuf does not make.
    if (error.cause() == "a tag has over 32 bits") return;
  }
  const std::optional<M> generated = attempt([&] { return decode<M>(bytes); });
  const bool is_viewed = succeeds([&] { Visitor()({}, view<M>(bytes)); });
  const bool is_valid = stock::accepts(layout.name, bytes);
  if (is_ordinary) {
    require(ours.has_value() == is_valid, "we accept what libprotobuf does");
    require(generated.has_value() == is_valid, "generated code accepts what libprotobuf does");
  }
  if (!ours || !succeeds([&] { unpack_all(*ours); })) return;
  require(is_valid && generated && is_viewed, "every reader accepts it");

  static const Message used = decode(layout, bytes_of(sample(layout, is_ordinary)));
  static const M used_generated = decode<M>(encode(used));
  require_replaces(used, bytes, *ours);
  require_replaces(used_generated, bytes, *generated);

  const std::vector<std::byte> again = encode(*ours);
  require(again.size() == encoded_size(*ours), "the size is foretold");
  require(decode(layout, again) == *ours, "it reads back");
  require(decode<M>(again) == *generated, "generated code reads the same");
  require(decode(layout, encode(*generated)) == *ours, "generated code writes the same");
  if (is_ordinary) {
    require_same(stock::difference(layout.name, stock::rewrite(layout.name, bytes), again), "",
                 "the difference from libprotobuf");
  } else {
    require(stock::accepts(layout.name, again), "libprotobuf accepts what we write");
    succeeds(
        [&] { write_json(root_schema(), *ours, JsonStyle::kOneLine, [](std::string_view) {}); });
  }
}

}  // namespace

void run(std::string_view input) {
  switch (choose(input, 4)) {
    case 0: return check<three::nc::All>(bytes_of(input), true);
    case 1: return check<two::nc::Old>(bytes_of(input), true);
    default: return check<::fuzz::nc::Root>(bytes_of(input), false);
  }
}

std::vector<std::string> seeds() {
  std::vector<std::string> inputs;
  for (uint64_t seed = 0; seed < 40; ++seed) {
    const stock::Buffer bytes =
        stock::random_message(seed % 2 == 0 ? "three.All" : "two.Old", seed);
    inputs.push_back(static_cast<char>(seed % 2) + std::string(text_of(bytes).substr(0, 1000)));
  }
  for (const std::string& text : root_samples()) {
    const std::string bytes(text_of(encode(root_from_json(text))));
    inputs.insert(inputs.end(), {'\2' + bytes, '\2' + bytes + bytes});
  }
  return inputs;
}

extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  if (size == 0 || random() % 4 == 0) return LLVMFuzzerMutate(data, size, most);
  std::string message(data + 1, size - 1);
  mutate_message(message, random);
  return 1 + message.copy(data + 1, most - 1);
}

}  // namespace narrowcast::fuzz
