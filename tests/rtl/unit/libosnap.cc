// A libosnap.so whose card is a model of action_wrapper, with stalls, on this process's own memory.
// A card's path may name another model. Time passes only during a register access.
#include "narrowcast/link/ocaccel/libosnap.h"

#include <cstdio>
#include <map>
#include <string_view>

#include "narrowcast/link/rtl/simulation.h"

using narrowcast::hardware::Register;

namespace {

constexpr uint32_t kPasid = 37;
constexpr int kIoError = -3;

template <class Work>
int guarded(const Work& work) {
  try {
    work();
    return 0;
  } catch (const narrowcast::Error& error) {
    std::fprintf(stderr, "libosnap: %s\n", error.what());
    return kIoError;
  }
}

}  // namespace

struct snap_card {
  explicit snap_card(const char* model) : simulation(model, {.stalls = 0.2}) {}

  // Lets the model reach the buffers that its registers name, and no others.
  void begin_job() {
    if (simulation.model().pin("m_axi_host_mem_aruser").get() != kPasid) {
      throw narrowcast::Error("the job is not in this process's context");
    }
    const uint64_t input = address(Register::kInputAddress);
    const uint64_t output = address(Register::kOutputAddress);
    simulation.map({{reinterpret_cast<std::byte*>(input), written[Register::kInputBytes]},
                    {reinterpret_cast<std::byte*>(output), written[Register::kOutputCapacity]},
                    input,
                    output});
  }

  uint64_t address(Register low) { return uint64_t{written[high_half(low)]} << 32 | written[low]; }

  narrowcast::rtl::Simulation simulation;
  std::map<Register, uint32_t> written;
  bool is_attached = false;
};

snap_card* snap_card_alloc_dev(const char* path, uint16_t vendor, uint16_t device) {
  if (vendor != 0x1014 || device != 0x0632) return nullptr;
  snap_card* card = nullptr;
  guarded([&] {
    card = new snap_card(std::string_view(path) == "IBM,oc-snap" ? ACTION_COPY_PATH : path);
  });
  return card;
}

void snap_card_free(snap_card* card) { delete card; }

// As OC-Accel's, it takes any type.
snap_action* snap_attach_action(snap_card* card, uint32_t /*type*/, int /*flags*/,
                                int /*timeout_seconds*/) {
  card->is_attached = true;
  return reinterpret_cast<snap_action*>(card);
}

int snap_detach_action(snap_action* action) {
  reinterpret_cast<snap_card*>(action)->is_attached = false;
  return 0;
}

uint32_t snap_action_get_pasid(snap_card* /*card*/) { return kPasid; }

int snap_action_read32(snap_card* card, uint64_t offset, uint32_t* value) {
  if (!card->is_attached) return kIoError;
  return guarded([&] { *value = card->simulation.read(static_cast<Register>(offset)); });
}

int snap_action_write32(snap_card* card, uint64_t offset, uint32_t value) {
  if (!card->is_attached) return kIoError;
  const auto target = static_cast<Register>(offset);
  card->written[target] = value;
  return guarded([&] {
    if (target == Register::kControl) card->begin_job();
    card->simulation.write(target, value);
  });
}
