#include "narrowcast/link/rtl/model.h"

#include <algorithm>
#include <filesystem>
#include <functional>

#include "narrowcast/number/error.h"
#include "narrowcast/pack/file/output_file.h"
#include "narrowcast/pack/shared_library.h"
#include "sim/model.h"

namespace narrowcast::rtl {
namespace {

const NarrowcastModel* load(const std::string& path) {
  // The loader would look for a bare name among the system's libraries.
  const SharedLibrary library(std::filesystem::absolute(path).string(),
                              "build the model with narrowcast_rtl_model() in CMake");
  return library.symbol<const NarrowcastModel>("narrowcast_model_2");
}

MutableBytes bytes_of(const NarrowcastPin& pin) {
  return {static_cast<std::byte*>(pin.data), pin.size};
}

}  // namespace

// No exception may pass through the model, so a failed write is kept for later.
struct Model::Trace {
  static void write(void* self, const char* text, uint64_t size) noexcept {
    static_cast<Trace*>(self)->attempt(
        [&](OutputFile& file) { file.write(std::as_bytes(std::span(text, size))); });
  }

  explicit Trace(const std::string& path) : file(path) {}

  template <class Action>
  void attempt(const Action& action) noexcept try {
    if (!failure) action(file);
  } catch (...) {
    failure = std::current_exception();
  }

  void check() const {
    if (failure) std::rethrow_exception(failure);
  }

  OutputFile file;
  std::exception_ptr failure;
};

Model::Model(const std::string& path, uint32_t seed, const std::string& trace)
    : path_(path), calls_(load(path)) {
  if (!trace.empty()) trace_ = std::make_unique<Trace>(trace);
  const NarrowcastTrace sink = {Trace::write, trace_.get()};
  instance_ = calls_->open(seed, trace_ ? &sink : nullptr);
  if (instance_ == nullptr)
    throw Error("cannot write the trace: the model lacks TRACE").in_file(trace);
  for (const NarrowcastPin* pin = calls_->pins(instance_); pin->name != nullptr; ++pin) {
    std::ranges::fill(bytes_of(*pin), std::byte{0});
  }
}

// The waveforms of a job that failed are the ones most wanted.
Model::~Model() {
  calls_->close(instance_);
  if (trace_) trace_->attempt(std::mem_fn(&OutputFile::commit));
}

std::optional<Pin> Model::find(std::string_view name) const {
  for (const NarrowcastPin* pin = calls_->pins(instance_); pin->name != nullptr; ++pin) {
    std::string_view port = pin->name;
    if (port.ends_with("_i") || port.ends_with("_o")) port.remove_suffix(2);
    if (port == name) return Pin{bytes_of(*pin)};
  }
  return std::nullopt;
}

Pin Model::pin(std::string_view name) const {
  if (const std::optional<Pin> found = find(name)) return *found;
  throw Error("the model has no port " + std::string(name)).in_file(path_);
}

void Model::evaluate() {
  if (calls_->evaluate(instance_) == 0) {
    flush_trace();
    throw Error("the design called $finish or failed an assertion").in_file(path_);
  }
  if (trace_) trace_->check();
}

void Model::flush_trace() {
  if (!trace_) return;
  calls_->flush_trace(instance_);
  trace_->attempt(std::mem_fn(&OutputFile::commit_and_go_on));
  trace_->check();
}

}  // namespace narrowcast::rtl
