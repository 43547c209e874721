#include "narrowcast/io/npz.h"

#include <fmt/format.h>
#include <zip.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <ctime>
#include <deque>
#include <exception>
#include <mutex>
#include <set>

#include "narrowcast/io/npy.h"
#include "narrowcast/pack/threads.h"

namespace narrowcast::io {
namespace {

constexpr std::string_view kSuffix = ".npy";
constexpr std::string_view kFirstMember = "PK\x03\x04";
constexpr std::string_view kEndRecord = "PK\x05\x06";
constexpr size_t kEmptyArchiveBytes = 22;

// libzip's way to read and write: a callback that takes commands. Exceptions wait outside it.
class Source {
 public:
  explicit Source(std::exception_ptr& failure) : failure_(failure) {}
  virtual ~Source() = default;

  zip_source_t* create() { return zip_source_function_create(call, this, nullptr); }

 protected:
  static zip_int64_t give_size(void* data, uint64_t size) {
    auto& status = *static_cast<zip_stat_t*>(data);
    status.valid = ZIP_STAT_SIZE;
    status.size = size;
    return sizeof status;
  }

  static zip_int64_t seek(zip_int64_t& position, uint64_t end, void* data, zip_uint64_t size) {
    const zip_int64_t wanted = zip_source_seek_compute_offset(position, end, data, size, nullptr);
    if (wanted < 0) return -1;
    position = wanted;
    return 0;
  }

 private:
  virtual zip_int64_t serve(zip_source_cmd_t command, void* data, zip_uint64_t size) = 0;

  static zip_int64_t call(void* state, void* data, zip_uint64_t size, zip_source_cmd_t command) {
    auto& source = *static_cast<Source*>(state);
    if (command == ZIP_SOURCE_ERROR) {
      // Only a seek fails without an exception.
      const zip_error_t error{.zip_err = source.failure_ ? ZIP_ER_WRITE : ZIP_ER_INCONS};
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

// A mapped archive. libzip does not tell where a member's bytes lie, but its reading shows it.
class Archive : public Source {
 public:
  explicit Archive(Mapping file) : Source(never_set_), file_(std::move(file)) {
    zip_source_t* source = create();
    zip_error_t error;
    zip_error_init(&error);
    zip_.reset(zip_open_from_source(source, ZIP_RDONLY, &error));
    if (zip_) return;
    const std::string cause = zip_error_strerror(&error);
    zip_error_fini(&error);
    zip_source_free(source);
    throw Error(fmt::format("the .npz archive is damaged or cut off ({})", cause))
        .at_byte(file_.bytes().size());
  }

  zip_t* zip() const { return zip_.get(); }

  Array read(const zip_stat_t& entry, const ReadOptions& options, const ReadProgress& progress) {
    if (const Bytes stored = find_stored(entry);
        !stored.empty() && crc_of(stored, options.threads, progress) == entry.crc) {
      return read_npy(file_, stored, options.opaque_type, progress);
    }
    const Mapping copy = extract(entry, progress);  // which also names any fault
    return read_npy(copy, copy.bytes(), options.opaque_type, progress);
  }

 private:
  using Member = std::unique_ptr<zip_file_t, int (*)(zip_file_t*)>;

  Member open(const zip_stat_t& entry) const {
    Member member(zip_fopen_index(zip(), entry.index, 0), zip_fclose);
    if (!member) throw Error(fmt::format("cannot read the array: {}", zip_strerror(zip())));
    return member;
  }

  // Empty unless the member is in the file as it is.
  Bytes find_stored(const zip_stat_t& entry) {
    if (entry.comp_method != ZIP_CM_STORE || entry.comp_size != entry.size) return {};
    std::byte first{};
    if (zip_fread(open(entry).get(), &first, 1) != 1 || position_ == 0) return {};
    const Bytes rest = file_.bytes().subspan(position_ - 1);
    return entry.size <= rest.size() ? rest.first(entry.size) : Bytes();
  }

  uint32_t crc_of(Bytes bytes, int threads, const ReadProgress& progress) const {
    constexpr size_t kPartBytes = size_t{4} << 20;
    const auto part = [&](size_t i) {
      return bytes.subspan(i * kPartBytes, std::min(kPartBytes, bytes.size() - i * kPartBytes));
    };
    std::vector<uLong> crcs(divide_up(bytes.size(), kPartBytes));
    std::mutex progress_mutex;
    parallel_for(crcs.size(), threads, [&](size_t i) {
      crcs[i] = crc32_z(0, reinterpret_cast<const Bytef*>(part(i).data()), part(i).size());
      file_.evict(part(i));
      const std::lock_guard lock(progress_mutex);
      progress(part(i).size());
    });
    uLong crc = 0;
    for (size_t i = 0; i < crcs.size(); ++i) {
      crc = crc32_combine(crc, crcs[i], static_cast<z_off_t>(part(i).size()));
    }
    return crc;
  }

  // The header is checked before the rest is inflated, and nothing is kept past the declared size.
  Mapping extract(const zip_stat_t& entry, const ReadProgress& progress) const {
    const Member member = open(entry);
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
    return std::move(spool).finish();
  }

  zip_int64_t serve(zip_source_cmd_t command, void* data, zip_uint64_t size) override {
    const Bytes bytes = file_.bytes();
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      case ZIP_SOURCE_STAT: return give_size(data, bytes.size());
      case ZIP_SOURCE_TELL: return position_;
      case ZIP_SOURCE_SEEK: return seek(position_, bytes.size(), data, size);
      case ZIP_SOURCE_READ: {
        const auto length =
            static_cast<zip_int64_t>(std::min<size_t>(size, bytes.size() - position_));
        std::copy_n(bytes.begin() + position_, length, static_cast<std::byte*>(data));
        position_ += length;
        return length;
      }
      default: return 0;
    }
  }

  std::exception_ptr never_set_;
  Mapping file_;
  zip_int64_t position_ = 0;
  std::unique_ptr<zip_t, void (*)(zip_t*)> zip_{nullptr, zip_discard};
};

class MemberSource : public Source {
 public:
  MemberSource(const ArrayStream& array, std::exception_ptr& failure)
      : Source(failure), array_(array), header_(npy_header(array)) {}

 private:
  zip_int64_t serve(zip_source_cmd_t command, void* data, zip_uint64_t size) override {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_READABLE;
      case ZIP_SOURCE_STAT: return give_size(data, header_.size() + array_.size_bytes());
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
      case ZIP_SOURCE_STAT: return give_size(data, 0);
      case ZIP_SOURCE_TELL_WRITE: return position_;
      case ZIP_SOURCE_SEEK_WRITE: return seek(position_, file_.size(), data, size);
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

std::vector<ArrayEntry> list_npz(const Mapping& file, const ReadOptions& options) {
  const auto archive = std::make_shared<Archive>(file);
  std::vector<ArrayEntry> entries;
  std::set<std::string_view> names;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive->zip(), 0); ++i) {
    zip_stat_t entry;
    if (zip_stat_index(archive->zip(), i, 0, &entry) != 0)
      throw Error(zip_strerror(archive->zip()));
    std::string_view name = entry.name;
    // Archiving tools add folders, and macOS its own records.
    if (name.ends_with('/') || name.starts_with("__MACOSX/")) continue;
    if (name.ends_with(kSuffix)) name.remove_suffix(kSuffix.size());
    if (!names.insert(name).second) throw Error("two arrays have this name").in_field(name);
    entries.push_back({std::string(name), entry.size,
                       [archive, entry, name, options](const ReadProgress& progress) {
                         try {
                           return archive->read(entry, options, progress);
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
  uint64_t bytes = 0;
  for (const ArrayStream& array : arrays) {
    add_member(archive.get(), array.name, members.emplace_back(array, failure).create());
    bytes += array.size_bytes();
  }
  file.expect(bytes);
  if (zip_close(archive.get()) == 0) {
    std::ignore = archive.release();
  } else if (!failure) {
    throw Error(zip_strerror(archive.get())).in_file(file.path());
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace narrowcast::io
