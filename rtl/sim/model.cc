// The C interface of a model. It is compiled again for each one, so it stays small.
#include "model.h"

#include "Vtop.h"
#if VM_TRACE
#include "verilated_vcd_c.h"
#endif

namespace {

struct Context : VerilatedContext {
  Context(uint32_t seed, bool traces) {
    threads(1);
    randReset(2);
    randSeed(static_cast<int>(seed % 0x7fffffff) + 1);  // 0 would ask for a new seed each time
    fatalOnError(false);
    traceEverOn(traces);
  }
};

#if VM_TRACE
struct TraceFile : VerilatedVcdFile {
  bool open(const std::string& /*name*/) override { return true; }
  void close() override {}
  ssize_t write(const char* text, ssize_t size) override {
    host.write(host.file, text, size);
    return size;
  }

  NarrowcastTrace host = {};
};
#endif

struct Instance {
  Instance(uint32_t seed, bool traces) : context(seed, traces) {}

  Context context;
  Vtop top{&context};
#define PIN(name, cpp_name) {#name, &top.cpp_name, sizeof top.cpp_name},
  NarrowcastPin pins[kPinCount + 1] = {PINS{}};
#if VM_TRACE
  TraceFile file;
  VerilatedVcdC trace{&file};
#endif
};

// Verilator finds its context through the thread, and any thread may call.
Instance& enter(void* instance) {
  Instance& entered = *static_cast<Instance*>(instance);
  Verilated::threadContextp(&entered.context);
  return entered;
}

void close_model(void* instance) {
  enter(instance).top.final();
  delete static_cast<Instance*>(instance);
}

void* open_model(uint32_t seed, const NarrowcastTrace* trace) {
  auto* instance = new Instance(seed, trace != nullptr);
  if (trace == nullptr) return instance;
#if VM_TRACE
  instance->top.trace(&instance->trace, 99);
  instance->file.host = *trace;
  instance->trace.open("trace");
  if (instance->trace.isOpen()) return instance;
#endif
  close_model(instance);
  return nullptr;
}

const NarrowcastPin* pins(void* instance) { return enter(instance).pins; }

int evaluate(void* instance) {
  Instance& model = enter(instance);
  model.top.eval();
#if VM_TRACE
  if (model.trace.isOpen()) model.trace.dump(model.context.time());
#endif
  model.context.timeInc(2500);  // picoseconds, for a clock of 200 MHz
  return !model.context.gotFinish();
}

void flush_trace([[maybe_unused]] void* instance) {
#if VM_TRACE
  enter(instance).trace.flush();
#endif
}

}  // namespace

const NarrowcastModel narrowcast_model_2 = {open_model, close_model, pins, evaluate, flush_trace};
