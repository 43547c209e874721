// The rtl device: the accelerator's own model, simulated cycle by cycle.
#include "narrowcast/link/hardware/backend.h"

#include <fmt/format.h>

#include "narrowcast/link/rtl/simulation.h"

namespace narrowcast::link {

std::unique_ptr<Backend> open_rtl(std::string_view unit) {
  if (!unit.empty()) throw Error(fmt::format("there is no device 'rtl:{}', only 'rtl'", unit));

  struct Loaded {
    std::string model;
    std::string trace;
    std::shared_ptr<rtl::Simulation> simulation;
  };
  // Jobs on the same model go on in the same trace, until one names another file.
  auto card_for = [plain = Loaded(), traced = Loaded()](const Run& run) mutable {
    const std::string& model = run.accelerator().rtl_model;
    if (model.empty()) {
      throw Error(
          "the accelerator has no model for the rtl device; build one with narrowcast_rtl_model() "
          "in CMake, and set Accelerator::rtl_model to its path");
    }
    const std::string& trace = run.options().trace;
    Loaded& loaded = trace.empty() ? plain : traced;
    if (loaded.model != model || loaded.trace != trace || loaded.simulation->is_broken()) {
      loaded = {};
      loaded = {model, trace, std::make_shared<rtl::Simulation>(model, rtl::Conditions(), trace)};
    }
    return loaded.simulation;
  };
  return hardware::make_backend("rtl (simulated)", std::move(card_for));
}

}  // namespace narrowcast::link
