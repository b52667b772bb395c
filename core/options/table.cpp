#include "core/options/table.h"

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "core/options/values.h"
#include "core/options/worker_machine.h"
#include "core/support/error.h"

namespace spanlight {
namespace {

using Kind = OptionField::Kind;

OptionField switch_field(bool ModelOptions::* field) {
  return {Kind::Switch,
          [field](const ModelOptions& options) { return options.*field ? OptionTexts{"on"} : OptionTexts{}; },
          [field](ModelOptions& options, const OptionTexts& texts) { options.*field = !texts.empty(); }};
}

/// `advice` completes "'x' is not ...".
template <typename Number>
OptionField number_field(Number ModelOptions::* field, uint64_t most, const char* advice) {
  const auto get = [field](const ModelOptions& options) {
    const std::optional<uint64_t> number = options.*field;
    return number ? OptionTexts{cat(*number)} : OptionTexts{};
  };
  const auto set = [=](ModelOptions& options, const OptionTexts& texts) {
    options.*field = ModelOptions{}.*field;
    for (const std::string& text : texts) {
      uint64_t number = 0;
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
      require(error == std::errc() && end == text.data() + text.size() && number <= most, "'", text,
              "' is not ", advice);
      options.*field = static_cast<Number>(number);
    }
  };
  return {Kind::Number, get, set, most};
}

std::string as_it_is(const std::string& text) { return text; }
std::string spelling(const std::string& text) { return text; }

template <typename Value, typename Parse>
OptionField text_field(Value ModelOptions::* field, Parse parse) {
  const auto get = [field](const ModelOptions& options) {
    const std::string& text = spelling(options.*field);
    return text.empty() ? OptionTexts{} : OptionTexts{text};
  };
  return {Kind::Text, get, [=](ModelOptions& options, const OptionTexts& texts) {
            options.*field = texts.empty() ? ModelOptions{}.*field : parse(texts.back());
          }};
}

template <typename Item, typename Parse>
OptionField list_field(std::vector<Item> ModelOptions::* field, Parse parse, Kind kind = Kind::List) {
  const auto get = [field](const ModelOptions& options) {
    OptionTexts texts;
    for (const Item& item : options.*field) texts.push_back(spelling(item));
    return texts;
  };
  return {kind, get, [=](ModelOptions& options, const OptionTexts& texts) {
            std::vector<Item> items;
            for (const std::string& text : texts) items.push_back(parse(text));
            options.*field = std::move(items);
          }};
}

/// Only a typed shape is refused at once. A saved one is a problem of its model, which still opens.
void take_shapes(ModelOptions& model, const OptionTexts& shapes) {
  for (const std::string& shape : shapes) parse_shape_option(shape);
  model.shapes = shapes;
}

/// What follows a rule's glob, or all of a text that has none.
std::string value_of_rule(const std::string& text) { return text.substr(text.rfind('=') + 1); }

void check_device(const std::string& text, std::span<const BackendInfo> backends) {
  parse_device(text, backends);
}

void check_placement(const std::string& text, std::span<const BackendInfo> backends) {
  if (text.find('=') != std::string::npos) parse_device(value_of_rule(text), backends);
}

void check_offload(const std::string& text, std::span<const BackendInfo> backends) {
  parse_backend(value_of_rule(text), backends);
}

/// A file whose own name holds a `=` is not taken for `NAME=F`.
void set_input_files(ModelOptions& model, const OptionTexts& files) {
  for (const std::string& file : files) {
    std::error_code ignored;
    const bool has_equals = file.find('=') < file.find('/');
    const bool is_path = !has_equals || std::filesystem::exists(file, ignored);
    if (is_path && files.size() == 1) {
      model.inputs_path = file;
    } else {
      model.input_files.push_back(is_path && has_equals ? "./" + file : file);
    }
  }
}

std::vector<Option> make_table() {
  using enum Affects;
  using Of = ModelOptions;
  return {
      {.key = "program",
       .label = "program",
       .affects = Reading,
       .field = text_field(&Of::program, as_it_is),
       .flag = "--program",
       .form = "NAME",
       .help = "Which program of a .pt2 that holds several"},
      {.key = "shapes",
       .label = "shape",
       .affects = Inputs,
       .field = list_field(&Of::shapes, as_it_is),
       .flag = "--shape",
       .form = "NAME=1x3x224x224[:dtype]",
       .help = "An input's shape, or NAME:AXIS=N; NAME may be a position, a list or a glob. Tied axes follow",
       .take_flag = take_shapes},
      {.key = "inputs",
       .label = "inputs",
       .affects = Inputs,
       .field = text_field(&Of::inputs_path, as_it_is),
       .file_role = "the input file"},
      {.key = "input_files",
       .label = "input file",
       .affects = Inputs,
       .field = list_field(&Of::input_files, as_it_is, Kind::InputFiles),
       .flag = "--inputs",
       .form = "[NAME=]F",
       .help = "Input values: an .npz with arrays by name or as arr_0, arr_1..., or an .npy for each input",
       .file_role = "the input file",
       .take_flag = set_input_files},
      {.key = "seed",
       .label = "seed",
       .affects = Inputs,
       .field = number_field(&Of::seed, UINT64_MAX, "a seed. Give a whole number, such as 7."),
       .flag = "--seed",
       .form = "N",
       .help = "Make the inputs from this seed, in place of the file's samples"},
      {.key = "device",
       .label = "default device",
       .affects = Lowering,
       .field = text_field(&Of::device, [](const std::string& text) { return parse_device(text); }),
       .flag = "--device",
       .form = "D",
       .help = "The default device",
       .check_names = check_device},
      {.key = "placements",
       .label = "device rule",
       .affects = Lowering,
       .field = list_field(&Of::placements, parse_placement_rule),
       .flag = "--place",
       .form = "GLOB=D",
       .help = "The device of a scope and its children; the last match wins",
       .check_names = check_placement},
      {.key = "offloads",
       .label = "backend rule",
       .affects = Lowering,
       .field = list_field(&Of::offloads, parse_offload_rule),
       .flag = "--offload",
       .form = "[GLOB=]BACKEND",
       .help =
           "A backend such as dnnl, libtorch or native, for a scope or the whole model; the last match wins",
       .check_names = check_offload},
      {.key = "optimization",
       .label = "optimization level",
       .affects = Lowering,
       .field = number_field(&Of::optimization, 2, "a level. The levels are 0, 1 and 2."),
       .flag = "-O",
       .form = "0|1|2",
       .help = "0 only lowers, 1 also folds and fuses, 2 (the default) also rewrites arithmetic"},
      {.key = "disabled_passes",
       .label = "disabled pass",
       .affects = Lowering,
       .field = list_field(&Of::disabled_passes, as_it_is),
       .flag = "--disable-pass",
       .form = "NAME",
       .help = "Leave out a pass"},
      {.key = "op_libraries",
       .label = "op library",
       .affects = Reading,
       .field = list_field(&Of::op_libraries, as_it_is),
       .flag = "--load-ops",
       .form = "LIB",
       .help = "Load a library of custom ops",
       .file_role = "the op library"},
      {.key = "treat_as_eval",
       .label = "eval mode",
       .affects = Conversion,
       .field = switch_field(&Of::treat_as_eval),
       .flag = "--eval",
       .help = "Treat a model that was saved in training mode as in eval mode"},
      {.key = "precisions",
       .label = "precision rule",
       .affects = Lowering,
       .field = list_field(&Of::precisions, parse_precision_rule),
       .flag = "--precision",
       .form = "[GLOB=]P",
       .help = "saved, float32, bfloat16, float16, int8, w8, w4 or tf32, for a scope or the whole model; the "
               "last "
               "match wins",
       .since_format = 2},
      {.key = "samples",
       .label = "samples",
       .affects = Inputs,
       .field = text_field(&Of::samples_path, as_it_is),
       .flag = "--samples",
       .form = "F.npz",
       .help = "Several inputs, with one more leading axis in each array. They calibrate int8",
       .file_role = "the file of samples",
       .since_format = 2},
      {.key = "calibration_samples",
       .label = "calibrating samples",
       .affects = Lowering,
       .field = number_field(&Of::calibration_samples, INT32_MAX, "a number of samples, such as 16."),
       .flag = "--calibrate",
       .form = "N",
       .help = "Calibrate int8 on the first N samples only, so that the others can judge it",
       .since_format = 4},
      {.key = "host",
       .label = "host",
       .affects = Reading,
       .field = text_field(&Of::host, parse_host),
       .flag = "--host",
       .form = "[USER@]HOST",
       .help = "Run there, through your ssh. Files are copied as needed; host:PATH names one that is there",
       .since_format = 3},
      {.key = "launcher",
       .label = "launcher",
       .affects = Reading,
       .field = text_field(&Of::launcher, parse_launcher),
       .flag = "--launcher",
       .form = "COMMAND",
       .help = "Start the worker through this, here or on the host: 'srun --gres=gpu:1'",
       .since_format = 3},
  };
}

/// Arrays bring their own shapes, and a shape or a seed would be at odds with saved arrays.
void drop_contradicted_inputs(ModelOptions& saved, const ModelOptions& typed) {
  const bool has_arrays = !typed.inputs_path.empty() || !typed.input_files.empty();
  if (has_arrays || typed.seed || !typed.shapes.empty()) {
    saved.inputs_path.clear();
    saved.input_files.clear();
  }
  const auto goes_by_order = [](const std::string& shape) { return parse_shape_option(shape).input.empty(); };
  if (has_arrays || std::ranges::any_of(typed.shapes, goes_by_order)) saved.shapes.clear();
}

}  // namespace

const std::vector<Option>& option_table() {
  static const std::vector<Option> table = make_table();
  return table;
}

bool agree_on(Affects step, const ModelOptions& left, const ModelOptions& right) {
  return std::ranges::all_of(option_table(), [&](const Option& option) {
    return option.affects != step || option.field.get(left) == option.field.get(right);
  });
}

ModelOptions with_options_of(Affects step, ModelOptions options, const ModelOptions& source) {
  for (const Option& option : option_table()) {
    if (option.affects == step) option.field.set(options, option.field.get(source));
  }
  return options;
}

ModelOptions merged(ModelOptions saved, const ModelOptions& typed,
                    const std::set<std::string_view>& typed_keys) {
  drop_contradicted_inputs(saved, typed);
  for (const Option& option : option_table()) {
    const OptionField& field = option.field;
    const OptionTexts given = field.get(typed);
    const bool is_typed = given != field.get({}) || (typed_keys.contains(option.key) && !given.empty());
    if (!is_typed) continue;
    OptionTexts texts = field.is_list() ? field.get(saved) : OptionTexts{};
    texts.insert(texts.end(), given.begin(), given.end());
    field.set(saved, texts);
  }
  return saved;
}

void check_names(const ModelOptions& options, std::span<const BackendInfo> backends) {
  for (const Option& option : option_table()) {
    if (option.check_names == nullptr) continue;
    for (const std::string& text : option.field.get(options)) option.check_names(text, backends);
  }
}

std::vector<NamedFile> files_read(const ModelOptions& options) {
  std::vector<NamedFile> files{{"the model", options.path}};
  for (const Option& option : option_table()) {
    if (option.file_role.empty()) continue;
    for (const std::string& text : option.field.get(options)) {
      const bool may_name_input = option.field.kind == Kind::InputFiles;
      files.push_back({std::string(option.file_role), may_name_input ? parse_input_file(text).path : text});
    }
  }
  return files;
}

ModelOptions with_paths(ModelOptions options, const std::function<std::string(const std::string&)>& replace) {
  options.path = replace(options.path);
  for (const Option& option : option_table()) {
    if (option.file_role.empty()) continue;
    OptionTexts texts = option.field.get(options);
    for (std::string& text : texts) {
      const std::string path = option.field.kind == Kind::InputFiles ? parse_input_file(text).path : text;
      text = text.substr(0, text.size() - path.size()) + replace(path);
    }
    option.field.set(options, texts);
  }
  return options;
}

}  // namespace spanlight
