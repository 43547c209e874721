// Protobuf's JSON: what is accepted can be encoded, printed and read again.
#include "fuzz/root.h"
#include "fuzz/tokens.h"
#include "narrowcast/number/named_formats.h"

namespace narrowcast::fuzz {
namespace {

// Packing such values again chooses new scales.
bool has_scales(Message& message) {
  bool found = false;
  message.for_each_array([&](Message& owner, const Field& field, const std::string&) {
    found = found || (field.format.is_scaled() && owner.has(field));
  });
  return found;
}

void check(Message message) {
  const std::vector<std::byte> bytes = encode(message);
  require(decode(message.layout(), bytes) == message, "the bytes read back");
  const std::string text = to_json(root_schema(), message);
  if (has_scales(message) || text.find("@type") != std::string::npos) {
    succeeds([&] { root_from_json(text); });
  } else {
    require_same(to_json(root_schema(), root_from_json(text)), text, "the text, read and printed,");
  }
}

}  // namespace

void run(std::string_view input) {
  const EncodeOptions choices[] = {{},
                                   {},
                                   {.overflow = Overflow::kSaturate},
                                   {.overflow = Overflow::kNative},
                                   {.max_error = 0.25}};
  const EncodeOptions& options = choices[input.size() % std::size(choices)];
  if (auto message = attempt([&] { return root_from_json(input, {options}); })) {
    return check(*std::move(message));
  }
  // The other ways in, which take some of what that one refuses.
  succeeds([&] {
    if (input.size() % 2 == 0) {
      const Format format = kNamedFormats[input.size() / 2 % std::size(kNamedFormats)].format;
      arrays_from_json(input, format, options, [](std::string_view) { return true; });
    } else {
      for_each_json_message(root_schema(), root_schema().layout("fuzz.Root"), input, {options},
                            [](const Message&) {});
    }
  });
}

std::vector<std::string> seeds() {
  std::vector<std::string> texts = root_samples();
  texts.insert(texts.end(), {R"({"a": [[1, 2], [3, 4]], "b": 0.5})", R"([{}, {"boxed": 1}] {})"});
  return texts;
}

extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t most, unsigned seed) {
  static TokenMutator mutate;
  return mutate(data, size, most, seed);
}

}  // namespace narrowcast::fuzz
