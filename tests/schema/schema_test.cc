// Schema text to Layouts and to the plain form.
#include "narrowcast/schema/schema.h"

#include <gtest/gtest.h>

#include "narrowcast/number/named_formats.h"
#include "narrowcast/number/text.h"
#include "narrowcast/wire/dense_record.h"
#include "narrowcast/wire/record.h"

#include "schema/scratch_folder.h"

namespace narrowcast {
namespace {

Schema proto3(const std::string& text) { return Schema::parse("syntax = \"proto3\";\n" + text); }

std::string types_of(const Layout& layout) {
  std::string types;
  for (const Field& field : layout.fields) {
    types += (types.empty() ? "" : "; ") +
             (field.is_array() ? describe(field.format) : type_name(field));
  }
  return types;
}

TEST(Schema, PortsAndRecordsAreTheSameInBothForms) {
  const Schema short_form = proto3(R"(package p; message M {
    repeated Hit hits = 1 [encoding = DENSE, lanes = 4, shape = true, memory = RAM];
    string name = 2 [depth = 0];
    repeated int8 a = 3 [cast = FLOAT32, depth = 64];
    message Hit { bool is_real = 3; Place place = 2; ap_uint<11> energy = 1; }
  }
  message Place { float x = 1; sint64 y = 2; })");
  for (const Schema& schema : {short_form, Schema::parse(short_form.plain_files().back().text),
                               Schema::from_bytes(short_form.to_bytes())}) {
    const auto fields = schema.layout("M").fields;
    EXPECT_EQ(fields[0].port, (Port{.lanes = 4, .has_shape = true, .is_ram = true}));
    EXPECT_EQ(fields[1].port, (Port{.depth = 0}));
    EXPECT_EQ(fields[2].port, (Port{.depth = 64, .cast = Cast::kFloat32}));
    ASSERT_TRUE(fields[0].is_records());
    EXPECT_EQ(record_width(*fields[0].message), 108);
    std::string members;
    for (const RecordMember& member : record_members(*fields[0].message)) {
      members += member.path + "@" + std::to_string(member.offset) + " ";
    }
    EXPECT_EQ(members, "energy@0 place.x@11 place.y@43 is_real@107 ");
  }
}

constexpr char kShortForm[] = R"(// Kept.
syntax = "proto2";
package p; message M {
  repeated ap_fixed< 12 , -4 /* tiny */ > a = 1 [packed = true, deprecated = true, max_error = 1e-3];
  optional ap_int<5> b = 2 [default = -0x10, json_name = "B"];  // ap_int<5> stays
  repeated floatX<5,6> c = 3 [
    block = 16, offset = true, overflow = NATIVE ];
  oneof o { posit<8,0> d = 4; }
  map<string, ap_uint<33>> e = 5;
  optional string f = 6 [default = "ap_int<5> x = 1;"];
  optional group G = 7 { repeated mxint8 g = 1; }
})";

TEST(Schema, ThePlainFormChangesOnlyWhatItMust) {
  EXPECT_EQ(Schema::parse(kShortForm).plain_files().back().text, R"(// Kept.
syntax = "proto2";
package p;
import "narrowcast.proto"; message M {
  repeated narrowcast.pb.Array a = 1 [deprecated = true, (narrowcast.pb.field) = {type: "ap_fixed<12,-4>", max_error: 0.001}];
  optional sint32 b = 2 [default = -16, json_name = "B", (narrowcast.pb.field) = {type: "ap_int<5>"}];  // ap_int<5> stays
  repeated narrowcast.pb.Array c = 3 [(narrowcast.pb.field) = {type: "floatX<5,6>", block: 16, offset: true, overflow: NATIVE}];
  oneof o { uint32 d = 4 [(narrowcast.pb.field) = {type: "posit<8,0>"}]; }
  map<string, uint64> e = 5 [(narrowcast.pb.field) = {type: "ap_uint<33>"}];
  optional string f = 6 [default = "ap_int<5> x = 1;"];
  optional group G = 7 { repeated narrowcast.pb.Array g = 1 [(narrowcast.pb.field) = {type: "mxint8"}]; }
})");
}

TEST(Schema, TheShortFormThePlainFormAndTheBytesAgree) {
  const Schema short_form = Schema::parse(kShortForm);
  const std::string plain = short_form.plain_files().back().text;
  EXPECT_EQ(Schema::parse(plain).plain_files().back().text, plain);
  for (const Schema& schema :
       {short_form, Schema::parse(plain), Schema::from_bytes(short_form.to_bytes())}) {
    const Layout& layout = schema.layout("p.M");
    EXPECT_EQ(types_of(layout),
              "ap_fixed<12,-4>; ap_int<5>; floatx<5,6> scaled and offset per block of 16; "
              "posit<8,0>; map<string, ap_uint<33>>; string");
    EXPECT_EQ(layout.field("a").max_error, 0.001);
    EXPECT_EQ(layout.field("b").default_code, 0x10U);
    EXPECT_EQ(layout.field("b").json_name, "B");
    EXPECT_EQ(layout.field("c").overflow, Overflow::kNative);
    EXPECT_EQ(layout.oneofs[layout.field("d").oneof], "o");
    EXPECT_EQ(schema.to_bytes(), short_form.to_bytes());
  }
}

TEST(Schema, ADefaultIsRoundedOnceFromItsDigits) {
  const auto code_of = [](const std::string& type, const std::string& value) {
    const std::string text = "message M { optional " + type + " x = 1 [default = " + value + "]; }";
    return Schema::parse(text).layout("M").field("x").default_code;
  };
  EXPECT_EQ(code_of("ap_ufixed<64,0>", "0.1"), UINT64_MAX / 10);
  EXPECT_EQ(code_of("float16", "1.00048828125000000001"), 0x3c01U);  // just past a tie
  EXPECT_THROW(code_of("ap_uint<64>", "18446744073709551614.5"), SchemaError);
}

TEST(Schema, EveryNamedTypeIsAnArrayType) {
  for (const NamedFormat& named : kNamedFormats) {
    const Schema schema = proto3("message M { repeated " + std::string(named.name) + " x = 1; }");
    EXPECT_EQ(schema.layout("M").field("x").format, named.format);
  }
}

TEST(Schema, AUsersOwnTypeWinsWhereItIsVisible) {
  const ScratchFolder folder;
  folder.write("hidden.proto", "syntax = 'proto3'; package a; message int16 {}");
  folder.write("public.proto", "syntax = 'proto3'; package a; enum uint8 { Z = 0; }");
  folder.write("direct.proto",
               "syntax = 'proto3'; import public 'public.proto'; import 'hidden.proto';");
  const Schema schema = Schema::load(folder.write("main.proto", R"(
      syntax = "proto3"; package a.b; import "direct.proto";
      message M { float16 a = 1; int8 b = 2; uint8 c = 3; int16 d = 4; posit e = 5; posit<8,2> f = 6;
                  repeated bfloat16 g = 7; message int8 {} message narrowcast {} }
      message N { int8 a = 1; uint32 float16 = 2; }
      message float16 {} message posit {})"));
  EXPECT_EQ(types_of(schema.layout("M")),
            "a.b.float16; a.b.M.int8; a.uint8; int16; a.b.posit; posit<8,2>; bfloat16");
  EXPECT_EQ(types_of(schema.layout("N")), "int8; uint32");
}

TEST(Schema, IsNamedByItsPathBelowAnIncludeFolder) {
  const ScratchFolder folder;
  folder.write("lib/unit.proto",
               "\xef\xbb\xbfsyntax = 'proto3';\r\nmessage Unit { uint8 x = 1; }\r\n");
  const std::string path = folder.write("app/main.proto", R"(syntax = "proto3";
      import "lib/unit.proto"; import "google/protobuf/api.proto";
      message M { Unit unit = 1; google.protobuf.Api api = 2; })");
  const std::string include_dirs[] = {folder.path()};
  const Schema schema = Schema::load(path, include_dirs);
  EXPECT_EQ(schema.name(), "app/main.proto");
  EXPECT_EQ(schema.paths().size(), 2U);
  const Schema restored = Schema::from_bytes(schema.to_bytes());
  EXPECT_EQ(restored.name(), "app/main.proto");
  EXPECT_EQ(types_of(*restored.layout("M").field("unit").message), "uint8");
  EXPECT_EQ(restored.messages(), std::vector{restored.find("M")});
}

TEST(Schema, FindsAMessageByAnyEndOfItsNameThatIsUnique) {
  const Schema schema =
      proto3("package p; message A { message X {} message Y {} } message B { message X {} }");
  EXPECT_EQ(schema.layout("Y").name, "p.A.Y");
  EXPECT_EQ(schema.layout("B.X").name, "p.B.X");
  EXPECT_THROW(schema.layout("X"), Error);
  EXPECT_THROW(schema.layout("Z"), Error);
  EXPECT_EQ(schema.find("Y"), nullptr);
}

TEST(Schema, RefusesAnotherSchemasDescriptor) {
  const Schema schema = proto3("message M {}"), other = proto3("message M {}");
  const auto& descriptor = other.descriptor(other.layout("M"));
  EXPECT_EQ(&other.layout(descriptor), &other.layout("M"));
  EXPECT_THROW(schema.layout(descriptor), Error);
}

TEST(Schema, OnlyAMapHasAnEntry) {
  for (const char* text : {
           "message Lone { option map_entry = true; }",
           "message M { message E { option map_entry = true; int32 key = 1; M value = 2; } }",
           "message M { map<int32, int32> a = 1; repeated AEntry b = 2 [encoding = DENSE]; }",
       }) {
    EXPECT_THROW(proto3(text), SchemaError) << text;
  }
  // Only descriptors can make an entry's value a group: the label, and then the type, 11 or 10.
  const Schema schema = Schema::parse("message M { map<int32, M> a = 1; }");
  std::string bytes(text_of(schema.to_bytes()));
  bytes.at(bytes.find("\x20\x01\x28\x0b") + 3) = '\x0a';
  EXPECT_THROW(Schema::from_bytes(bytes_of(bytes)), SchemaError);
}

TEST(Schema, DamagedBytesAreRefusedOrMakeASchema) {
  const std::vector<std::byte> sound =
      Schema::parse("message M { map<int32, uint8> a = 1; }").to_bytes();
  int refused = 0;
  for (size_t i = sound.size() - 160; i < sound.size(); ++i) {
    std::vector<std::byte> bytes = sound;
    bytes[i] ^= std::byte(1 << i % 7);
    try {
      Schema::from_bytes(bytes);
    } catch (const SchemaError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 80);
  EXPECT_THROW(Schema::from_bytes({}), SchemaError);
}

}  // namespace
}  // namespace narrowcast
