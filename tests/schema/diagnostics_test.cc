// What a schema's faults are reported as. faults/expected.txt pins the reports for faults/*.proto.
#include <gtest/gtest.h>

#include <iterator>

#include "narrowcast/schema/schema.h"
#include "schema/scratch_folder.h"

namespace narrowcast {
namespace {

std::string read(const std::string& name) {
  std::ifstream file(FAULTS_DIR "/" + name);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::vector<Diagnostic> faults_of(const std::string& text, const std::string& name = "s.proto") {
  try {
    Schema::parse(text, name);
  } catch (const SchemaError& error) {
    return error.diagnostics();
  }
  return {};
}

std::string repeated(const std::string& text, size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

// A line of expected.txt starts its report; libprotobuf's versions end some in their own ways.
TEST(Diagnostics, GiveThePlaceAndAFixForEveryFaultInAFile) {
  std::istringstream expected(read("expected.txt"));
  std::string line;
  for (const std::string name :
       {"clashes.proto", "imports.proto", "option_uses.proto", "option_values.proto", "ports.proto",
        "records.proto", "syntax.proto", "types.proto"}) {
    for (const Diagnostic& fault : faults_of(read(name), name)) {
      std::getline(expected, line);
      EXPECT_EQ(std::string(SchemaError({fault}).what()).substr(0, line.size()), line);
      EXPECT_NE(line, "") << fault.message;
    }
  }
  EXPECT_FALSE(std::getline(expected, line)) << line;
}

TEST(Diagnostics, NameTheImportThatIsAtFaultOnce) {
  const ScratchFolder folder;
  const std::string bad =
      folder.write("bad.proto", "syntax = 'proto3';\nmessage B { int5 x = 1; }");
  folder.write("middle.proto", "import 'bad.proto';");
  try {
    Schema::load(folder.write("top.proto", "import 'middle.proto'; import 'bad.proto';"));
    FAIL();
  } catch (const SchemaError& error) {
    EXPECT_EQ(error.what(), bad + ":2:13: \"int5\" is not defined; did you mean ap_int<5>?");
  }
  EXPECT_THROW(Schema::load(folder.path()), SchemaError);
  EXPECT_THROW(Schema::load(folder.path() + "/absent.proto"), SchemaError);
}

TEST(Diagnostics, InputPastALimitIsRefusedQuickly) {
  EXPECT_EQ(faults_of(std::string(kMaxSchemaBytes + 1, ' ')).at(0).message,
            "a schema file may have at most 16 MiB");
  for (const std::string& deep :
       {repeated("message M {", 100'000), "option (x) = {" + repeated("a <", 100'000),
        repeated("message M { > ", 100'000)}) {
    EXPECT_EQ(faults_of(deep).at(0).message, "brackets are nested more than 100 deep");
  }
  EXPECT_EQ(faults_of("message M {" + repeated("optional ap_int<0> x = 1;", 2000) + "}").size(),
            26U);
}

TEST(Diagnostics, EveryPrefixOfASchemaIsReadOrRefusedWithAPlace) {
  const std::string text = R"(syntax = "proto2"; import "narrowcast.proto"; message M {
      map<int32, ap_fixed<8,-1>> a = 1 [overflow = NATIVE]; oneof o { group G = 2 { } }
      optional uint32 b = 3 [default = 1, (narrowcast.pb.field) = {type: "uint8"}]; })";
  EXPECT_TRUE(faults_of(text).empty());
  for (size_t size = 0; size < text.size(); ++size) {
    for (const Diagnostic& fault : faults_of(text.substr(0, size)))
      EXPECT_GE(fault.line, 1) << size;
  }
}

}  // namespace
}  // namespace narrowcast
