#include "narrowcast/io/npz.h"

#include <fmt/format.h>
#include <zip.h>

#include <algorithm>
#include <cstring>
#include <ctime>
#include <deque>
#include <exception>
#include <set>

#include "narrowcast/io/npy.h"

namespace narrowcast::io {
namespace {

constexpr std::string_view kSuffix = ".npy";
constexpr std::string_view kFirstMember = "PK\x03\x04";
constexpr std::string_view kEndRecord = "PK\x05\x06";
constexpr size_t kEmptyArchiveBytes = 22;

using Archive = std::shared_ptr<zip_t>;

Archive open_archive(const Mapping& file) {
  const Bytes bytes = file.bytes();
  zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr);
  zip_error_t error;
  zip_error_init(&error);
  zip_t* archive = zip_open_from_source(source, ZIP_RDONLY, &error);
  if (archive != nullptr) return {archive, [file](zip_t* open) { zip_discard(open); }};
  const std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  zip_source_free(source);
  throw Error(fmt::format("the .npz archive is damaged or cut off ({})", cause))
      .at_byte(bytes.size());
}

// The header is checked before the rest is inflated, and nothing is kept past the declared size.
Array read_member(zip_t* archive, const zip_stat_t& entry, const std::optional<ItemType>& opaque,
                  const ReadProgress& progress) {
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> member(
      zip_fopen_index(archive, entry.index, 0), zip_fclose);
  if (!member) throw Error(fmt::format("cannot read the array: {}", zip_strerror(archive)));
  Spool spool;
  std::vector<std::byte> chunk(std::min<uint64_t>(entry.size, kMaxNpyHeaderBytes - 1) + 1);
  while (const zip_int64_t size = zip_fread(member.get(), chunk.data(), chunk.size())) {
    if (size < 0) {
      throw Error(fmt::format("the array is damaged ({})", zip_file_strerror(member.get())))
          .at_byte(spool.size());
    }
    const Bytes bytes(chunk.data(), size);
    if (bytes.size() > entry.size - spool.size()) {
      throw Error(fmt::format("the array inflates past its declared {} bytes", entry.size))
          .at_byte(entry.size);
    }
    if (const uint64_t needed = spool.size() == 0 ? declared_npy_size(bytes) : entry.size;
        needed != entry.size) {
      throw Error(fmt::format("the array's header declares {} bytes, and the archive {}", needed,
                              entry.size))
          .at_byte(std::min(needed, entry.size));
    }
    spool.append(bytes);
    progress(bytes.size());
  }
  return read_npy(std::move(spool).finish(), opaque, progress);
}

// libzip's way to read and write: a callback that takes commands. Exceptions wait outside it.
class Source {
 public:
  explicit Source(std::exception_ptr& failure) : failure_(failure) {}
  virtual ~Source() = default;

  zip_source_t* create() { return zip_source_function_create(call, this, nullptr); }

 private:
  virtual zip_int64_t serve(zip_source_cmd_t command, void* data, zip_uint64_t size) = 0;

  static zip_int64_t call(void* state, void* data, zip_uint64_t size, zip_source_cmd_t command) {
    auto& source = *static_cast<Source*>(state);
    if (command == ZIP_SOURCE_ERROR) {
      const zip_error_t error{.zip_err = ZIP_ER_WRITE};
      return zip_error_to_data(&error, data, size);
    }
    try {
      return source.serve(command, data, size);
    } catch (...) {
      source.failure_ = std::current_exception();
      return -1;
    }
  }

  std::exception_ptr& failure_;
};

class MemberSource : public Source {
 public:
  MemberSource(const ArrayStream& array, std::exception_ptr& failure)
      : Source(failure), array_(array), header_(npy_header(array)) {}

 private:
  zip_int64_t serve(zip_source_cmd_t command, void* data, zip_uint64_t size) override {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_READABLE;
      case ZIP_SOURCE_STAT: {
        auto& status = *static_cast<zip_stat_t*>(data);
        status.valid = ZIP_STAT_SIZE;
        status.size = header_.size() + array_.shape.count() * size_of(array_.type.dtype);
        return sizeof status;
      }
      case ZIP_SOURCE_READ: {
        if (pending_.empty()) pending_ = array_.next();
        const size_t length = std::min<size_t>(size, pending_.size());
        std::copy_n(pending_.data(), length, static_cast<std::byte*>(data));
        pending_ = pending_.subspan(length);
        return static_cast<zip_int64_t>(length);
      }
      default: return 0;
    }
  }

  const ArrayStream& array_;
  std::string header_;
  Bytes pending_ = bytes_of(header_);
};

// An empty archive, whose new version goes to a file.
class ArchiveSink : public Source {
 public:
  ArchiveSink(OutputFile& file, std::exception_ptr& failure) : Source(failure), file_(file) {}

 private:
  zip_int64_t serve(zip_source_cmd_t command, void* data, zip_uint64_t size) override {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
      case ZIP_SOURCE_STAT:
        static_cast<zip_stat_t*>(data)->valid = ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
      case ZIP_SOURCE_TELL_WRITE: return position_;
      case ZIP_SOURCE_SEEK_WRITE:
        position_ = zip_source_seek_compute_offset(position_, file_.size(), data, size, nullptr);
        return position_ < 0 ? -1 : 0;
      case ZIP_SOURCE_WRITE: {
        const Bytes bytes(static_cast<const std::byte*>(data), size);
        const size_t again = std::min<uint64_t>(size, file_.size() - position_);
        if (again != 0) file_.overwrite(position_, bytes.first(again));
        file_.write(bytes.subspan(again));
        position_ += static_cast<zip_int64_t>(size);
        return static_cast<zip_int64_t>(size);
      }
      default: return 0;
    }
  }

  OutputFile& file_;
  zip_int64_t position_ = 0;
};

void add_member(zip_t* archive, const std::string& name, zip_source_t* source) {
  // Any fixed date will do, so that equal arrays give equal files. Zip's calendar starts in 1980.
  std::tm date{.tm_mday = 1, .tm_year = 80, .tm_isdst = -1};
  if (name.find('\0') != std::string::npos) {
    zip_source_free(source);
    throw Error("a name in a .npz file cannot have a zero byte").in_field(name);
  }
  const zip_int64_t index =
      zip_file_add(archive, (name + std::string(kSuffix)).c_str(), source, ZIP_FL_ENC_UTF_8);
  if (index < 0) zip_source_free(source);
  if (index < 0 || zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) != 0 ||
      zip_file_set_mtime(archive, index, std::mktime(&date), 0) != 0) {
    throw Error(fmt::format("cannot add it to a .npz file: {}", zip_strerror(archive)))
        .in_field(name);
  }
}

}  // namespace

bool is_npz(Bytes bytes) {
  return text_of(bytes).starts_with(kFirstMember) || text_of(bytes).starts_with(kEndRecord);
}

std::vector<ArrayEntry> list_npz(const Mapping& file, const std::optional<ItemType>& opaque) {
  const Archive archive = open_archive(file);
  std::vector<ArrayEntry> entries;
  std::set<std::string_view> names;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive.get(), 0); ++i) {
    zip_stat_t entry;
    if (zip_stat_index(archive.get(), i, 0, &entry) != 0) throw Error(zip_strerror(archive.get()));
    std::string_view name = entry.name;
    // Archiving tools add folders, and macOS its own records.
    if (name.ends_with('/') || name.starts_with("__MACOSX/")) continue;
    if (name.ends_with(kSuffix)) name.remove_suffix(kSuffix.size());
    if (!names.insert(name).second) throw Error("two arrays have this name").in_field(name);
    entries.push_back({std::string(name), entry.size,
                       [archive, entry, name, opaque](const ReadProgress& progress) {
                         try {
                           return read_member(archive.get(), entry, opaque, progress);
                         } catch (Error& error) {
                           error.in_field(name);
                           throw;
                         }
                       }});
  }
  return entries;
}

void write_npz(std::span<const ArrayStream> arrays, OutputFile& file) {
  if (arrays.empty()) {  // libzip would write nothing at all
    std::string end_record(kEndRecord);
    end_record.resize(kEmptyArchiveBytes);
    return file.write(bytes_of(end_record));
  }
  file.allow_overwrite();
  std::exception_ptr failure;
  ArchiveSink sink(file, failure);
  std::deque<MemberSource> members;
  std::unique_ptr<zip_t, void (*)(zip_t*)> archive(
      zip_open_from_source(sink.create(), ZIP_TRUNCATE, nullptr), zip_discard);
  if (!archive) throw std::bad_alloc();
  for (const ArrayStream& array : arrays) {
    add_member(archive.get(), array.name, members.emplace_back(array, failure).create());
  }
  if (zip_close(archive.get()) == 0) {
    std::ignore = archive.release();
  } else if (!failure) {
    throw Error(zip_strerror(archive.get())).in_file(file.path());
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace narrowcast::io
