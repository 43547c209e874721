// What happens to files, and what the user is told, when a signal ends the program.
#pragma once

#include <string>

#include "narrowcast/pack/packed_view.h"

namespace narrowcast {

// Reading a mapped file that someone has cut short raises SIGBUS. After this call, a line on
// standard error names the file, and the signal then goes where it went before.
void report_cut_files();

// For main(). A mapped file that was cut short exits with 1. Ctrl-C, SIGTERM and SIGHUP say so and
// end the program as before. Neither leaves a temporary file. A closed pipe and the limit on a
// file's size become errors of the write. Messages start with `program`.
void end_cleanly_on_signals(const char* program);

// Tells those handlers of a file, while it lives.
class FileInUse {
 public:
  struct Entry;

  // `path` is mapped at `bytes`; or, without them, it is a temporary file.
  explicit FileInUse(const std::string& path, Bytes bytes = {});
  ~FileInUse();
  FileInUse(const FileInUse&) = delete;
  FileInUse& operator=(const FileInUse&) = delete;

  const std::string& path() const;

 private:
  Entry* entry_;
};

}  // namespace narrowcast
