#include "narrowcast/link/hardware/backend.h"

#include <fmt/format.h>

#include <mutex>
#include <utility>

#include "narrowcast/link/fields.h"
#include "narrowcast/link/hardware/messages.h"
#include "narrowcast/link/hardware/unit.h"
#include "narrowcast/wire/hardware/design.h"

namespace narrowcast::hardware {
namespace {

using link::Run;

Traffic traffic_of(const Message& message) {
  Traffic traffic;
  link::for_each_array(message, [&](const std::string&, const Message& owner, const Field& field) {
    if (field.is_array()) {
      const PackedArray array = owner.array(field);
      traffic += {array.count(), array.count() * field.format.width, array.size_bytes()};
    } else if (field.is_records()) {
      const RecordArray records = owner.records(field);
      traffic += {records.count(), records.bits().count(), records.payload().size()};
    } else {
      const uint64_t count = link::ordinary_values(owner, field).count();
      const uint64_t bits = count * link::ArrayType(field).format.width;
      traffic += {count, bits, (bits + 7) / 8};
    }
  });
  return traffic;
}

class HardwareBackend : public link::Backend {
 public:
  HardwareBackend(std::string description, CardSource card_for)
      : description_(std::move(description)), card_for_(std::move(card_for)) {}

  std::string description() const override { return description_; }

  Message execute(Run& run) override {
    const std::lock_guard lock(mutex_);
    const std::shared_ptr<Card> card = card_for_(run);
    Unit unit(*card);
    const std::vector<std::byte> input = encode_input(run, unit);
    const RawResult result = unit.run(input, {.stall_cycles = run.accelerator().stall_cycles,
                                              .should_abort = [&] { return run.is_cancelled(); }});
    run.count({.chunks = 1, .cycles = result.cycles, .bus_bits = unit.bus_bits()});

    const Run::Loan loan(run);
    if (result.status != Status::kOk) {
      Error error(describe(result.status));
      if (has_place(result.status)) {
        error.at_byte(result.error_offset);
        const std::string field =
            link::field_at(run.input().layout(), input, result.error_offset, unit.cluster());
        if (!field.empty()) error.in_field(field);
      }
      throw Error(error);
    }
    Message output = link::decode_from_hardware(run.output_layout(), result.output, unit.cluster());
    run.count({.received = traffic_of(output)});
    return output;
  }

 private:
  std::vector<std::byte> encode_input(Run& run, const Unit& unit) const {
    const Run::Loan loan(run);
    const Layout& layout = run.input().layout();
    const uint32_t id = hardware_id(layout, run.output_layout());
    if (unit.core_id() != id && unit.core_id() != kAnyTypeId) {
      throw Error(fmt::format(
          "the core in {} was generated for other messages than {} to {} (its id is {:#x}, not "
          "{:#x}); generate and build it again",
          description_, layout.name, run.output_layout().name, unit.core_id(), id));
    }
    const Input packed(run.input().to_message());
    run.count({.sent = traffic_of(packed.message())});
    return link::encode_for_hardware(run.accelerator(), packed, unit.bus_bits(), unit.cluster());
  }

  std::string description_;
  CardSource card_for_;
  std::mutex mutex_;  // a unit runs one job at a time
};

}  // namespace

std::unique_ptr<link::Backend> make_backend(std::shared_ptr<Card> card) {
  const Unit unit(*card);
  std::string description = card->description();
  return make_backend(std::move(description),
                      [card = std::move(card)](const Run&) { return card; });
}

std::unique_ptr<link::Backend> make_backend(std::string description, CardSource card_for) {
  return std::make_unique<HardwareBackend>(std::move(description), std::move(card_for));
}

}  // namespace narrowcast::hardware
