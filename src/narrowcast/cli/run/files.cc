#include "narrowcast/cli/run/files.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <list>

#include "narrowcast/cli/array_input.h"
#include "narrowcast/cli/packed_output.h"
#include "narrowcast/cli/unpack_stream.h"
#include "narrowcast/io/safetensors.h"
#include "narrowcast/pack/pack.h"
#include "narrowcast/text/spelling.h"

namespace narrowcast::cli {
namespace {

using detail::lower_case;
using Kind = io::ItemType::Kind;

// An array that is not read yet.
struct Offer {
  std::string name;
  std::string path;
  std::function<PackedArray(const InputSpec&)> read;
};

PackedArray as_packed(const io::Array& array, const InputSpec& spec) {
  if (array.kind != Kind::kNumber && (array.kind != Kind::kComplex || !spec.may_be_complex)) {
    throw Error(fmt::format("a kernel takes real numbers, not {}", to_string(array.type())));
  }
  if (array.widened_from)
    return pack(array.values, *array.widened_from, {.overflow = Overflow::kNative});
  return {kernels::Input(array.values), array.storage.owner()};
}

PackedArray as_dense(const PackedArray& array) {
  if (array.encoding() == Encoding::kDense) return array;
  return concatenate({&array.view(), 1}, array.shape(), Encoding::kDense);
}

std::vector<Offer> offers_in(const std::string& path) {
  std::vector<Offer> offers;
  const ArrayInput input = {.path = path};
  const Mapping file = Mapping::open(path);
  if (const auto entries = input.list(file)) {
    for (const io::ArrayEntry& entry : *entries) {
      offers.push_back({entry.name.empty() ? input.stem() : entry.name, path,
                        [entry](const InputSpec& spec) { return as_packed(entry.read(), spec); }});
    }
    return offers;
  }
  if (!is_ncast(file.bytes())) throw Error("this is no .npy, .npz, .safetensors or .ncast file");
  const auto packed = std::make_shared<PackedInput>(path, SchemaOptions(), false);
  for (const InputArray& array : packed->arrays()) {
    offers.push_back({array.name, path, [packed, array](const InputSpec& /*spec*/) {
                        return as_dense(array.checked(packed->file()));
                      }});
  }
  return offers;
}

std::vector<Offer> offers_of(const std::string& source, const std::vector<InputSpec>& specs) {
  const size_t equals = source.find('=');
  if (equals == std::string::npos || std::filesystem::exists(source))
    return reading(source, [&] { return offers_in(source); });

  const std::string name = lower_case(source.substr(0, equals));
  const std::string path = source.substr(equals + 1);
  if (std::ranges::count(specs, name, &InputSpec::name) == 0) {
    std::vector<std::string> names;
    std::ranges::transform(specs, std::back_inserter(names), &InputSpec::name);
    throw UsageError(
        fmt::format("this kernel has no input {}; it takes {}", name, fmt::join(names, ", ")));
  }
  std::vector<Offer> offers = reading(path, [&] { return offers_in(path); });
  if (offers.size() == 1) offers[0].name = name;
  std::erase_if(offers, [&](const Offer& offer) { return lower_case(offer.name) != name; });
  if (!offers.empty()) return offers;
  throw Error(fmt::format("it must have just one array, or one called {}", name)).in_file(path);
}

Error missing(const std::string& name, const std::vector<Offer>& offers) {
  constexpr size_t kMostNames = 20;
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(offers.size(), kMostNames); ++i) names.push_back(offers[i].name);
  if (offers.size() > kMostNames) names.emplace_back("...");
  if (names.empty()) names.emplace_back("none");
  return Error(
      fmt::format("no array is called {0}; the input has {1}. {0}=FILE names a file's array", name,
                  fmt::join(names, ", ")));
}

}  // namespace

Inputs read_inputs(const std::vector<std::string>& sources, const std::vector<InputSpec>& specs) {
  std::vector<Offer> offers;
  for (const std::string& source : sources)
    std::ranges::move(offers_of(source, specs), std::back_inserter(offers));
  if (specs.size() == 1 && offers.size() == 1) offers[0].name = specs[0].name;
  Inputs inputs;
  for (const InputSpec& spec : specs) {
    const auto matches = [&](const Offer& offer) { return lower_case(offer.name) == spec.name; };
    const auto found = std::ranges::find_if(offers, matches);
    if (found == offers.end() && spec.is_optional) continue;
    if (found == offers.end()) throw missing(spec.name, offers);
    if (const auto other = std::find_if(found + 1, offers.end(), matches); other != offers.end()) {
      throw Error(fmt::format("two arrays could be {}: {} of {}, and {} of {}", spec.name,
                              found->name, found->path, other->name, other->path));
    }
    try {
      inputs[spec.name] = reading(found->path, [&] { return found->read(spec); });
    } catch (Error& error) {
      if (error.field().empty()) error.in_field(found->name);
      throw;
    }
  }
  return inputs;
}

void check_folder_of(const std::string& path) {
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  if (folder.empty() || std::filesystem::is_directory(folder)) return;
  throw UsageError(fmt::format("cannot write {}: there is no folder {}", path, folder.string()));
}

std::string results_format(const OutputOptions& output, size_t count) {
  std::string format = output.format(kResultFormats);
  if (format.empty()) return count == 1 ? "npy" : "npz";
  if (format != "npy" || count == 1) return format;
  throw UsageError(fmt::format("there are {} results, and a .npy file holds one", count));
}

void write_results(const Results& results, const std::vector<ResultSpec>& specs,
                   const OutputOptions& output) {
  const std::string format = results_format(output, results.size());
  if (format == "ncast") {
    const auto file = PackedOutput::ncast(output.path, std::nullopt);
    for (const auto& [name, array] : results) file->add_array(name, array.packed());
    file->finish();
    return;
  }
  const Mapping no_file;
  StreamOptions options = {.on_progress = [](uint64_t) {}};
  if (format == "safetensors") options.allows = io::safetensors_has;
  std::list<StreamOptions> options_of_streams;
  std::vector<io::ArrayStream> streams;
  for (const auto& [name, array] : results) {
    StreamOptions& own = options_of_streams.emplace_back(options);
    if (std::ranges::find(specs, name, &ResultSpec::name)->is_complex) {
      const bool is_single = holds_exactly(DType::kFloat32, array.format());
      // safetensors has no complex128, which keeps its last axis there.
      if (is_single || format != "safetensors")
        own.type = {is_single ? DType::kFloat32 : DType::kFloat64, Kind::kComplex};
    }
    streams.push_back(unpack_stream({name, array.packed()}, no_file, own));
  }
  OutputFile file(output.path);
  io::write_arrays(streams,
                   format == "npy"   ? io::ArrayFormat::kNpy
                   : format == "npz" ? io::ArrayFormat::kNpz
                                     : io::ArrayFormat::kSafetensors,
                   file);
  file.commit();
}

}  // namespace narrowcast::cli
