// A user's file of arrays, with the arguments that say what the file itself cannot.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "narrowcast/cli/command.h"
#include "narrowcast/io/array_file.h"

namespace narrowcast::cli {

// --header, --delimiter and --decimal.
struct CsvArguments {
  std::optional<uint64_t> header_row;
  std::string delimiter;
  std::string decimal;

  void declare(std::vector<Argument>& arguments);
  bool is_given() const { return header_row || !delimiter.empty() || !decimal.empty(); }
  io::CsvOptions value() const;
};

struct ArrayInput {
  using Visit = std::function<void(const std::string& name, const io::Array& array)>;

  std::string path;
  std::string dtype;
  std::string shape;
  CsvArguments csv;
  int threads = 0;

  // All but the path.
  void declare(std::vector<Argument>& arguments);
  // What --dtype and --shape say. Throws UsageError.
  std::optional<io::RawLayout> raw_layout() const;

  // The name for an array that has none.
  std::string stem() const;
  // Whether the path or the arguments say that the file is CSV.
  bool names_csv() const;

  // Nothing unless the file is raw, .npy, .npz or .safetensors.
  std::optional<std::vector<io::ArrayEntry>> list(const Mapping& file) const;
  // Visits the array, or each field of a structured one. Its values may be `unordered`.
  void read(const io::ArrayEntry& entry, bool is_alone, const Visit& visit) const;
};

// Whether `field`, as --field gives it, asks for the array `name`. A field of a schema is wanted
// with all that it contains.
bool covers(const std::string& field, std::string_view name, bool has_schema);

// The name for the input's only array, which has none: the one of `fields`, if that is given.
std::optional<std::string> given_name(const std::vector<std::string>& fields);

// Those that `fields` ask for, or all. Throws Error for a field that asks for none.
std::vector<io::ArrayEntry> choose_arrays(std::vector<io::ArrayEntry> entries,
                                          const std::vector<std::string>& fields, bool has_schema);

// With its values in place, and with progress shown if that takes a copy.
io::Array in_order(const io::Array& array, int threads);

}  // namespace narrowcast::cli
