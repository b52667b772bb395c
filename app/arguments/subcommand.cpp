#include "app/arguments/subcommand.h"

#include "app/backend_list.h"

namespace spanlight {
namespace {

void take_flag(const Option& option, ModelOptions& model, const OptionTexts& texts) {
  option.take_flag ? option.take_flag(model, texts) : option.field.set(model, texts);
}

}  // namespace

void add_model_option(CLI::App& app, const Option& option, TypedOptions& typed) {
  const auto take = [&option, &typed](const OptionTexts& texts) {
    typed.keys.insert(option.key);
    take_flag(option, typed.model, texts);
  };
  const std::string flag(option.flag);
  const std::string help(option.help);
  if (option.field.kind == OptionField::Kind::Switch) {
    app.add_flag_callback(flag, [take] { take({"on"}); }, help);
    return;
  }
  CLI::Option* added = option.field.is_list()
                           ? app.add_option_function<OptionTexts>(flag, take, help)->allow_extra_args(false)
                           : app.add_option_function<std::string>(
                                 flag, [take](const std::string& text) { take({text}); }, help);
  added->type_name(std::string(option.form))->check(parses_as([&option](const std::string& text) {
    if (option.check_names) option.check_names(text, all_backends());
    ModelOptions unused;
    take_flag(option, unused, {text});
  }));
}

void add_model_options(CLI::App& app, TypedOptions& typed) {
  ModelOptions& model = typed.model;
  SpanNaming& naming = typed.naming;
  app.add_option("MODEL", model.path, "A .pt2, TorchScript or checkpoint file, or a workspace")
      ->type_name("");
  app.add_option("--workspace", typed.workspace_path,
                 "Take the model and its options from a workspace; typed options win")
      ->type_name("F");
  for (const Option& option : option_table()) {
    if (!option.flag.empty()) add_model_option(app, option, typed);
  }
  app.add_option_function<std::string>(
         "--span-names", [&naming](const std::string& kind) { naming.by_op = kind == "op"; },
         "Name spans as layer1.0.conv1 (scope) or as aten::conv2d_1 (op)")
      ->check(CLI::IsMember({"scope", "op"}))
      ->option_text("scope|op");
  app.add_flag("--parser-friendly-names", naming.parser_friendly, "Write _ for . and : in names");
}

CLI::App* add_command(CLI::App& app, const char* name, const char* summary,
                      std::initializer_list<const char*> examples) {
  std::string footer = "Examples:";
  for (const char* example : examples) footer += cat("\n  spanlight ", name, ' ', example);
  return app.add_subcommand(name, summary)->footer(footer);
}

void add_threads(CLI::App& command, int& threads) {
  command
      .add_option("--threads", threads, "By default OMP_NUM_THREADS, or the cores that the CPU quota allows")
      ->check(CLI::Range(1, 1024))
      ->option_text("N");
}

}  // namespace spanlight
