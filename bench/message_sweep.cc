// Every kind of field through generated code and Message, beside libprotobuf, on one thread.
// Libprotobuf decodes into a reused message or into an arena on reused memory, whichever is faster.
//
//   message_sweep_bench [--all | --huge] [--list] [WORD]
//
// --all takes collections up to a million. --huge takes only arrays, of 100 million values each,
// and needs minutes and 11 GB.
#include <google/protobuf/dynamic_message.h>

#include <map>
#include <random>

#include "messages.nc.h"
#include "messages.pb.h"
#include "narrow_message.nc.h"
#include "narrowcast/number/text.h"
#include "narrowcast/wire/in_place.h"
#include "race.h"
#include "stock.h"

namespace narrowcast::bench {
namespace {

namespace pb = google::protobuf;
namespace ours = ::bench::nc;
namespace theirs = ::bench;
using Work = std::function<void()>;
using Random = std::mt19937_64;

constexpr size_t kLeastJudged = 100'000;  // values; fewer show the fixed cost
constexpr size_t kHuge = 100'000'000;
constexpr double kPeerBound = 1.1;
constexpr double kNeighbourBound = 4;

// Our time as a multiple of something else's.
struct Result {
  std::string name;
  size_t count;
  const char* job;
  double seconds;
  double ratio;
};

struct Table {
  const char* title;
  double bound;
  std::vector<Result> results;

  void print(bool lists_all) {
    const auto is_judged = [](const Result& result) { return result.count >= kLeastJudged; };
    const auto is_beyond = [&](const Result& result) {
      return is_judged(result) && result.ratio > bound;
    };
    const auto beyond = std::ranges::count_if(results, is_beyond);
    fmt::print("**{}.** From {} values, {} of {} cases take over {} times as long.\n\n", title,
               kLeastJudged, beyond, std::ranges::count_if(results, is_judged), bound);
    fmt::print("| Case | Values | Job | ns a value | Ratio |\n|---|---|---|---|---|\n");
    if (!lists_all) std::ranges::sort(results, std::greater(), &Result::ratio);
    int64_t room[] = {2, std::clamp<int64_t>(beyond, 3, 8)};
    for (const bool judged : {true, false}) {
      for (const Result& result : results) {
        if (is_judged(result) != judged || (!lists_all && room[judged ? 1 : 0]-- <= 0)) continue;
        fmt::print("| {} | {} | {} | {:.2f} | {:.2f} |\n", result.name, result.count, result.job,
                   result.seconds / static_cast<double>(result.count) * 1e9, result.ratio);
      }
    }
    fmt::print("\n");
  }
};

// The two directions of one way to do a job.
struct Way {
  Work encode;
  Work decode;
};
using Times = std::array<double, 2>;

std::vector<Times> race_ways(const std::vector<Way>& ways, size_t count) {
  std::vector<Work> contenders;
  for (const Way& way : ways) contenders.insert(contenders.end(), {way.encode, way.decode});
  // Each turn starts with untimed calls, so that every contender finds its own data in the cache.
  std::vector<double> seconds(contenders.size(), INFINITY);
  for (int round = 0; round < (count < kHuge ? 2 : 1); ++round) {
    for (size_t i = 0; i < contenders.size(); ++i) {
      seconds[i] = std::min(seconds[i], race({contenders[i]}, 1, 0.001, processor_clock)[0]);
    }
  }
  std::vector<Times> times;
  for (size_t i = 0; i < seconds.size(); i += 2) times.push_back({seconds[i], seconds[i + 1]});
  return times;
}

// Libprotobuf's best times for the message in `bytes`, as the type of `prototype`.
class Peer {
 public:
  Peer(const pb::Message& prototype, Bytes bytes)
      : bytes_(bytes), message_(prototype.New()), out_(bytes.size()) {
    require(stock_decode(bytes, *message_), "libprotobuf's parse");
    pb::Arena arena;
    stock_decode(bytes, *prototype.New(&arena));
    block_.resize(arena.SpaceAllocated() + 4096);
  }

  Way reusing() {
    return {[this] { stock_encode(*message_, out_); }, [this] { stock_decode(bytes_, *message_); }};
  }
  Way with_arena() {
    return {reusing().encode, [this] {
              pb::Arena arena(block_.data(), block_.size());
              stock_decode(bytes_, *message_->New(&arena));
            }};
  }

 private:
  Bytes bytes_;
  std::unique_ptr<pb::Message> message_;
  Buffer out_;
  std::vector<char> block_;
};

Times best_of(const Times& a, const Times& b) {
  return {std::min(a[0], b[0]), std::min(a[1], b[1])};
}

Buffer bytes_from(const pb::Message& message) {
  std::string text;
  {
    pb::io::StringOutputStream stream(&text);
    pb::io::CodedOutputStream coded(&stream);
    coded.SetSerializationDeterministic(true);
    message.SerializeToCodedStream(&coded);
  }
  return {bytes_of(text).begin(), bytes_of(text).end()};
}

class Sweep {
 public:
  explicit Sweep(std::string word) : word_(std::move(word)) {}

  bool wants(const std::string& name) const { return name.find(word_) != std::string::npos; }

  // `value_bytes` is not 0 for a list of numbers, which has a neighbour.
  template <class Ours>
  void ordinary(const std::string& name, size_t count, const pb::Message& stock,
                size_t value_bytes = 0) {
    const Buffer bytes = bytes_from(stock);
    auto generated = decode<Ours>(bytes);
    Message message = decode(layout_of<Ours>(), bytes);
    require(encode(generated) == bytes && encode(message) == bytes, name);

    Buffer out(bytes.size());
    Peer compiled(stock, bytes);
    Peer dynamic(*factory_.GetPrototype(stock.GetDescriptor()), bytes);
    const std::vector<Times> times =
        race_ways({{[&] { encode_into(generated, out); }, [&] { decode_into(bytes, generated); }},
                   {[&] { encode_into(message, out); }, [&] { decode_into(bytes, message); }},
                   compiled.reusing(),
                   compiled.with_arena(),
                   dynamic.reusing(),
                   dynamic.with_arena()},
                  count);
    require(encode(generated) == bytes && encode(message) == bytes, name + ", reused");
    add(generated_, name, count, times[0], best_of(times[2], times[3]));
    add(message_, name, count, times[1], best_of(times[4], times[5]));
    add(message_to_compiled_, name, count, times[1], best_of(times[2], times[3]));
    if (value_bytes != 0) add_neighbours(name, count, times, count * value_bytes + bytes.size());
  }

  // From the caller's values to bytes and back. Libprotobuf has them in an ordinary packed field.
  template <class T>
  void narrow(const Field& field, const std::vector<T>& values, const pb::Message& stock) {
    const std::string name =
        describe(field.format) + (field.encoding == Encoding::kVarint ? " as varints" : "");
    if (!wants(name)) return;
    const auto only = [&]<class Slot, class Whole>(Whole& whole, const Slot*& place) {
      Traits<Whole>::for_each(
          layout_of<Whole>(),
          [&](const Field& each, Slot& slot) {
            if (each.number == field.number) place = &slot;
          },
          whole);
    };
    Writer<ours::Families> writer;
    View<ours::Families> seen;
    const ArraySource* source = nullptr;
    const ArrayView* found = nullptr;
    only(writer, source);
    only(seen, found);
    *const_cast<ArraySource*>(source) = values;

    const EncodeOptions one_thread = {.threads = 1};
    const PackOptions options = pack_options(field, one_thread);
    const PackedArray packed = pack(values, field.format, options);
    const Buffer bytes = encode(writer);
    Buffer out(bytes.size());
    std::vector<T> back(values.size());
    const Message empty(layout_of<ours::Families>());
    const LentArray lent{&field, values};
    const std::vector<Way> ways = {{[&] { encode_into(writer, out, one_thread); },
                                    [&] {
                                      decode_into(bytes, seen);
                                      found->unpack(back, {.threads = 1});
                                    }},
                                   {[&] {
                                      encode_with(empty, {&lent, 1}, one_thread,
                                                  [&](size_t) { return std::span(out); });
                                    },
                                    [&] {
                                      FoundArray array(field);
                                      decode_around(empty.layout(), bytes, {&array, 1});
                                      array.unpack(back, {.threads = 1});
                                    }}};
    for (const Way& way : ways) {
      std::ranges::fill(out, std::byte{0});
      std::ranges::fill(back, 0);
      way.encode();
      way.decode();
      require(out == bytes && back == packed.template unpack<T>(), name);
    }

    const Buffer stock_bytes = bytes_from(stock);
    Peer compiled(stock, stock_bytes);
    const PackedSizes sizes = {packed.payload().size(), packed.scales().size(),
                               packed.offsets().size()};
    const std::vector<Times> times =
        race_ways({ways[0],
                   ways[1],
                   compiled.reusing(),
                   {[&] { pack_into(values, field.format, sizes.within(out), options); },
                    [&] { packed.unpack(back, {.threads = 1}); }}},
                  values.size());
    add(std::is_integral_v<T> ? generated_ : conversions_, name, values.size(), times[0], times[2]);
    add(codec_, name + ", generated", values.size(), times[0], times[3]);
    add(codec_, name + ", `Message`", values.size(), times[1], times[3]);
    add_neighbours(name, values.size(), times, values.size() * sizeof(T) + bytes.size());
  }

  // The next case is the neighbour of those that follow it.
  void begin_family() { neighbour_.clear(); }

  void print(bool lists_all) {
    for (Table* table :
         {&generated_, &message_, &message_to_compiled_, &conversions_, &codec_, &neighbours_}) {
      table->print(lists_all);
    }
  }

 private:
  static void add(Table& table, const std::string& name, size_t count, const Times& ours,
                  const Times& others) {
    table.results.push_back({name, count, "encode", ours[0], ours[0] / others[0]});
    table.results.push_back({name, count, "decode", ours[1], ours[1] / others[1]});
  }

  void add_neighbours(const std::string& name, size_t count, const std::vector<Times>& times,
                      size_t bytes_moved) {
    if (count < kLeastJudged) return;
    const auto bytes = static_cast<double>(bytes_moved);
    for (const size_t way : {0, 1}) {
      const Times each_byte = {times[way][0] / bytes, times[way][1] / bytes};
      const Times& tuned = neighbour_.try_emplace(way, each_byte).first->second;
      add(neighbours_, name + (way == 0 ? ", generated" : ", `Message`"), count, times[way],
          {tuned[0] * bytes, tuned[1] * bytes});
    }
  }

  std::string word_;
  pb::DynamicMessageFactory factory_;
  std::map<size_t, Times> neighbour_;  // seconds a byte, for each of our two ways
  Table generated_{"Generated code against libprotobuf's", kPeerBound};
  Table message_{"`Message` against `DynamicMessage`", kPeerBound};
  Table message_to_compiled_{"`Message` against libprotobuf's generated code", kPeerBound};
  Table conversions_{"Narrow floats against libprotobuf's copy of float32", kPeerBound};
  Table codec_{"Narrow arrays in messages against the bare codec", kPeerBound};
  Table neighbours_{"For each byte read and written, against 12-bit integers", kNeighbourBound};
};

struct Spread {
  const char* name;
  bool needs_sign;
  int64_t (*draw)(Random& random, int width);
};

constexpr Spread kSpreads[] = {
    {"12 bits", false, [](Random& random, int) { return static_cast<int64_t>(random() >> 52); }},
    {"uniform", false, [](Random& random, int) { return static_cast<int64_t>(random()); }},
    {"skewed", false,
     [](Random& random, int width) {
       const int bits = random() % 16 == 0 ? 1 + static_cast<int>(random() % (width - 1)) : 6;
       return static_cast<int64_t>(random() >> (64 - bits));
     }},
    {"negative", true, [](Random& random, int) { return static_cast<int64_t>(random()) >> 52; }}};

void add_number(theirs::Lists& lists, const pb::FieldDescriptor* field, int64_t number) {
  const pb::Reflection& add = *theirs::Lists::GetReflection();
  using Type = pb::FieldDescriptor;
  switch (field->cpp_type()) {
    case Type::CPPTYPE_INT32: return add.AddInt32(&lists, field, static_cast<int32_t>(number));
    case Type::CPPTYPE_INT64: return add.AddInt64(&lists, field, number);
    case Type::CPPTYPE_UINT32: return add.AddUInt32(&lists, field, static_cast<uint32_t>(number));
    case Type::CPPTYPE_UINT64: return add.AddUInt64(&lists, field, number);
    case Type::CPPTYPE_FLOAT: return add.AddFloat(&lists, field, static_cast<float>(number));
    case Type::CPPTYPE_DOUBLE: return add.AddDouble(&lists, field, static_cast<double>(number));
    case Type::CPPTYPE_BOOL: return add.AddBool(&lists, field, number % 2 != 0);
    default: return add.AddEnumValue(&lists, field, static_cast<int>(number % 3));
  }
}

void numbers(Sweep& sweep, size_t count) {
  sweep.begin_family();
  for (const Field& field : layout_of<ours::Lists>().fields) {
    const bool has_lengths = field.wire_type() == WireType::kVarint &&
                             field.type != FieldType::kBool && field.type != FieldType::kEnum;
    for (const Spread& spread : std::span(kSpreads).first(has_lengths && count < kHuge ? 4 : 1)) {
      const std::string name =
          fmt::format("{}{}{}{}", field.is_packed ? "" : "unpacked ", type_name(field),
                      has_lengths ? ", " : "", has_lengths ? spread.name : "");
      if ((spread.needs_sign && !field.format.is_signed) || !sweep.wants(name)) continue;
      const auto* descriptor =
          theirs::Lists::descriptor()->FindFieldByNumber(static_cast<int>(field.number));
      Random random(1);
      theirs::Lists lists;
      for (size_t i = 0; i < count; ++i) {
        add_number(lists, descriptor, spread.draw(random, field.format.width));
      }
      sweep.ordinary<ours::Lists>(name, count, lists,
                                  field.is_packed ? divide_up(field.format.width, 8) : 0);
    }
  }
}

void narrow_arrays(Sweep& sweep, size_t count) {
  sweep.begin_family();
  Random random(2);
  std::normal_distribution<float> normal;
  std::vector<float> reals(count);
  for (float& real : reals) real = std::clamp(normal(random), -7.0F, 7.0F);
  for (const Field& field : layout_of<ours::Families>().fields) {
    theirs::Lists stock;
    if (field.format.family != Family::kInteger || field.format.is_scaled()) {
      stock.mutable_floats()->Add(reals.begin(), reals.end());
      sweep.narrow(field, reals, stock);
      continue;
    }
    std::vector<int32_t> integers;
    integers.reserve(count);
    for (const float real : reals) {
      integers.push_back(field.format.width == 1 ? (real > 0 ? 1 : 0) : std::lround(real * 100));
    }
    stock.mutable_sint32s()->Add(integers.begin(), integers.end());
    sweep.narrow(field, integers, stock);
  }
}

std::string word(Random& random, size_t least, size_t most) {
  std::string text(least + random() % (most - least + 1), ' ');
  for (char& letter : text) letter = static_cast<char>('a' + random() % 26);
  return text;
}

void fill(theirs::Hit& hit, Random& random) {
  hit.set_channel(random() % 2048);
  hit.set_energy(static_cast<float>(random() % 65536) / 256);
  hit.set_x(static_cast<int32_t>(random() % 4096) - 2048);
  hit.set_y(static_cast<int32_t>(random() % 4096) - 2048);
  hit.set_is_real(random() % 2 != 0);
  hit.set_time(random() >> 24);
}

void add_choice(theirs::Collections& all, Random& random) {
  theirs::Choice& choice = *all.add_choices();
  switch (random() % 4) {
    case 0: return choice.set_number(static_cast<int32_t>(random() % 1000));
    case 1: return choice.set_word(word(random, 3, 12));
    case 2: return fill(*choice.mutable_hit(), random);
    default: return choice.set_real(static_cast<double>(random()));
  }
}

void add_reading(theirs::Collections& all, Random& random) {
  theirs::Reading& reading = *all.add_readings();
  reading.set_sensor(random() % 4096);
  reading.set_unit(word(random, 2, 8));
}

void add_track(theirs::Collections& all, Random& random) {
  theirs::Track& track = *all.add_tracks();
  track.set_id(random() % 100'000);
  fill(*track.mutable_first(), random);
  for (uint64_t left = random() % 4; left != 0; --left) fill(*track.add_others(), random);
  for (int i = 0; i < 4; ++i) track.add_charges(static_cast<int32_t>(random() % 200) - 100);
}

void add_leaf(theirs::Collections& all, Random& random) {
  theirs::Tree* node = all.mutable_tree();
  while (node->children_size() == 4) node = node->mutable_children(static_cast<int>(random() % 4));
  node->add_children()->set_value(static_cast<int32_t>(random() % 1000));
}

void collections(Sweep& sweep, size_t count) {
  using All = theirs::Collections;
  const std::pair<const char*, void (*)(All&, Random&)> kinds[] = {
      {"short strings", [](All& all, Random& random) { all.add_strings(word(random, 3, 12)); }},
      {"long strings", [](All& all, Random& random) { all.add_strings(word(random, 20, 100)); }},
      {"accented strings",
       [](All& all, Random& random) { all.add_strings(word(random, 3, 20) + "é€ß"); }},
      {"bytes", [](All& all, Random& random) { all.add_blobs(word(random, 20, 100)); }},
      {"map of numbers",
       [](All& all, Random& random) {
         (*all.mutable_number_map())[static_cast<int32_t>(random() >> 34)] = 1;
       }},
      {"map of strings to messages",
       [](All& all, Random& random) {
         fill((*all.mutable_string_map())[word(random, 6, 12)], random);
       }},
      {"oneofs", add_choice},
      {"small messages", [](All& all, Random& random) { fill(*all.add_hits(), random); }},
      {"messages with 2 of 10 fields", add_reading},
      {"nested messages", add_track},
      {"a tree", add_leaf}};
  for (const auto& [name, add] : kinds) {
    if (!sweep.wants(name)) continue;
    Random random(3);
    All all;
    for (size_t i = 0; i < count; ++i) add(all, random);
    sweep.ordinary<ours::Collections>(name, count, all);
  }
}

}  // namespace
}  // namespace narrowcast::bench

int main(int count, char** words) try {
  using namespace narrowcast::bench;
  std::vector<std::string> given(words + 1, words + count);
  const bool is_exhaustive = std::erase(given, "--all") != 0;
  const bool is_huge = std::erase(given, "--huge") != 0;
  const bool lists_all = std::erase(given, "--list") != 0;
  Sweep sweep(given.empty() ? "" : given[0]);
  for (const size_t values :
       is_huge ? std::vector{kHuge} : std::vector<size_t>{10, 1000, 1'000'000}) {
    numbers(sweep, values);
    narrow_arrays(sweep, values);
    if (!is_huge) collections(sweep, is_exhaustive ? values : std::min(values, kLeastJudged));
  }
  sweep.print(lists_all);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
