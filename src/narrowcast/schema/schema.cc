#include "narrowcast/schema/schema.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <google/protobuf/descriptor.pb.h>

#include <tuple>

#include "narrowcast/schema/built_in.h"
#include "narrowcast/schema/descriptors.h"
#include "narrowcast/schema/layouts.h"
#include "narrowcast/schema/loader.h"

namespace narrowcast {

using namespace detail;

struct Schema::State {
  explicit State(std::span<const std::string> include_dirs)
      : loader(pool, diagnostics, include_dirs) {}

  // Makes the Layouts of what has been loaded, or throws all that is wrong with it.
  void resolve() {
    layouts.build(loader.files(),
                  [this](const pb::FieldDescriptor& field, const std::string& cause) {
                    diagnostics.add([&] {
                      return at(field, fmt::format("field {}: {}", text_view(field.name()), cause));
                    });
                  });
    diagnostics.throw_if_any();
  }

  Diagnostic at(const pb::FieldDescriptor& field, const std::string& message) const {
    const std::string name(text_view(field.file()->name()));
    pb::SourceLocation place;
    if (!field.GetSourceLocation(&place)) return {name, 0, 0, message};
    const Source* source = loader.source_of(name);
    if (source == nullptr) return {name, place.start_line + 1, place.start_column + 1, message};
    return source->at_plain({place.start_line, place.start_column}, message);
  }

  pb::DescriptorPool pool;
  Diagnostics diagnostics;
  Loader loader;
  Layouts layouts;
};

Schema::Schema(std::shared_ptr<const State> state, const pb::FileDescriptor* file)
    : state_(std::move(state)), file_(file) {}

Schema Schema::load(const std::string& path, std::span<const std::string> include_dirs) {
  const auto state = std::make_shared<State>(include_dirs);
  const pb::FileDescriptor* file = state->loader.load_path(path);
  state->resolve();
  return {state, file};
}

Schema Schema::parse(std::string_view text, const std::string& name,
                     std::span<const std::string> include_dirs) {
  const auto state = std::make_shared<State>(include_dirs);
  const pb::FileDescriptor* file = state->loader.load_text(name, name, std::string(text));
  state->resolve();
  return {state, file};
}

Schema Schema::from_bytes(Bytes bytes) {
  const auto state = std::make_shared<State>(std::span<const std::string>());
  const pb::FileDescriptor* file = state->loader.load_descriptor_set(bytes);
  state->resolve();
  return {state, file};
}

std::vector<std::byte> Schema::to_bytes() const {
  const std::set<const pb::FileDescriptor*> needed = with_imports(*file_);
  pb::FileDescriptorSet set;
  for (const pb::FileDescriptor* file : state_->loader.files()) {
    if (file == file_ || (needed.contains(file) && text_view(file->name()) != kDescriptorProto)) {
      file->CopyTo(set.add_file());
    }
  }
  std::vector<std::byte> bytes(set.ByteSizeLong());
  std::ignore = set.SerializeWithCachedSizesToArray(reinterpret_cast<uint8_t*>(bytes.data()));
  return bytes;
}

const Layout* Schema::find(std::string_view full_name) const {
  const pb::Descriptor* message = state_->pool.FindMessageTypeByName(std::string(full_name));
  return message != nullptr ? &layout(*message) : nullptr;
}

const Layout& Schema::layout(std::string_view name) const {
  if (name.starts_with('.')) name.remove_prefix(1);
  if (const Layout* exact = find(name)) return *exact;

  // This file's own messages go before those of its imports.
  const std::string ending = fmt::format(".{}", name);
  std::vector<std::string_view> matches;
  const auto search = [&](const pb::FileDescriptor& file) {
    for (const pb::Descriptor* message : FileTypes(file).messages) {
      if (layout(*message).name.ends_with(ending)) matches.push_back(layout(*message).name);
    }
  };
  search(*file_);
  if (matches.empty()) {
    for (const pb::FileDescriptor* file : state_->loader.files()) {
      const std::string_view file_name = text_view(file->name());
      if (file_name != kDescriptorProto && file_name != kNarrowcastProto) search(*file);
    }
  }
  if (matches.size() == 1) return *find(matches[0]);
  if (!matches.empty()) {
    throw Error(fmt::format("\"{}\" could be {}", name, fmt::join(matches, " or ")));
  }
  for (const Layout* own : messages()) matches.push_back(own->name);
  if (matches.empty()) matches.emplace_back("none");
  throw Error(fmt::format("{} has no message \"{}\"; it has {}", text_view(file_->name()), name,
                          fmt::join(matches, ", ")));
}

std::vector<const Layout*> Schema::messages() const {
  std::vector<const Layout*> layouts;
  for (const pb::Descriptor* message : FileTypes(*file_).messages) {
    if (!layout(*message).is_map_entry) layouts.push_back(&layout(*message));
  }
  return layouts;
}

std::string Schema::name() const { return std::string(file_->name()); }

const pb::FileDescriptor& Schema::file() const { return *file_; }

const pb::Descriptor& Schema::descriptor(const Layout& layout) const {
  const pb::Descriptor* message = state_->pool.FindMessageTypeByName(std::string(layout.name));
  if (message == nullptr) throw Error(fmt::format("the schema has no message {}", layout.name));
  return *message;
}

const Layout& Schema::layout(const pb::Descriptor& descriptor) const {
  return state_->layouts.of(descriptor);
}

const EnumLayout& Schema::layout(const pb::EnumDescriptor& descriptor) const {
  return state_->layouts.of(descriptor);
}

Schema Schema::imported(const std::string& name) const {
  const pb::FileDescriptor* file = state_->pool.FindFileByName(name);
  if (file == nullptr) throw Error(fmt::format("the schema has no file {}", name));
  return {state_, file};
}

std::vector<TextFile> Schema::plain_files() const {
  std::vector<TextFile> files;
  for (const pb::FileDescriptor* file : state_->loader.files()) {
    const std::string name(text_view(file->name()));
    if (const Source* source = state_->loader.source_of(name)) {
      files.push_back({name, source->plain_text()});
    }
  }
  return files;
}

const std::vector<std::string>& Schema::paths() const { return state_->loader.paths_read(); }

}  // namespace narrowcast
