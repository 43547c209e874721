// The .ncast file through its C++ interface. tests/cli compares its bytes with the specification.
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <random>
#include <thread>

#include "narrowcast/number/named_formats.h"
#include "narrowcast/number/text.h"
#include "narrowcast/wire/file/ranges.h"
#include "narrowcast/wire/file/reader.h"
#include "narrowcast/wire/file/writer.h"

namespace narrowcast {
namespace {

using Texts = std::vector<std::string>;

const FileSchema kSchema = {{std::byte{1}, std::byte{2}}, "survey.Tile"};

std::vector<float> ramp(size_t count) {
  std::vector<float> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = static_cast<float>(i * 7 % 100);
  return values;
}

Texts records_of(const FileReader& file) {
  Texts records;
  file.for_each_record([&](const FileRecord& record) {
    for (const FileArray& array : record.arrays) array.packed();
    records.emplace_back(text_of(record.message));
  });
  return records;
}

void read_all(const std::vector<std::byte>& bytes) {
  const FileReader file(Mapping(bytes), "test");
  records_of(file);
  for (const FileArray& array : file.arrays()) array.packed();
}

template <class Action>
std::string error_of(const Action& action) try {
  action();
  return "";
} catch (const Error& error) {
  return error.what();
}

class FileTest : public testing::Test {
 protected:
  ~FileTest() override { std::remove(path_.c_str()); }

  std::vector<std::byte> contents() const {
    const Mapping file = Mapping::open(path_);
    return {file.bytes().begin(), file.bytes().end()};
  }

  void replace_contents(Bytes bytes) const {
    std::ofstream(path_, std::ios::binary) << text_of(bytes);
  }

  FileArray stored(const PackedView& array) const {
    std::remove(path_.c_str());  // replacing it would wait for the disk
    FileWriter writer(path_);
    writer.add_array("a", array);
    writer.finish();
    return FileReader(path_).array("a");
  }

  // Returns the size of the file after each record.
  std::vector<size_t> record_a_bit_of_everything() const {
    const PackedArray array =
        pack(ramp(21), parse_format("ap_int<5>").scaled(Scale::kBlock, 8, true));
    FileWriter file = FileWriter::live(path_, kSchema);
    std::vector<size_t> ends;
    file.add_record(bytes_of("first"));
    ends.push_back(contents().size());
    file.add_array("named", array);
    file.begin_array({"field", {3}, array.format(), 21, Encoding::kDense, array.payload().size()});
    file.add_range(array);
    file.end_array();
    file.add_record({});
    ends.push_back(contents().size());
    file.finish();
    return ends;
  }

  std::string path_ = testing::TempDir() + std::to_string(getpid()) + ".ncast";
};

TEST_F(FileTest, NamedArraysComeBackAlignedAndOutliveTheReader) {
  const std::vector<float> values = ramp(600);
  const ArrayRef grid(values, {20, 30});
  const std::vector<std::pair<std::string, PackedArray>> arrays = {
      {"encoder.layer.0.weight", pack(grid, parse_format("ap_fixed<12,8,AP_RND,AP_SAT>"))},
      {"", pack(grid, parse_format("ap_uint<9>"), {.encoding = Encoding::kVarint})},
      {"rows", pack(grid, parse_format("posit<7,1>").scaled(Scale::kRow, 0, true))},
      {"mx", pack(grid, parse_format("mxint8"))},
      {"none", pack(std::vector<float>(), kFloat16.scaled(Scale::kArray))},
  };
  FileWriter writer(path_);
  for (const auto& [name, array] : arrays) writer.add_array(name, array, "float32");
  EXPECT_NE(access(path_.c_str(), F_OK), 0);
  writer.finish();

  for (const auto& [name, array] : arrays) {
    const PackedArray found = FileReader(path_).array(name).packed();
    EXPECT_TRUE(found == array) << name;
    EXPECT_TRUE(found.format() == array.format()) << name;
    EXPECT_EQ(reinterpret_cast<uintptr_t>(found.payload().data()) % 64, 0U) << name;
  }
}

TEST_F(FileTest, ASliceIsStoredAsAnArrayOfItsOwn) {
  const PackedArray whole = pack(ramp(100), parse_format("ap_int<5>").scaled(Scale::kBlock, 8));
  FileWriter writer(path_);
  writer.add_array("part", whole.slice(3, 50));
  writer.finish();
  EXPECT_EQ(FileReader(path_).array("part").packed().unpack<float>(),
            whole.slice(3, 50).unpack<float>());
}

TEST_F(FileTest, ASliceVerifiesOnlyWhatItTouches) {
  constexpr uint64_t kMib = 1 << 20;
  FileWriter writer(path_);
  writer.add_array("a", pack(std::vector<uint8_t>(3 * kMib, 5), parse_format("uint8")));
  writer.finish();
  std::vector<std::byte> bytes = contents();
  bytes[kMib + kMib / 2] = std::byte{6};
  const FileArray array = FileReader(Mapping(bytes), "test").array("a");
  EXPECT_EQ(array.slice(0, kMib)[7], 5);
  EXPECT_EQ(array.slice(2 * kMib, kMib)[7], 5);
  EXPECT_THROW(array.slice(kMib - 1, 2), Error);
  EXPECT_THROW(array.packed(), Error);
}

TEST_F(FileTest, UnpackingByReadingGivesWhatUnpackingInPlaceDoes) {
  std::mt19937 random(3);
  std::vector<float> values(size_t{1001} * 999);
  for (float& value : values) value = static_cast<float>(random() >> (10 + random() % 20));
  const Format scaled = parse_format("ap_int<19>");
  for (const Format& format :
       {kFloat32, parse_format("ap_uint<23>"), parse_format("ap_int<61>"), parse_format("mxint8"),
        scaled.scaled(Scale::kBlock, 7, true), scaled.scaled(Scale::kArray)}) {
    for (const Encoding encoding : {Encoding::kDense, Encoding::kVarint}) {
      if (format.is_mx() && encoding == Encoding::kVarint) continue;
      const PackedArray packed = pack({values, {1001, 999}}, format, {.encoding = encoding});
      const std::vector<float> expected = packed.unpack<float>();
      const FileArray array = stored(packed);
      for (const int threads : {1, 7}) {
        std::vector<float> found(values.size());
        array.unpack(found, {.threads = threads});
        EXPECT_TRUE(found == expected) << describe(format);
        std::remove(path_.c_str());  // which leaves the mapping to read
      }
    }
  }
  stored(pack(std::vector<float>(), kFloat16.scaled(Scale::kArray))).unpack(std::vector<float>());
}

TEST_F(FileTest, UnpackingByReadingPlacesFaultsAsUnpackingInPlaceDoes) {
  std::vector<uint16_t> values(1'500'000, 5);
  values[1'200'000] = 300;
  std::vector<uint8_t> out(values.size());
  const auto expect_alike = [&](const FileArray& array) {
    const std::string message = error_of([&] { array.unpack(out); });
    EXPECT_NE(message, "");
    EXPECT_EQ(message, error_of([&] { array.packed().unpack(out); }));
  };
  const Format format = parse_format("ap_uint<9>");
  expect_alike(stored(pack(values, format)));
  const PackedArray varints = pack(values, format, {.encoding = Encoding::kVarint});
  expect_alike(stored(varints));
  // A varint that is too large, and one that runs into the next.
  for (const auto& [at, byte] : {std::pair(1'200'001, 0x7f), {(1 << 20) - 1, 0x85}}) {
    std::vector<std::byte> payload(varints.payload().begin(), varints.payload().end());
    payload[1'200'000] = std::byte{0x85};
    payload[1'200'001] = std::byte{0};
    payload[at] = static_cast<std::byte>(byte);
    expect_alike(stored({format, values.size(), {Encoding::kVarint, payload}}));
  }
  values[1'200'000] = 5;
  stored(pack(values, format.scaled(Scale::kBlock, 16)));
  for (const size_t at : {1000, 1'500'000, 2'000'000}) {  // the last is a scale
    std::vector<std::byte> bytes = contents();
    bytes[at] ^= std::byte{1};
    expect_alike(FileReader(Mapping(bytes), "test").array("a"));
  }
}

TEST_F(FileTest, AFileThatIsCutDuringUnpackingIsAnError) {
  std::vector<float> values = ramp(4'000'000);
  const FileArray array = stored(pack(values, kFloat16));
  const Mapping file = Mapping::open(path_);
  const MappingReader reader(file);
  std::atomic<bool> has_begun = false;
  const std::jthread cutter([&] {
    has_begun.wait(false);
    EXPECT_EQ(truncate(path_.c_str(), 5000), 0);
  });
  const std::string message = error_of([&] {
    for (;;) {
      array.unpack(values);
      has_begun = true;
      has_begun.notify_one();
    }
  });
  has_begun = true;
  has_begun.notify_one();
  EXPECT_EQ(message, path_ + ": byte 5000: the file was cut short after it was opened");
  std::array<std::byte, 10> room{};
  EXPECT_EQ(error_of([&] { reader.copy(file.bytes().last(10), room.data()); }), message);
}

TEST_F(FileTest, AFileThatIsOverwrittenDuringUnpackingGivesNoWrongValue) {
  const PackedArray packed = pack(ramp(4'000'000), kFloat16);
  const std::vector<float> expected = packed.unpack<float>();
  const FileArray array = stored(packed);
  std::vector<float> values(expected.size());
  array.unpack(values);  // which leaves it verified
  const std::jthread writer([&] {
    std::fstream(path_, std::ios::in | std::ios::out).seekp(-5000, std::ios::end) << "changed";
  });
  const std::string message = error_of([&] {
    do {
      array.unpack(values, {.threads = 1});
    } while (values == expected);
  });
  EXPECT_TRUE(message.ends_with("fail their checksum")) << message;
}

TEST_F(FileTest, AWriterThatFailedOnceNeverReplacesTheOldFile) {
  const PackedArray array = pack(ramp(1 << 20), parse_format("uint8"));
  stored(array.slice(0, 8));
  const std::vector<std::byte> before = contents();
  FileWriter writer(path_);
  writer.begin_array({"a", {}, array.format(), array.count(), Encoding::kDense, array.count()});
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit low = {1000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &low);
  const std::string failure = error_of([&] { writer.add_range(array); });
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_EQ(failure, path_ + ": cannot write: File too large");
  const auto try_again = [&] {
    writer.add_range(array);
    writer.end_array();
    writer.finish();
  };
  EXPECT_EQ(error_of(try_again), path_ + ": an earlier write has failed");
  EXPECT_EQ(contents(), before);
}

TEST_F(FileTest, EveryChangedByteIsNoticedAndNeverTakenForACut) {
  record_a_bit_of_everything();
  const std::vector<std::byte> good = contents();
  read_all(good);
  for (size_t i = 0; i < good.size(); ++i) {
    std::vector<std::byte> bad = good;
    bad[i] ^= static_cast<std::byte>(1 << i % 8);
    try {
      read_all(bad);
      ADD_FAILURE() << "byte " << i;
    } catch (const Error& error) {
      EXPECT_LE(error.byte_offset().value_or(SIZE_MAX), i) << error.what();
      EXPECT_EQ(error.cause().find("cut off"), std::string::npos) << error.what();
    }
  }
}

TEST_F(FileTest, EveryCutIsRefusedButItsWholeRecordsAreRecovered) {
  const std::vector<size_t> ends = record_a_bit_of_everything();
  const std::vector<std::byte> good = contents();
  for (size_t size = 16; size < good.size(); ++size) {
    const std::vector<std::byte> cut(good.data(), good.data() + size);
    EXPECT_THROW(read_all(cut), Error) << size;
    const FileReader file = FileReader::recover(Mapping(cut), "test");
    Texts expected = {"first", ""};
    expected.resize((size >= ends[0]) + (size >= ends[1]));
    EXPECT_EQ(records_of(file), expected) << size;
    EXPECT_TRUE(file.fault() && !file.is_damaged()) << size;
  }
}

TEST_F(FileTest, ARecordingIsContinuedWhetherFinishedOrCutOff) {
  const std::vector<size_t> ends = record_a_bit_of_everything();
  const std::vector<std::byte> good = contents();
  for (const size_t size : {good.size(), ends[1] - 1}) {
    replace_contents(Bytes(good).first(size));
    FileWriter writer = FileWriter::live(path_, kSchema);
    EXPECT_THROW(FileWriter::live(path_, kSchema), Error);
    writer.add_record(bytes_of("more"));
    writer.finish();
    EXPECT_EQ(records_of(FileReader(path_)),
              size == good.size() ? Texts({"first", "", "more"}) : Texts({"first", "more"}));
  }
}

TEST_F(FileTest, ALiveWriterLeavesOtherAndDamagedFilesAlone) {
  const std::vector<size_t> ends = record_a_bit_of_everything();
  std::vector<std::byte> bytes = contents();
  EXPECT_THROW(FileWriter::live(path_, {kSchema.descriptors, "survey.Hit"}), Error);
  EXPECT_EQ(contents(), bytes);
  for (const size_t damaged : {ends[0] - 1, size_t{0}}) {
    bytes[damaged] ^= std::byte{1};
    replace_contents(bytes);
    EXPECT_THROW(FileWriter::live(path_, kSchema), Error);
    EXPECT_EQ(contents(), bytes);
  }
}

TEST_F(FileTest, ALiveWriterFeedsAPipeRecordByRecord) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  const Descriptor source(ends[0]);
  const Descriptor sink(ends[1]);
  FileWriter writer = FileWriter::live("/dev/fd/" + std::to_string(sink.number()), kSchema);
  writer.add_record(bytes_of("now"));
  std::vector<std::byte> bytes(1000);
  bytes.resize(source.read_some(bytes));
  EXPECT_EQ(records_of(FileReader::recover(Mapping(bytes), "pipe")), Texts{"now"});
}

TEST_F(FileTest, TheWriterRefusesWhatCouldNotBeRead) {
  const PackedArray array = pack(ramp(16), parse_format("ap_uint<7>"));
  FileWriter writer(path_);
  EXPECT_THROW(writer.add_record({}), Error);
  writer.add_array("a", array);
  EXPECT_THROW(writer.add_array("a", array), Error);
  EXPECT_THROW(writer.begin_array({"b", {}, array.format(), 16, Encoding::kDense, 13}), Error);
  writer.begin_array({"b", {}, array.format(), 16, Encoding::kDense, 14});
  writer.add_range(array.slice(0, 3));
  EXPECT_THROW(writer.add_range(array.slice(3, 13)), Error);
  EXPECT_THROW(writer.end_array(), Error);
  EXPECT_THROW(writer.finish(), Error);
}

TEST(RangeCursor, GivesEveryValueOnce) {
  const std::vector<float> values = ramp(990);
  const Format format = parse_format("ap_int<17>").scaled(Scale::kBlock, 7, true);
  for (const Encoding encoding : {Encoding::kDense, Encoding::kVarint}) {
    const PackedArray array = pack({values, {33, 30}}, format, {.encoding = encoding});
    std::vector<float> joined;
    for (RangeCursor cursor(array.slice(5, 980)); cursor.position() < 980;) {
      const std::vector<float> part = cursor.next(19).unpack<float>();
      joined.insert(joined.end(), part.begin(), part.end());
    }
    EXPECT_EQ(joined, array.slice(5, 980).unpack<float>());
  }
}

}  // namespace
}  // namespace narrowcast
