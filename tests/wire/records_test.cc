// Dense records in messages. Their bits and ids here were worked out from docs/wire-format.md.
#include <gmock/gmock.h>

#include "events.nc.h"
#include "narrowcast/schema/json/json.h"
#include "wire/message_support.h"
#include "wire/stock.h"

namespace narrowcast {
namespace {

using events::nc::Event;
using events::nc::Hit;
using events::nc::Track;
using testing::ElementsAre;
using testing::HasSubstr;

const std::vector<Hit> kHits = {{.is_real = true, .energy = 1, .x = -0.25},
                                {.energy = 2047, .x = 1},
                                {.is_real = true, .energy = 1024, .x = -4}};
const std::vector<int16_t> kEnergies = {1, 2047, 1024};
const std::vector<float> kXs = {-0.25, 1, -100};
const std::vector<uint8_t> kTruths = {1, 0, 1};
const std::vector<Column> kColumns = {{"x", kXs}, {"energy", kEnergies}, {"is_real", kTruths}};

// The records are 0x1f801, 0x027ff and 0x18400.
const std::string kFormat = "format: 1126482054 ";
const std::string kBits = R"(bits: "\x01\xf8\xff\x4f\x00\x10\x06")";

Buffer stock_event(const std::string& text) { return stock::encode("events.Event", text); }
Buffer stock_piece(const std::string& text) { return stock_event("hits {" + kFormat + text + "}"); }

const Schema& schema() {
  static const Schema events = Schema::load(SCHEMA_DIR "/events.proto");
  return events;
}

TEST(Records, AreWrittenAsStockProtobufWritesThePlainForm) {
  const Buffer expected = stock_piece("count: 3 " + kBits);
  EXPECT_EQ(encode(Writer<Event>{.hits = kHits}), expected);
  EXPECT_EQ(encode(Writer<Event>{.hits = kColumns}), expected);
  EXPECT_EQ(
      encode(Writer<Event>{.hits = {{"x", kXs}, {"energy", kEnergies}, {"is_real", kTruths}}}),
      expected);
  EXPECT_EQ(encode(Event{.hits = kHits}), expected);
  EXPECT_EQ(encode(Writer<Event>{.hits = Records<Hit>(kColumns)}), expected);

  Message message(schema().layout("Event"));
  message.set_records(message.field("hits"), kColumns);
  EXPECT_EQ(encode(message), expected);
  EXPECT_EQ(message.size(message.field("hits")), 3);
  EXPECT_EQ(decode(message.layout(), expected), message);
  EXPECT_EQ(message.field("hits").port, Fields<Event>::hits.port);
  EXPECT_EQ(message.field("gain").port, Fields<Event>::gain.port);

  EXPECT_EQ(encode(Writer<Event>{.hits = {kHits, {3, 1}}}),
            stock_piece("count: 3 shape: [3, 1] " + kBits));
  EXPECT_EQ(encode(Writer<Event>{.hits = {std::vector<Hit>(), {0, 5}}}),
            stock_piece("shape: [0, 5]"));
  EXPECT_EQ(encode(Event{.hits = std::vector<Hit>()}), Buffer());
}

template <class Hits>
void expect_hits(const Hits& hits) {
  EXPECT_EQ(hits.to_vector(), kHits);
  for (size_t i = 0; i < kHits.size(); ++i) EXPECT_EQ(hits[i], kHits[i]);
  EXPECT_EQ(hits.template unpack<int16_t>("energy"), kEnergies);
  EXPECT_THAT(hits.template unpack<double>("x"), ElementsAre(-0.25, 1, -4));
  EXPECT_EQ(error_of([&] { hits[3]; }), "index 3: there are only 3 records");
  EXPECT_THAT(error_of([&] { hits.template unpack<int8_t>("energy"); }),
              HasSubstr("energy, index 1: 2047"));
  EXPECT_THAT(error_of([&] { hits.template unpack<int>("y"); }),
              HasSubstr("it has energy, x, is_real"));
}

TEST(Records, AreReadWholeOrFromPieces) {
  const std::string one = R"(count: 1 bits: "\x01\xf8\x01")";
  const std::string two = R"(count: 2 bits: "\xff\x27\x00\x08\x03")";
  const Buffer name = stock_event("name: 'between'");
  for (const auto& [bytes, shape] : std::vector<std::pair<Buffer, Shape>>{
           {stock_piece("count: 3 " + kBits), 3},
           {stock_piece(one) + name + stock_piece("") + stock_piece(two) + stock_piece(""), 3},
           {stock_piece("shape: [1, 3] " + one) + stock_piece(two), {1, 3}},
           {stock_piece("shape: [1, 1] " + one) + stock_piece("shape: [2, 1] " + two), {3, 1}}}) {
    const View<Event> seen = view<Event>(bytes);
    const Event owned = decode<Event>(bytes);
    expect_hits(seen.hits);
    expect_hits(owned.hits);
    EXPECT_EQ(seen.hits.shape(), shape);
    EXPECT_EQ(owned.hits, Records<Hit>({kHits, shape}));
    EXPECT_EQ(find_records(bytes, Fields<Event>::hits).packed(), owned.hits);
    EXPECT_EQ(seen.tracks.unpack<double>("time").size() + owned.tracks.to_vector().size(), 0);

    const Message message = decode(schema().layout("Event"), bytes);
    const RecordArray records = message.records(message.field("hits"));
    EXPECT_EQ(records, owned.hits);
    EXPECT_EQ(encode(record_at(records, 2)), encode(kHits[2]));
    EXPECT_EQ(records.column("x").shape(), shape);
  }
}

TEST(Records, NestAndHoldOrdinaryNumbersAtFullWidth) {
  std::vector<Track> tracks(300'000);
  tracks[1] = {
      .first = kHits[0], .time = -2, .id = INT64_MIN + 1, .kind = Track::Kind::MUON, .weight = 1};
  tracks.back() = tracks[1];
  const Event event{.tracks = Records<Track>(tracks, {.threads = 2})};
  // The second record starts at bit 193.
  EXPECT_EQ(Buffer(&event.tracks.payload()[24], &event.tracks.payload()[49]),
            from_hex("02f003000000000000000700000000000000feffffff03f000"));

  const Buffer bytes = encode(Event{.parts = {event}});
  const Event copy = decode<Event>(bytes).parts.at(0);
  EXPECT_EQ(copy, event);
  const std::vector<Track> found = copy.tracks.to_vector(2);
  EXPECT_EQ(found.back(), tracks.back());
  EXPECT_EQ(found[0].first, Hit());
  EXPECT_EQ(copy.tracks.unpack<float>("first.x").back(), -0.25);
  EXPECT_EQ(copy.tracks.unpack<int64_t>("id")[1], INT64_MIN + 1);
}

TEST(Records, ThatCannotBeWrittenAreRefusedWithTheirPlace) {
  const auto error = [](const Writer<Event>& event) { return error_of([&] { encode(event); }); };
  const std::vector<int> large = {0, 0, 2048};
  EXPECT_THAT(error({.hits = {{"x", kXs}, {"energy", large}, {"is_real", kTruths}}}),
              HasSubstr("field hits.energy, index 2: 2048 is outside"));
  EXPECT_THAT(error({.hits = {{"x", kXs}, {"energy", large}}}),
              HasSubstr("field hits.is_real: this member has no column"));
  EXPECT_THAT(error({.hits = {{"x", kXs}, {"x", kXs}}}), HasSubstr("hits.x: this member has two"));
  EXPECT_THAT(error({.hits = {{"x", kXs}, {"energy", {large, {1, 3}}}}}),
              HasSubstr("shape 1 x 3, but x has 3"));
  EXPECT_THAT(error_of([] { encode(Writer<Event>{.hits = kColumns}, {.max_error = 1}); }),
              HasSubstr("field hits.x, index 2: -100 becomes -4"));

  const std::vector<readings::nc::Reading> readings = {{.level = -5}, {}};
  EXPECT_EQ(error({.readings = readings}),
            "field readings.level, index 1: this required field is missing");
  EXPECT_THAT(error({.readings = Records<Hit>(kHits)}),
              HasSubstr("these are dense records of events.Hit"));
  const std::vector<Hit> newer = {{.unknown_fields = "\x20\x01"}};
  EXPECT_THAT(error({.hits = newer}),
              HasSubstr("field hits, index 0: the record has unknown fields"));
}

TEST(Records, ThatAreMalformedAreRefusedWithTheirPlace) {
  const Buffer same_width = stock_event("readings {" + kFormat + "count: 3 " + kBits + "}");
  for (const auto& [bytes, text] : std::vector<std::pair<Buffer, std::string>>{
           {stock_piece("count: 4 " + kBits),
            "field hits, byte 0: 4 records of 17 bits need 9 bytes, but there are 7"},
           {stock_piece(R"(count: 1 bits: "\0\0\2")"), "the bits after the last of 1 values"},
           {stock_piece("count: 72057594037927936"), "past all limits"},
           {stock_piece("count: 1 varints: 1"), "has only bits"},
           {stock_piece("count: 3 shape: 4 " + kBits), "the shape calls for 4 values"},
           {stock_piece(R"(count: 1 scalar: true bits: "\0\0\0")"), "1 to 31 axes, not 0"},
           {stock_event("hits { format: 81 }"),
            "is ap_uint<11>, but the schema says dense records"},
           {same_width, "the data is dense records with other fields (17 bits)"}}) {
    EXPECT_THAT(error_of([&] { view<Event>(bytes); }), HasSubstr(text));
    EXPECT_THAT(error_of([&] { decode<Event>(bytes); }), HasSubstr(text));
    EXPECT_THAT(error_of([&] { decode(schema().layout("Event"), bytes); }), HasSubstr(text));
  }
}

TEST(Records, InAViewThatAnErrorLeftUnfinishedAreEmpty) {
  View<Event> event;
  const Buffer bytes = stock_piece("count: 3 " + kBits) + from_hex("00");
  EXPECT_NE(error_of([&] { decode_into(bytes, event); }), "");
  EXPECT_EQ(event.hits.shape(), Shape(0));
  EXPECT_THAT(event.hits.to_vector(), ElementsAre());
}

TEST(Records, AreNotUnpackedAsAnArray) {
  const Buffer bytes = stock_piece("count: 3 " + kBits);
  EXPECT_THAT(error_of([&] { find_array(bytes, Fields<Event>::hits).unpack<int>(); }),
              HasSubstr("unpacked by member"));
}

TEST(Records, AreListsOfObjectsInJson) {
  const Layout& layout = schema().layout("Event");
  const std::string text =
      R"({"hits": [[{"energy": 1, "x": -0.25, "isReal": true}, {"energy": 2047, "x": 1}, )"
      R"({"energy": 1024, "x": -4, "isReal": true}]]})";
  const Buffer bytes = stock_piece("count: 3 shape: [1, 3] " + kBits);
  EXPECT_EQ(encode(from_json(schema(), layout, text)), bytes);
  EXPECT_EQ(to_json(schema(), decode(layout, bytes), JsonStyle::kOneLine), text);
  EXPECT_THAT(error_of([&] { from_json(schema(), layout, R"({"hits": [{}, {"energy": -1}]})"); }),
              HasSubstr("hits[1].energy"));
  EXPECT_THAT(error_of([&] { from_json(schema(), layout, R"({"hits": {}})"); }),
              HasSubstr("a list"));
}

}  // namespace
}  // namespace narrowcast
