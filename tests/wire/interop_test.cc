// Ordinary fields, against libprotobuf, through a Message, an owning message and a View.
#include <filesystem>
#include <fstream>
#include <random>

#include "three.nc.h"
#include "two.nc.h"
#include "wire/message_support.h"
#include "wire/stock.h"

namespace narrowcast {
namespace {

// Copies what a View shows into an owning message, which visits every byte of it.
struct Copier {
  template <class From, class To>
  void operator()(const Field&, const From& from, To& to) const {
    copy(from, to);
  }

  template <class From, class To>
  static void copy(const From& from, To& to) {
    if constexpr (Generated<From>) {
      Traits<From>::for_each(layout_of<From>(), Copier(), from, to);
    } else if constexpr (detail::OptionalSlot<From>) {
      if (from.has_value()) copy(*from, to.emplace());
    } else if constexpr (detail::MapSlot<To>) {
      for (const auto& entry : from) copy(entry.value, to[typename To::key_type(entry.key)] = {});
    } else if constexpr (!detail::ListSlot<To>) {
      to = from;
    } else if constexpr (detail::NumberSlot<typename To::value_type>) {
      for (const auto value : from) to.push_back(value);
      EXPECT_TRUE(detail::same(from.unpack(), to));
    } else {
      for (const auto& element : from) copy(element, to.emplace_back());
      EXPECT_EQ(from.size(), to.size());
    }
  }
};

template <class M>
Buffer through_view(Bytes bytes) {
  M copy;
  Copier::copy(view<M>(bytes), copy);
  return encode(copy);
}

template <class M>
void expect_as_stock(const Buffer& bytes) {
  const std::string_view type = layout_of<M>().name;
  const std::string refusal = error_of([&] { decode(loaded(type), bytes); });
  // These two have read all that came before, sound or not.
  static M reused;
  static Message reused_message(loaded(type));
  const std::string reused_refusal = error_of([&] { decode_into(bytes, reused); });
  EXPECT_EQ(reused_refusal, error_of([&] { decode<M>(bytes); }));
  EXPECT_EQ(error_of([&] { decode_into(bytes, reused_message); }), refusal);
  // Protobuf's conformance suite requires this refusal, which libprotobuf does not make.
  if (!stock::accepts(type, bytes) || refusal.ends_with("a tag has over 32 bits")) {
    EXPECT_NE(refusal, "");
    EXPECT_NE(error_of([&] { decode<M>(bytes); }), "");
    EXPECT_NE(error_of([&] { through_view<M>(bytes); }), "");
    const bool has_no_place = refusal.ends_with("required field is missing");
    EXPECT_TRUE(has_no_place || refusal.find("byte ") != std::string::npos) << refusal;
    return;
  }
  const Buffer again = encode(decode(loaded(type), bytes));
  EXPECT_EQ(encode(reused_message), again);
  EXPECT_EQ(reused, decode<M>(bytes));
  // Even libprotobuf's own copy may differ from `bytes`: it cuts an unknown enum short on reading.
  EXPECT_EQ(stock::difference(type, stock::rewrite(type, bytes), again), "");
  // Only a Message keeps the unknown fields of a map's entry, and a View keeps none.
  const std::string text = stock::to_text(type, encode(decode<M>(bytes)));
  EXPECT_EQ(decode<M>(again), decode<M>(bytes));
  EXPECT_EQ(decode(loaded(type), encode(decode<M>(bytes))), decode(loaded(type), bytes));
  if (type != "three.All") return;  // the group and the extension would be missed
  EXPECT_EQ(stock::to_text(type, through_view<M>(bytes)), text);
}

template <class M>
class Interop : public testing::Test {};
using Messages = testing::Types<three::nc::All, two::nc::Old>;
TYPED_TEST_SUITE(Interop, Messages);

TYPED_TEST(Interop, ReadsAndWritesRandomMessagesAsLibprotobufDoes) {
  const std::string_view type = layout_of<TypeParam>().name;
  TypeParam reused;
  for (uint64_t seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    const Buffer bytes = stock::random_message(type, seed);
    const Message message = decode(loaded(type), bytes);
    EXPECT_EQ(stock::first_misread(message, bytes), "");
    EXPECT_EQ(encoded_size(message), bytes.size());
    decode_into(bytes, reused);
    EXPECT_EQ(encode(reused), encode(message));
    EXPECT_EQ(encode(decode(layout_of<TypeParam>(), bytes)), encode(message));
    // A group is an unknown field to us, and so moves to the end.
    if (message.unknown_fields.empty()) {
      EXPECT_EQ(encode(message), bytes);
      EXPECT_EQ(through_view<TypeParam>(bytes), bytes);
    }
    expect_as_stock<TypeParam>(bytes);
  }
}

TYPED_TEST(Interop, MergesConcatenatedMessagesAsLibprotobufDoes) {
  const std::string_view type = layout_of<TypeParam>().name;
  for (uint64_t seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    expect_as_stock<TypeParam>(stock::random_message(type, seed) +
                               stock::random_message(type, seed + 1000));
  }
}

TYPED_TEST(Interop, AcceptsAndRefusesDamagedBytesAsLibprotobufDoes) {
  const std::string_view type = layout_of<TypeParam>().name;
  int refused = 0;
  constexpr int kTrials = 1500;
  for (uint64_t seed = 0; seed < kTrials && !this->HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    Buffer bytes = stock::random_message(type, seed);
    if (bytes.empty()) continue;
    const auto place = bytes.begin() + static_cast<ptrdiff_t>(random() % bytes.size());
    switch (random() % 5) {
      case 0: bytes.erase(place, bytes.end()); break;
      case 1: bytes.erase(place); break;
      case 2: bytes.insert(place, 1 + random() % 10, std::byte{0x80}); break;
      case 3: *place ^= std::byte(1 << random() % 8); break;
      default: bytes[random() % std::min<size_t>(bytes.size(), 20)] = std::byte(random());
    }
    refused += stock::accepts(type, bytes) ? 0 : 1;
    expect_as_stock<TypeParam>(bytes);
  }
  EXPECT_GT(refused, kTrials / 10);
  EXPECT_LT(refused, kTrials * 9 / 10);
}

TEST(Interop, TakesTheCornersOfTheEncodingAsLibprotobufDoes) {
  for (const char* hex : {
           "90 80 80 80 00 05",                    // a tag padded to 5 bytes
           "90 80 80 80 80 00 05",                 // and to 6
           "5a 81 80 80 80 00 61",                 // a length padded to 5 bytes
           "5a 81 80 80 80 80 00 61",              // and to 6
           "5a 81 80 80 80 10 61",                 // 2^32 + 1
           "10 ff ff ff ff ff ff ff ff ff 7f",     // a varint with bits past 64
           "10 ff ff ff ff ff ff ff ff ff ff 00",  // of 11 bytes
           "28 81 80 80 80 10",                    // too wide for a sint32
           "c0 a3 09 01",                          // field 19000
           "a3 06 08 01 a4 06",                    // an unknown group
           "a3 06 ac 06",                          // that ends as another
           "a3 06",                                // or not at all
           "a4 06",
           "00 00",
           "0e 00",
           "0d 01 02 03 04",  // a known field of another wire type
           "3a 05 01 02 03 04 05",
           "5a 03 ed a0 80",     // a surrogate
           "5a 02 c0 80",        // an overlong zero
           "5a 04 f4 90 80 80",  // past U+10FFFF
           "5a 04 f4 8f bf bf",
           "72 00",  // an entry with neither key nor value
       }) {
    SCOPED_TRACE(hex);
    expect_as_stock<three::nc::All>(from_hex(hex));
  }
}

TEST(Interop, TakesLongListsOfBoolsAsLibprotobufDoes) {
  std::mt19937_64 random(1);
  const auto flags = [&](int count, bool has_long_one) {
    Buffer bytes(count);
    for (std::byte& byte : bytes) byte = std::byte(random() % 2 * (random() % 128));
    if (has_long_one) bytes[count / 2] |= std::byte{0x80};
    return from_hex("4a") + Buffer{std::byte(count | 0x80), std::byte(count >> 7)} + bytes;
  };
  for (const int count : {1000, 128, 129, 191, 515}) {
    SCOPED_TRACE(count);
    expect_as_stock<three::nc::All>(flags(count, false));
    expect_as_stock<three::nc::All>(flags(count, true));
    expect_as_stock<three::nc::All>(flags(count, false) + flags(count, false));
  }
}

TEST(Interop, TakesLongUnpackedListsAsLibprotobufDoes) {
  std::mt19937_64 random(2);
  // A record's tag, and the size of its value unless that is a varint.
  const std::pair<const char*, size_t> fields[] = {
      {"10", 0}, {"30", 0}, {"3d", 4}, {"41", 8}, {"48", 0}};
  for (const auto& [tag, size] : fields) {
    Buffer bytes;
    for (int count = 1; count <= 530; ++count) {
      Buffer value(size != 0 ? size : 1 + random() % 10);
      for (std::byte& byte : value) byte = std::byte(random() | (size != 0 ? 0 : 0x80));
      value.back() &= std::byte{0x7f};
      bytes = std::move(bytes) + from_hex(tag) + value;
      if (count % 256 < 16 || count % 256 > 18) continue;
      SCOPED_TRACE(std::string(tag) + " times " + std::to_string(count));
      expect_as_stock<three::nc::All>(bytes);
      expect_as_stock<three::nc::All>(bytes + from_hex("1a0107") + bytes);
      expect_as_stock<three::nc::All>({bytes.begin(), bytes.end() - 1});
    }
  }
}

TEST(Interop, WritesUnpackedListsWithTagsOfEveryLengthAndNothingPastThem) {
  for (const auto& [number, tag] :
       {std::pair{"1", "08"}, {"16", "8001"}, {"536870911", "f8ffffff0f"}}) {
    for (const auto& [type, value] : {std::pair{"bool", "01"}, {"fixed32", "01020304"}}) {
      const Schema schema =
          Schema::parse(std::string("message M { repeated ") + type + " x = " + number + "; }");
      Buffer record = from_hex(tag) + from_hex(value);
      if (std::string_view(type) == "fixed32") record[0] |= std::byte{5};
      Buffer bytes;
      for (int count = 1; count <= 24; ++count) {
        bytes = std::move(bytes) + record;
        Buffer room(bytes.size() + 8, std::byte{0xee});
        encode_into(decode(schema.layout("M"), bytes), room);
        ASSERT_EQ(room, bytes + Buffer(8, std::byte{0xee})) << type << " " << number;
      }
    }
  }
}

TEST(Interop, TakesTheSameTextForUtf8AsLibprotobuf) {
  constexpr uint8_t kEdges[] = {0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0, 0xc1, 0xc2, 0xdf,
                                0xe0, 0xe1, 0xec, 0xed, 0xee, 0xef, 0xf0, 0xf1, 0xf3, 0xf4, 0xf5};
  std::mt19937_64 random(2);
  for (const uint8_t first : kEdges) {
    for (const uint8_t second : kEdges) {
      for (int more = 0; more < 3; ++more) {
        // Some cross the end of a block that is checked at once.
        std::string text(more == 1 ? random() % 40 : 124 + random() % 6, 'a');
        text.append({static_cast<char>(first), static_cast<char>(second)}).append(more, '\x80');
        text.append(random() % 2 * 140, 'z');
        Buffer bytes = encode(three::nc::Scalars{.data = text});
        bytes[1] = std::byte{15 << 3 | 2};  // the tag of `text`, after dropping a byte
        bytes.erase(bytes.begin());
        EXPECT_EQ(error_of([&] { view<three::nc::Scalars>(bytes); }).empty(),
                  stock::accepts("three.Scalars", bytes))
            << testing::PrintToString(text);
      }
    }
  }
}

TEST(Interop, RefusesAFieldNumberPastTheLargest) {
  const Buffer largest = from_hex("f8 ff ff ff 0f 05");
  EXPECT_EQ(encode(decode<three::nc::All>(largest)), largest);
  const Buffer past = from_hex("10 01 90 80 80 80 10 05");
  EXPECT_EQ(error_of([&] { decode<three::nc::All>(past); }), "byte 2: a tag has over 32 bits");
  expect_as_stock<three::nc::All>(past);
}

TEST(Interop, NestsAsDeepAsLibprotobuf) {
  for (const int depth : {kMaxNesting, kMaxNesting + 1}) {
    Buffer messages;
    Buffer groups;
    for (int i = 0; i < depth; ++i) {
      std::byte length[kMaxVarintBytes];
      messages =
          from_hex("92 01") + Buffer(length, write_varint(messages.size(), length)) + messages;
      groups = from_hex("a3 06") + groups + from_hex("a4 06");
    }
    for (const Buffer& bytes : {messages, groups}) {
      EXPECT_EQ(stock::accepts("three.All", bytes), depth == kMaxNesting);
      expect_as_stock<three::nc::All>(bytes);
    }
  }
}

TEST(Interop, KeepsNumbersThatAClosedEnumLacksAsUnknownFields) {
  const Buffer bytes = from_hex("08 05  1a 03 07 09 00  4a 01 78  40 02");
  const auto old = decode<two::nc::Old>(bytes);
  EXPECT_FALSE(old.level);
  EXPECT_EQ(old.packed_levels, (std::vector{two::nc::Level::HIGH, two::nc::Level::LOW}));
  EXPECT_EQ(old.blob, "x");
  EXPECT_EQ(view<two::nc::Old>(bytes).packed_levels.unpack(), old.packed_levels);
  expect_as_stock<two::nc::Old>(bytes);

  const Buffer entries = from_hex("18 00  22 04 08 01 10 01  22 04 08 02 10 09");
  const auto defaults = decode<two::nc::Defaults>(entries);
  EXPECT_EQ(defaults.modes, (std::map<int32_t, two::nc::Mode>{{1, two::nc::Mode::ON}}));
  EXPECT_EQ(view<two::nc::Defaults>(entries).modes.unpack().size(), 1U);
  EXPECT_EQ(encode(defaults), entries);
}

TEST(Interop, AnEntryKeepsTheNamedValueThatReplacedAnUnnamedOne) {
  const Message message =
      decode(loaded("two.Defaults"), from_hex("18 00  22 06 08 01 10 09 10 01"));
  EXPECT_EQ(encode(message), from_hex("18 00  22 04 08 01 10 01"));
}

TEST(Interop, EveryMessageOfOnnxsTestDataRoundTrips) {
  namespace fs = std::filesystem;
  const std::string include_dirs[] = {ONNX_PROTO_DIR};
  if (!fs::is_directory(ONNX_TEST_DATA) || !fs::is_directory(include_dirs[0])) {
    GTEST_SKIP() << "needs libonnx-dev and libonnx-testdata";
  }
  const Schema schema = Schema::load(SCHEMA_DIR "/onnx_containers.proto", include_dirs);
  int count = 0;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(ONNX_TEST_DATA)) {
    const fs::path& path = entry.path();
    if (path.extension() != ".onnx" && path.extension() != ".pb") continue;
    SCOPED_TRACE(path.string());
    Buffer bytes(fs::file_size(path));
    std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(bytes.data()), bytes.size());

    // A .pb file does not say what it holds, but only a container starts with its name.
    const bool is_container = !bytes.empty() && bytes[0] == std::byte{0x0a};
    const Layout& layout = schema.layout(path.extension() == ".onnx" ? "ModelProto"
                                         : is_container              ? "Container"
                                                                     : "TensorProto");
    const Message message = decode(layout, bytes);
    EXPECT_EQ(message.unknown_fields, "");
    EXPECT_EQ(stock::first_misread(message, bytes), "");
    const Buffer again = encode(message);
    EXPECT_EQ(again == bytes ? "" : stock::difference(layout.name, bytes, again), "");
    EXPECT_EQ(decode(layout, again), message);
    ++count;
  }
  EXPECT_GT(count, 1000);
}

}  // namespace
}  // namespace narrowcast
