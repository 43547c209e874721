// The one exception that Narrowcast throws for bad input.
#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>

namespace narrowcast {

// A cause and its place. Each layer that the error passes through adds what it knows:
//
//   catch (Error& error) { error.in_field(field.name).shift(first_index, first_byte); throw; }
//
// what() reads "tile.pb: field hits.energy, index 3, byte 17: <cause>".
class Error : public std::exception {
 public:
  explicit Error(std::string cause);

  Error& in_file(std::string_view path);
  // Called again by an enclosing message, it puts the outer name in front.
  Error& in_field(std::string_view name);
  Error& at_index(uint64_t index);
  Error& at_byte(uint64_t offset);
  // Makes a place within a part relative to the whole. What is not known stays unknown.
  Error& shift(uint64_t values, uint64_t bytes);

  const char* what() const noexcept override { return message_.c_str(); }
  const std::string& cause() const { return cause_; }
  const std::string& file() const { return file_; }
  const std::string& field() const { return field_; }
  std::optional<uint64_t> index() const { return index_; }
  std::optional<uint64_t> byte_offset() const { return byte_offset_; }

 private:
  Error& compose();

  std::string cause_;
  std::string file_;
  std::string field_;
  std::optional<uint64_t> index_;
  std::optional<uint64_t> byte_offset_;
  std::string message_;
};

}  // namespace narrowcast
