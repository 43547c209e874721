// ncast type: a type's range, step and layout, and what becomes of values in it.
#include <fmt/format.h>

#include "narrowcast/cli/command.h"
#include "narrowcast/cli/report.h"
#include "narrowcast/number/text.h"

namespace narrowcast::cli {
namespace {

class TypeCommand : public Command {
 public:
  std::vector<Argument> arguments() override {
    return {
        {.names = "TYPE", .target = &type_, .help = "Such as 'ap_int<5>'", .required = true},
        {"--json", &json_, "Report as JSON"},
    };
  }

  void run() override {
    const Format format = parse_format(type_);
    if (json_) return print(Json::object({{"type", to_string(format)}, {"bits", format.width}}));
    print_table({{"type", to_string(format)}, {"range", describe_range(format)}}, "ll");
  }

 private:
  std::string type_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_type_command() { return std::make_unique<TypeCommand>(); }

}  // namespace narrowcast::cli
