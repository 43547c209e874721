#include "module.h"

#include <unistd.h>

#include <string>
#include <string_view>

#include "arrays.h"
#include "narrowcast/channel/communicator.h"
#include "narrowcast/number/error.h"
#include "narrowcast/number/printable.h"

namespace narrowcast::python {
namespace {

// A message may quote bytes of a file that are not text.
nb::object text_or_none(std::string_view text) {
  if (text.empty()) return nb::none();
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), text.size(), "backslashreplace"));
}

const char* class_of(const Error& error) {
  if (dynamic_cast<const channel::Timeout*>(&error)) return "Timeout";
  if (dynamic_cast<const channel::Deadlock*>(&error)) return "Deadlock";
  return dynamic_cast<const channel::PeerFailure*>(&error) ? "PeerFailure" : "Error";
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) try {
  std::rethrow_exception(thrown);
} catch (const Error& error) {
  const nb::object type = package_attr("_errors", class_of(error));
  const nb::object raised = type(text_or_none(printable(error.what())));
  raised.attr("file") = text_or_none(error.file());
  raised.attr("field") = text_or_none(error.field());
  if (error.index()) raised.attr("index") = *error.index();
  if (error.byte_offset()) raised.attr("byte_offset") = *error.byte_offset();
  PyErr_SetObject(type.ptr(), raised.ptr());
}

}  // namespace

void check_signals() {
  if (gettid() != getpid()) return;  // only the main thread runs handlers
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() < 0) throw nb::python_error();
}

nb::object package_attr(const char* file, const char* name) {
  return nb::module_::import_((std::string("narrowcast.") + file).c_str()).attr(name);
}

}  // namespace narrowcast::python

NB_MODULE(_core, module) {
  using namespace narrowcast::python;
  // Arrays that a program still holds when it ends are no leak.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  import_numpy();
  module.attr("__version__") = NARROWCAST_VERSION;
  bind_packed_array(module);
  bind_gpu_arrays(module);
  bind_pack(module);
  bind_suggest(module);
  bind_files(module);
  bind_dense_records(module);
  bind_schema(module);
  bind_record_files(module);
  bind_jobs(module);
  bind_channel(module);
  bind_kernels(module);
}
