// ncast compile: generates each end of a schema, or only checks it.
#include <fmt/format.h>

#include <deque>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <set>

#include "narrowcast/cli/command.h"
#include "narrowcast/cli/options.h"
#include "narrowcast/gen/generate.h"
#include "narrowcast/pack/file/output_file.h"
#include "narrowcast/wire/record.h"

namespace narrowcast::cli {
namespace {

namespace fs = std::filesystem;

bool has_text(const fs::path& path, const std::string& text) {
  std::error_code missing;
  if (fs::file_size(path, missing) != text.size()) return false;
  std::ifstream file(path, std::ios::binary);
  return std::string(std::istreambuf_iterator<char>(file), {}) == text;
}

// As a word of a make rule.
std::string escaped(const fs::path& path) {
  std::string word;
  const std::string name = fs::absolute(path).lexically_normal().string();
  // make would run what follows, and no escape serves both it and Ninja.
  if (name.find_first_of(";\\\t\r\n") != std::string::npos ||
      name.find("!=") != std::string::npos) {
    throw Error("a make rule cannot name a path with ;, !=, a backslash, a tab or a line break")
        .in_file(name);
  }
  for (const char letter : name) {
    if (letter == ' ' || letter == '#') word += '\\';
    if (letter == '$') word += '$';
    word += letter;
  }
  return word;
}

class CompileCommand : public Command {
 public:
  std::vector<Argument> arguments() override {
    return {
        {.names = "SCHEMA",
         .target = &schemas_,
         .help = "One or more .proto files",
         .required = true},
        {"-I,--include", &include_dirs_, "Look for imports here", "DIR"},
        {"--cpp", &cpp_dir_, "Write C++ headers, *.nc.h", "DIR"},
        {"--cuda", &cuda_dir_, "Write CUDA headers, *.nc.cuh, and the C++ ones that they need",
         "DIR"},
        {"--rtl", &rtl_dir_, "Write SystemVerilog, with Narrowcast's library and the shells",
         "DIR"},
        {"--hls", &hls_dir_,
         "Write C++ for Vitis HLS: packing for dense fields, and the hardware's kernel", "DIR"},
        {"--input", &input_, "The message that the hardware takes", "MESSAGE"},
        {"--output", &output_, "The message that it gives; by default the same", "MESSAGE"},
        {"--bus-bits", &bus_bits_, "The bus's width, from 32 to 1024 (the default)", "N"},
        {"--cluster", &cluster_, "How many accelerators share the work; 1 by default", "N"},
        {"--loopback", &is_loopback_, "With an accelerator that gives its input back"},
        {"--proto", &proto_dir_, "Write the plain form, which stock protoc accepts", "DIR"},
        {"--depfile", &depfile_, "Write a make rule that names every schema file read", "FILE"},
    };
  }

  // Nothing is written until every schema has compiled, and nothing replaced until all is written.
  void run() override {
    if ((!rtl_dir_.empty() || (!hls_dir_.empty() && names_messages())) && schemas_.size() != 1)
      throw UsageError("hardware is made from one schema");
    if (!hls_dir_.empty() && is_loopback_)
      throw UsageError("a loopback has no kernel; leave out --hls or --loopback");
    for (const std::string& path : schemas_) compile(Schema::load(path, include_dirs_));
    if (!depfile_.empty()) add_depfile();
    for (const auto& [path, text] : outputs_) check_is_no_input(path, text);
    std::deque<OutputFile> files;
    for (const auto& [path, text] : outputs_) prepare(path, text, files);
    for (OutputFile& file : files) file.commit();
  }

 private:
  void compile(const Schema& schema) {
    inputs_.insert(schema.paths().begin(), schema.paths().end());
    for (const Schema& file : with_used_imports(schema)) {
      if (!cpp_dir_.empty()) add(cpp_dir_, generate_cpp(file));
      if (!cuda_dir_.empty() && cpp_dir_.empty()) add(cuda_dir_, generate_cpp(file));
      if (!cuda_dir_.empty()) add(cuda_dir_, generate_cuda(file));
    }
    if (!rtl_dir_.empty()) {
      for (const TextFile& file : generate_rtl(design_of(schema))) add(rtl_dir_, file);
    }
    if (!hls_dir_.empty()) add_hls(schema);
    if (proto_dir_.empty()) return;
    for (const TextFile& file : schema.plain_files()) add(proto_dir_, file);
  }

  bool names_messages() const { return !input_.empty() || !output_.empty(); }

  void add_hls(const Schema& schema) {
    for (const TextFile& file : generate_hls_dense(schema)) add(hls_dir_, file);
    if (!names_messages() && (schemas_.size() != 1 || schema.messages().size() != 1)) return;
    const HlsKernel kernel = generate_hls_kernel(schema, design_of(schema));
    for (const TextFile& file : kernel.files) add(hls_dir_, file);
    std::error_code unknown;
    const fs::file_status own = fs::symlink_status(fs::path(hls_dir_) / kernel.start.name, unknown);
    if (own.type() == fs::file_type::not_found) add(hls_dir_, kernel.start);
  }

  HardwareDesign design_of(const Schema& schema) const {
    if (input_.empty() && schema.messages().size() != 1) {
      throw UsageError("name the hardware's messages with --input and --output");
    }
    return from_argument([&] {
      const Layout* input = input_.empty() ? schema.messages()[0] : &schema.layout(input_);
      const Layout* output = output_.empty() ? input : &schema.layout(output_);
      if (is_loopback_ && output != input)
        throw Error("a loopback gives the message that it takes");
      HardwareDesign design{input, output, bus_bits_, cluster_, is_loopback_};
      hardware_fields({}, design);  // checks the options alone
      return design;
    });
  }

  void add(const std::string& dir, const TextFile& file) {
    const fs::path path = (fs::path(dir) / file.name).lexically_normal();
    if (outputs_.emplace(path, file.text).first->second != file.text) {
      throw UsageError(fmt::format(
          "two schemas would both give {}; name a folder above them with -I", path.string()));
    }
    if (first_output_.empty()) first_output_ = path;
  }

  void add_depfile() {
    if (first_output_.empty()) throw UsageError("--depfile needs an output, such as --cpp");
    std::string rule = escaped(first_output_) + ':';
    for (const std::string& input : inputs_) rule += ' ' + escaped(input);
    outputs_[depfile_] = rule + '\n';
  }

  void check_is_no_input(const fs::path& path, const std::string& text) const {
    for (const std::string& input : inputs_) {
      std::error_code missing;
      if (fs::equivalent(path, input, missing) && !has_text(path, text)) {
        throw UsageError(
            fmt::format("this would overwrite the schema {}; choose another folder", input));
      }
    }
  }

  // A file that stays the same keeps its time, so that nothing is rebuilt for it. But a build tool
  // knows only the rule's targets, and learns from their times that an import's header changed.
  void prepare(const fs::path& path, const std::string& text, std::deque<OutputFile>& files) const {
    if (depfile_.empty() && has_text(path, text)) return;
    if (std::error_code failure; path.has_parent_path()) {
      fs::create_directories(path.parent_path(), failure);
      if (failure) throw Error(failure.message()).in_file(path.parent_path().string());
    }
    OutputFile& file = files.emplace_back(path.string());
    file.write(bytes_of(text));
    file.prepare();
  }

  std::vector<std::string> schemas_;
  std::vector<std::string> include_dirs_;
  std::string cpp_dir_;
  std::string cuda_dir_;
  std::string proto_dir_;
  std::string depfile_;
  std::string rtl_dir_;
  std::string hls_dir_;
  std::string input_;
  std::string output_;
  int bus_bits_ = 1024;
  int cluster_ = 1;
  bool is_loopback_ = false;

  std::set<std::string> inputs_;
  std::map<fs::path, std::string> outputs_;
  fs::path first_output_;
};

}  // namespace

std::unique_ptr<Command> make_compile_command() { return std::make_unique<CompileCommand>(); }

}  // namespace narrowcast::cli
