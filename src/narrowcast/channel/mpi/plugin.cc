#include "narrowcast/channel/mpi/plugin.h"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>

#include "narrowcast/pack/shared_library.h"

namespace narrowcast::channel {
namespace {

namespace fs = std::filesystem;

constexpr char kLibrary[] = "libnarrowcast_mpi.so";

// Of the program or module that this code is linked into.
fs::path own_folder() {
  Dl_info info;
  link_map* map = nullptr;
  dladdr1(kLibrary, &info, reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP);
  const bool is_module = map != nullptr && map->l_name[0] != '\0';
  return fs::weakly_canonical(is_module ? map->l_name : "/proc/self/exe").parent_path();
}

std::string library_path() {
  const fs::path folder = own_folder();
  for (const char* place : {".", "../bin", "../../bin", NARROWCAST_BIN_TO_LIB}) {
    if (fs::exists(folder / place / kLibrary))
      return (folder / place / kLibrary).lexically_normal();
  }
  return kLibrary;  // for the loader's own search
}

}  // namespace

std::unique_ptr<ProcessEndpoint> load_mpi_endpoint(std::optional<int> fortran_handle,
                                                   const Options& options) {
  static const SharedLibrary library(
      library_path(),
      "the mpi transport needs an MPI library (on Debian: apt install libopenmpi-dev openmpi-bin), "
      "and a Narrowcast that was built with that one installed");
  const auto make =
      library.symbol<decltype(narrowcast_mpi_endpoint_2)>("narrowcast_mpi_endpoint_2");
  return std::unique_ptr<ProcessEndpoint>(
      make(fortran_handle ? &*fortran_handle : nullptr, options));
}

}  // namespace narrowcast::channel
