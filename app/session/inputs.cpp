#include "app/session/inputs.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <random>
#include <set>
#include <utility>

#include "app/program/memory.h"
#include "app/session/dynamic_axes.h"
#include "core/options/values.h"
#include "core/support/error.h"
#include "importer/formats/npz.h"

namespace spanlight {
namespace {

/// The input that `name` names, by its own name or by its position after `prefix`.
size_t find_input(const SourceModel& model, const std::string& name, std::string_view prefix,
                  const std::string& where) {
  std::vector<std::string> names;
  for (const Port& port : model.info.inputs) names.push_back(port.name);
  if (const auto named = std::find(names.begin(), names.end(), name); named != names.end())
    return named - names.begin();
  for (size_t index = 0; index < names.size(); ++index) {
    if (name == cat(prefix, index)) return index;
  }
  fail(where, " names '", name, "', but the model's inputs are: ", names.empty() ? "none" : join(names, ", "),
       ".");
}

/// What the file says of an input: its dtype, and its shape unless that is symbolic.
std::optional<TensorType> declared_type(const SourceModel& model, size_t index) {
  const SourceInput& input = model.inputs[index];
  if (input.sample) return input.sample->type;
  if (model.info.inputs[index].type) return model.info.inputs[index].type;
  const std::optional<SourceType>& source = model.values.at(input.value.index).type;
  if (!source) return {};
  TensorType type{.dtype = source->dtype};
  for (const SourceDim& dim : source->shape) {
    type.shape.push_back(std::holds_alternative<int64_t>(dim) ? std::get<int64_t>(dim) : kUnknownDim);
  }
  return type;
}

/// The dtype of a model's float weights, which is the best guess for a float input that the file does not
/// type.
std::optional<DType> weight_dtype(const SourceModel& model) {
  for (const Scope& scope : model.info.origins.scopes()) {
    for (const Parameter& parameter : scope.parameters) {
      if (is_float(parameter.type.dtype) && !parameter.is_buffer) return parameter.type.dtype;
    }
  }
  return {};
}

/// Data sets keep token ids in uint16, uint32 or uint64, on which only LibTorch computes. Those become int64,
/// and any other tensor stays.
Tensor without_wide_unsigned(const Tensor& tensor, const std::string& input) {
  const DType dtype = tensor.type.dtype;
  if (dtype != DType::UInt16 && dtype != DType::UInt32 && dtype != DType::UInt64) return tensor;
  Tensor widened = Tensor::allocate({DType::Int64, tensor.type.shape, {}});
  for (int64_t offset = 0, count = tensor.type.elements(); offset < count; ++offset) {
    uint64_t value = 0;
    std::memcpy(&value, tensor.data.get() + (offset * size_of(dtype)), size_of(dtype));
    require(std::in_range<int64_t>(value), "The input '", input, "' holds ", value,
            ", which is too large for int64.");
    widened.set_integer(offset, static_cast<int64_t>(value));
  }
  return widened;
}

Tensor with_dtype(const NamedTensor& array, const std::string& input, DType wanted,
                  std::vector<std::string>& notes) {
  const DType given = array.tensor.type.dtype;
  if (given == wanted) return array.tensor;
  const Tensor values = without_wide_unsigned(array.tensor, input);
  const bool is_lossy = is_float(given) && !is_float(wanted);
  require(is_native(values.type.dtype) && is_native(wanted) && !is_lossy, "The input '", input, "' takes ",
          torch_name(wanted), ", but its array holds ", torch_name(given), ".");
  Tensor converted = values.converted(wanted);
  for (int64_t offset = 0; !is_float(wanted) && offset < converted.type.elements(); ++offset) {
    require(converted.integer(offset) == values.integer(offset), "The input '", input, "' takes ",
            torch_name(wanted), ", which cannot hold its value ", values.integer(offset), ".");
  }
  notes.push_back(
      cat("The input '", input, "' was converted from ", torch_name(given), " to ", torch_name(wanted), "."));
  return converted;
}

/// Whether the elements only ever rise, as positions and offsets do, whose order matters.
bool is_ascending(const Tensor& tensor) {
  for (int64_t offset = 1; offset < tensor.type.elements(); ++offset) {
    if (tensor.integer(offset) < tensor.integer(offset - 1)) return false;
  }
  return true;
}

/// Floats are normal. Integers are often indices, so they come from the sample's or stay as small as can be.
Tensor seeded(const TensorType& type, const std::string& name, const SourceInput& input,
              std::optional<uint64_t> seed) {
  auto bytes = static_cast<double>(size_of(type.dtype));
  for (const int64_t length : type.shape) bytes *= static_cast<double>(length);
  require_memory(bytes, cat("As ", type, ", the input '", name, '\''));
  Tensor tensor = Tensor::allocate(type);
  const Tensor sample = input.sample && !is_float(type.dtype) ? input.sample->load() : Tensor{};
  const int64_t sampled = sample.data ? sample.type.elements() : 0;
  const bool shuffles = seed && sampled > 0 && !is_ascending(sample);
  const bool is_mask = type.dtype == DType::Bool || name.find("mask") != std::string::npos;
  std::mt19937 generator(input.value.index);
  if (seed) {
    std::seed_seq sequence{*seed, *seed >> 32U, uint64_t{input.value.index}};
    generator.seed(sequence);
  }
  std::normal_distribution<double> normal;
  for (int64_t offset = 0, count = type.elements(); offset < count; ++offset) {
    if (is_mask) {
      tensor.set_integer(offset, 1);
    } else if (is_float(type.dtype)) {
      tensor.set_number(offset, normal(generator));
    } else {
      const auto drawn = static_cast<int64_t>(generator());
      tensor.set_integer(offset,
                         sampled > 0 ? sample.integer((shuffles ? drawn : offset) % sampled) : drawn % 2);
    }
  }
  return tensor;
}

/// What the user gave for one input.
struct Given {
  std::optional<NamedTensor> array;
  /// Where the array is from.
  std::string path;
  std::optional<ShapeOption> shape;
};

void add_arrays(const SourceModel& model, std::vector<NamedTensor> arrays, const std::string& path,
                std::vector<Given>& given) {
  for (NamedTensor& array : arrays) {
    const size_t index = find_input(model, array.name, "arr_", path);
    require(given[index].path != path, path, " gives the input '", model.info.inputs[index].name, "' twice.");
    given[index] = {std::move(array), path};
  }
}

/// Whatever their order, a file for a named input wins over an archive, and a lone array fills a gap.
void add_input_files(const SourceModel& model, const std::vector<std::string>& texts,
                     std::vector<Given>& given) {
  std::vector<std::pair<size_t, Given>> named;
  std::vector<Given> lone;
  for (const std::string& text : texts) {
    const auto [input, path] = parse_input_file(text);
    std::vector<NamedTensor> arrays = read_arrays(path);
    if (!input.empty()) {
      require(arrays.size() == 1, path, " holds ", arrays.size(), " arrays, but the input '", input,
              "' takes one.");
      named.emplace_back(find_input(model, input, "", cat('\'', text, '\'')),
                         Given{std::move(arrays[0]), path});
    } else if (arrays.size() == 1 && arrays[0].name == "arr_0") {
      lone.push_back({std::move(arrays[0]), path});
    } else {
      add_arrays(model, std::move(arrays), path, given);
    }
  }
  for (auto& [index, file] : named) given[index] = std::move(file);
  for (Given& file : lone) {
    const auto gap = std::ranges::find_if(given, [](const Given& one) { return !one.array; });
    require(gap != given.end(), file.path, " is one array too many: the model takes ", given.size(), '.');
    *gap = std::move(file);
  }
}

/// Gives the inputs the shapes that were typed. An axis that changes takes along those that are tied to it.
class Reshaper {
 public:
  Reshaper(const SourceModel& model, std::vector<Given>& given)
      : model_(&model), given_(&given), axes_(dynamic_axes(model)) {
    for (size_t index = 0; index < given.size(); ++index) {
      if (given[index].array) take_along(index, given[index].array->tensor.type.shape);
    }
  }

  void apply(const std::string& text, size_t position) {
    const ShapeOption option = parse_shape_option(text);
    if (const std::optional<NamedAxis> named = parse_named_axis(option.input)) {
      require(option.shape.size() == 1 && !option.dtype, "'", text,
              "' names one axis, and so takes one size.");
      for (const size_t index : inputs_named(model_->info, named->inputs, "A shape"))
        set_axis(index, *named, option.shape[0], text);
      return;
    }
    const std::string name = option.input.empty() ? cat(position) : option.input;
    for (const size_t index : inputs_named(model_->info, name, "A shape")) {
      Given& input = (*given_)[index];
      require(!input.array || input.array->tensor.type.shape == option.shape, "The shape '", text,
              "' contradicts ", input.path, ".");
      input.shape = option;
      typed_whole_.insert(index);
      take_along(index, option.shape);
    }
  }

 private:
  /// The input's shape so far, to be changed.
  Shape& shape_of(size_t index) {
    Given& input = (*given_)[index];
    if (input.shape) return input.shape->shape;
    const std::optional<TensorType> type =
        input.array ? input.array->tensor.type : declared_type(*model_, index);
    const std::string& name = model_->info.inputs[index].name;
    require(type.has_value(), "The file records no shape for ", name, ". Give it whole, as in --shape ", name,
            "=1x3x224x224.");
    return input.shape.emplace(ShapeOption{name, type->shape, {}}).shape;
  }

  /// Visits each axis that is tied to that one, with the size that it must then have.
  template <typename Visit>
  void for_each_tied(size_t index, size_t axis, int64_t size, const Visit& visit) const {
    const DynamicAxis* tied = find_axis(axes_, index, axis);
    if (tied == nullptr) return;
    const auto is_own = [&](const TiedAxis& member) { return member.input == index && member.axis == axis; };
    const TiedAxis& own = *std::ranges::find_if(tied->members, is_own);
    for (const TiedAxis& member : tied->members) {
      if (!is_own(member)) visit(member, std::max<int64_t>(member.size_beside(own, size), 0));
    }
  }

  /// An input that was given whole stays, and the converter says so if it then does not fit.
  void take_along(size_t index, const Shape& shape) {
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      for_each_tied(index, axis, shape[axis], [&](const TiedAxis& member, int64_t size) {
        if (!(*given_)[member.input].array && !typed_whole_.contains(member.input))
          shape_of(member.input)[member.axis] = size;
      });
    }
  }

  void set_axis(size_t index, const NamedAxis& named, int64_t size, const std::string& text) {
    const auto set = [&](size_t input, size_t axis, int64_t wanted) {
      Shape& shape = shape_of(input);
      if (axis >= shape.size()) return;
      require(!(*given_)[input].array || shape[axis] == wanted, "The shape '", text, "' contradicts ",
              (*given_)[input].path, ".");
      shape[axis] = wanted;
    };
    const size_t axis = named.within(model_->info.inputs[index].name, shape_of(index).size());
    set(index, axis, size);
    for_each_tied(index, axis, size,
                  [&](const TiedAxis& member, int64_t wanted) { set(member.input, member.axis, wanted); });
  }

  const SourceModel* model_;
  std::vector<Given>* given_;
  std::vector<DynamicAxis> axes_;
  std::set<size_t> typed_whole_;
};

std::vector<Given> given_inputs(const SourceModel& model, const ModelOptions& options) {
  std::vector<Given> given(model.inputs.size());
  if (!options.inputs_path.empty())
    add_arrays(model, read_arrays(options.inputs_path), options.inputs_path, given);
  add_input_files(model, options.input_files, given);
  if (options.shapes.empty() && options.inputs_path.empty() && options.input_files.empty()) return given;
  Reshaper reshaper(model, given);
  for (size_t position = 0; position < options.shapes.size(); ++position)
    reshaper.apply(options.shapes[position], position);
  return given;
}

/// Its shape is not known where neither the file nor the user gives one.
TensorType type_of_input(const SourceModel& model, size_t index, const Given& given) {
  const auto& [array, path, shape] = given;
  const std::optional<TensorType> declared = declared_type(model, index);
  TensorType type =
      declared.value_or(TensorType{weight_dtype(model).value_or(DType::Float32), {kUnknownDim}, {}});
  if (array && !declared && (array->tensor.type.dtype != DType::Float64 || !weight_dtype(model)))
    type = without_wide_unsigned(array->tensor, model.info.inputs[index].name).type;
  if (shape) type = {shape->dtype.value_or(type.dtype), shape->shape, {}};
  if (array) type.shape = array->tensor.type.shape;
  return type;
}

/// A cache has two inputs for each layer, which share one note.
void note_seeded(const std::vector<std::string>& names, std::vector<std::string>& notes) {
  constexpr size_t kMostApart = 4;
  if (names.size() > kMostApart) {
    notes.push_back(cat(names.size(), " inputs, from '", names.front(), "' to '", names.back(),
                        "', have seeded values."));
    return;
  }
  for (const std::string& name : names) notes.push_back(cat("The input '", name, "' has seeded values."));
}

}  // namespace

std::vector<TensorType> input_types(const SourceModel& model, const ModelOptions& options) {
  const std::vector<Given> given = given_inputs(model, options);
  std::vector<TensorType> types;
  for (size_t index = 0; index < given.size(); ++index) {
    const std::string& name = model.info.inputs[index].name;
    require(types.emplace_back(type_of_input(model, index, given[index])).is_static(),
            "The file records no shape for ", name, ". Give it, as in --shape ", name, "=1x3x224x224.");
  }
  return types;
}

ChosenInputs choose_inputs(const SourceModel& model, const ModelOptions& options) {
  const std::vector<Given> given = given_inputs(model, options);
  ChosenInputs chosen;
  std::vector<std::string> seeded_names;
  for (size_t index = 0; index < given.size(); ++index) {
    const std::optional<NamedTensor>& array = given[index].array;
    const SourceInput& input = model.inputs[index];
    const std::string& name = model.info.inputs[index].name;
    const TensorType type = type_of_input(model, index, given[index]);
    if (array) {
      chosen.values.push_back(with_dtype(*array, name, type.dtype, chosen.notes));
    } else if (input.sample && input.sample->type == type && !options.seed) {
      chosen.values.push_back(input.sample->load());
      if (input.is_sample_made_up) chosen.made_up.push_back(name);
      if (!options.input_files.empty()) {
        chosen.notes.push_back(
            cat("No file gives the input '", name, "', which has the model's sample values."));
      } else if (!options.inputs_path.empty()) {
        chosen.notes.push_back(
            cat(options.inputs_path, " lacks the input '", name, "', which has the model's sample values."));
      }
    } else if (type.is_static()) {
      chosen.values.push_back(seeded(type, name, input, options.seed));
      chosen.made_up.push_back(name);
      seeded_names.push_back(name);
    } else {
      chosen.missing.push_back(name);
    }
  }
  note_seeded(seeded_names, chosen.notes);
  return chosen;
}

Samples read_samples(const SourceModel& model, const std::string& path, const std::vector<Tensor>& inputs) {
  std::map<size_t, ArrayRows> arrays;
  int64_t count = 0;
  for (ArrayRows& array : open_arrays(path)) {
    const size_t index = find_input(model, array.name, "arr_", path);
    const std::string& name = array.name = model.info.inputs[index].name;
    const Shape& wanted = inputs[index].type.shape;
    const Shape& shape = array.type.shape;
    require(!arrays.contains(index), path, " gives the input '", name, "' twice.");
    require(!shape.empty() && shape[0] > 0 && Shape(shape.begin() + 1, shape.end()) == wanted, path,
            " gives '", name, "' as ", shape, ", but samples of it are ", wanted,
            " with one more leading axis.");
    require(arrays.empty() || count == shape[0], path, " has ", shape[0], " samples of '", name, "', but ",
            count, " of an earlier input.");
    count = shape[0];
    arrays.emplace(index, std::move(array));
  }
  require(count > 0, path, " holds no samples.");
  Samples samples(count, [arrays, inputs](size_t sample) {
    std::vector<Tensor> values = inputs;
    std::vector<std::string> notes;
    for (const auto& [index, array] : arrays) {
      const NamedTensor row{array.name, array.read(static_cast<int64_t>(sample))};
      values[index] = with_dtype(row, array.name, inputs[index].type.dtype, notes);
    }
    return values;
  });
  // A wrong dtype is refused now, and not in the middle of a job.
  std::ignore = samples[0];
  return samples;
}

}  // namespace spanlight
