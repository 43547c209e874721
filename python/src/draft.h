// Draft: a message that was made of a dict, and still refers to the dict's long arrays.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "arrays.h"
#include "narrowcast/wire/in_place.h"
#include "schema.h"

namespace narrowcast::python {

// It needs the GIL to be made and destroyed, but not to be read.
class Draft {
 public:
  enum class Use : uint8_t {
    kEncoding,  // lends what encode_with takes
    kJob,       // lends what Input::set takes, at any depth
  };

  // An Error names the field's path, also for a value of the wrong type.
  Draft(LoadedSchema& schema, const Layout& layout, nb::handle fields, const EncodeOptions& options,
        Use use);

  // Without the lent arrays.
  Message& message() { return message_; }
  const std::vector<LentArray>& lent() const { return lent_; }
  // Of each lent array, for a job.
  const std::vector<std::string>& paths() const { return paths_; }
  // About how many values and bytes it has.
  uint64_t work() const { return work_; }

 private:
  void fill(Message& message, nb::handle fields);
  void fill_within(Message& message, nb::handle fields, const Field& field,
                   std::optional<uint64_t> index);
  void set(Message& message, const Field& field, nb::handle value);
  void set_list(Message& message, const Field& field, nb::handle items);
  void set_map(Message& message, const Field& field, nb::handle entries);
  void set_array(Message& message, const Field& field, nb::handle value);
  void set_values(Message& message, const Field& field, ArrayRef values);
  void set_records(Message& message, const Field& field, nb::handle value);
  std::string text_from(const Field& field, nb::handle value);

  LoadedSchema& schema_;
  EncodeOptions options_;
  Use use_;
  Message message_;
  std::vector<LentArray> lent_;
  std::vector<std::string> paths_;
  std::vector<std::shared_ptr<const void>> owners_;  // of the lent arrays
  uint64_t work_ = 0;
  int depth_ = 0;
  std::string prefix_;  // of the paths in the message that is being filled
};

}  // namespace narrowcast::python
