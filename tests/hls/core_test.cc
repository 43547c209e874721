// Kernels in C simulation, between the generated decoder and encoder under Verilator.
#include <gtest/gtest.h>

#include <random>

#include "hls/kernels.h"
#include "narrowcast/schema/schema.h"
#include "narrowcast/wire/message.h"
#include "probe_core.h"

namespace narrowcast::test {
namespace {

using Buffer = std::vector<std::byte>;

constexpr size_t kBusBytes = 4;
constexpr int kMaxCycles = 100'000;

class Core : public testing::Test {
 protected:
  // Nothing if the job fails.
  std::optional<Message> run(Kernel kernel, const Message& question) {
    input_ = encode(question);
    output_.clear();
    sent_ = cycles_ = 0;
    is_written_ = false;
    reset_kernel();
    core_.rst_ni = 0;
    core_.in_valid_i = 0;
    core_.out_ready_i = 1;
    clock();
    core_.rst_ni = 1;
    run_kernel(kernel, [this] { step(); });
    while (core_.error_o == 0 && !(is_written_ && core_.parsed_o)) step();
    if (core_.error_o != 0) return std::nullopt;
    EXPECT_EQ(unread_beats(), 0);
    return decode(answer_, output_);
  }

  void clock() {
    for (const int level : {0, 1}) {
      core_.clk_i = level;
      core_.eval();
    }
  }

  void step() {
    if (++cycles_ > kMaxCycles) throw std::runtime_error("the job hangs");
    const size_t first = sent_ * kBusBytes;
    core_.in_valid_i = sent_ == 0 || first < input_.size();
    if (core_.in_valid_i) {
      core_.in_bytes_i = std::min(kBusBytes, input_.size() - first);
      core_.in_last_i = first + kBusBytes >= input_.size();
      std::copy_n(input_.begin() + first, core_.in_bytes_i,
                  reinterpret_cast<std::byte*>(&core_.in_data_i));
    }
    core_.eval();
    if (core_.in_valid_i && core_.in_ready_o) ++sent_;
    if (core_.out_valid_o) take_output();
    clock();
  }

  void take_output() {
    for (size_t i = 0; i < kBusBytes; ++i) {
      if ((core_.out_keep_o >> i & 1) == 0) continue;
      const auto byte = static_cast<std::byte>(core_.out_data_o >> 8 * i);
      if (core_.out_patch_o) {
        output_.at(core_.out_word_o * kBusBytes + i) = byte;
      } else {
        output_.push_back(byte);
      }
    }
    is_written_ |= core_.out_last_o != 0;
  }

  // A question with `count` of everything, and what the probe should answer.
  std::pair<Message, Message> sample(size_t count) {
    Message question(question_);
    Message answer(answer_);
    const double gain = (static_cast<int>(random_() % 4096) - 2048) / 256.0;
    question.set_number(question.field("gain"), gain);

    std::string name;
    std::vector<int> weights;
    std::vector<double> products;
    std::vector<Message> hits;
    std::vector<Message> mirrored;
    uint64_t total = count + 1;
    const Layout& hit_type = *question.field("hits").message;
    for (size_t i = 0; i < count; ++i) {
      name += static_cast<char>('a' + random_() % 26);
      weights.push_back(static_cast<int>(random_() % 32) - 16);
      products.push_back(weights.back() * gain);

      const int energy = random_() % 2048;
      const int x = static_cast<int>(random_() % 32) - 16;
      const uint64_t y = random_() % 256;
      hits.push_back(make_hit(hit_type, energy, x, y, random_() % 2 == 0));
      mirrored.push_back(make_hit(hit_type, energy, -1 - x, y, energy > 1000));

      Message& part = question.add_message(question.field("parts"));
      const uint64_t size = i % 3 == 0 ? 0 : random_() % 128;
      part.set_number(part.field("size"), size);
      total += size;
    }
    for (Message* message : {&question, &answer}) message->set_text(message->field("name"), name);
    question.set_values(question.field("weights"), {weights, {count, 1}});
    question.set_records(question.field("hits"), pack_records(hit_type, hits, count));
    answer.set_values(answer.field("products"), products);
    answer.set_records(answer.field("hits"), pack_records(hit_type, mirrored, count));
    Message& sum = answer.mutable_message(answer.field("sum"));
    sum.set_number(sum.field("total"), total);
    return {question, answer};
  }

  static Message make_hit(const Layout& type, int energy, int x, uint64_t y, bool is_real) {
    Message hit(type);
    hit.set_number(hit.field("energy"), energy);
    hit.set_code(hit.field("is_real"), is_real);
    Message& place = hit.mutable_message(hit.field("place"));
    place.set_number(place.field("x"), x);
    place.set_code(place.field("y"), y);
    return hit;
  }

  Schema schema_ = Schema::load(PROBE_SCHEMA);
  const Layout& question_ = schema_.layout("Question");
  const Layout& answer_ = schema_.layout("Answer");
  std::mt19937 random_{1};
  probe_core core_;
  Buffer input_;
  Buffer output_;
  size_t sent_ = 0;  // words
  int cycles_ = 0;
  bool is_written_ = false;
};

TEST_F(Core, AKernelSeesAndGivesTypedValues) {
  for (const size_t count : {0, 1, 2, 3, 4, 5, 6, 7, 64, 300}) {
    const auto [question, answer] = sample(count);
    EXPECT_TRUE(run(Kernel::kProbe, question) == answer) << count;
  }
}

TEST_F(Core, TheGeneratedKernelReadsAllAndGivesAnEmptyMessage) {
  for (const size_t count : {0, 1, 7, 300}) {
    EXPECT_TRUE(run(Kernel::kAsGenerated, sample(count).first) == Message(answer_)) << count;
  }
  EXPECT_TRUE(run(Kernel::kAsGenerated, Message(question_)) == Message(answer_));
}

TEST_F(Core, AKernelThatReturnsFalseFailsOnlyThatJob) {
  const auto [question, answer] = sample(5);
  Message without_gain = question;
  without_gain.clear(question.field("gain"));
  EXPECT_FALSE(run(Kernel::kProbe, without_gain).has_value());
  EXPECT_TRUE(run(Kernel::kProbe, question) == answer);
}

}  // namespace
}  // namespace narrowcast::test
