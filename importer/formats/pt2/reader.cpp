#include "importer/formats/pt2/reader.h"

#include <algorithm>
#include <future>
#include <utility>

#include "importer/formats/pt2/export_record.h"
#include "importer/formats/pt2/graph_reader.h"
#include "importer/formats/pt2/guards.h"
#include "importer/formats/pt2/payloads.h"
#include "importer/formats/pt2/port_names.h"
#include "importer/formats/pt2/schema.h"
#include "importer/formats/pt2/unknown_dtypes.h"

namespace spanlight::formats {
namespace {

/// PyTorch changes the major version only where old readers would go wrong.
constexpr int64_t kSchemaMajor = 8;
constexpr std::string_view kExportAgain = "export it again with PyTorch 2.6 to 2.14.";

void check_version(const JsonValue& program, const std::string& path) {
  const int64_t major = program["schema_version"]["major"].integer();
  const JsonValue* release = program.find("torch_version");
  require(major == kSchemaMajor, "'", path, "' has export schema ", major, ", from ",
          release == nullptr ? "an old PyTorch" : "PyTorch " + release->text(),
          ", and Spanlight reads schema ", kSchemaMajor, "; ",
          major > kSchemaMajor ? "update Spanlight, or " : "", kExportAgain);
}

std::optional<int64_t> read_bound(const JsonValue& range, std::string_view name) {
  const JsonValue* bound = range.find(name);
  return bound == nullptr ? std::nullopt : std::optional(bound->integer());
}

std::string why_unreadable(const std::string& weight) {
  return cat("The weight '", weight,
             "' is sparse or of a tensor subclass, which only Python can read. "
             "Make it a plain tensor and export the model again.");
}

/// Joins a program's signature, its payloads and its graph.
class ProgramReader {
 public:
  ProgramReader(const JsonValue& program, const Payloads& payloads)
      : program_(program),
        payloads_(payloads),
        module_(program["graph_module"]),
        names_(read_port_names(module_)),
        context_{builder_, ModuleStacks(builder_.origins())},
        graph_(context_, module_["graph"], body_) {}

  SourceModel read() && {
    builder_.expect_values(module_["graph"]["tensor_values"].size());
    // These come first, so that the tree is in the model's own order and has the layers that never run.
    for (const JsonValue& entry : module_["module_call_graph"]) {
      if (entry["fqn"].raw().find('@') == std::string_view::npos)
        add_checked_scope(builder_.origins(), entry["fqn"].text());
    }
    context_.quantizer_scopes = QuantizerScopes(module_["graph"], context_.stacks);
    bind_inputs();
    keep_user_outputs(graph_.read());
    for (const uint32_t index : context_.read_whole) {
      const SourceValue& weight = builder_[Operand{index}];
      builder_.add_problem({Severity::Error, why_unreadable(weight.name), weight.span});
    }
    for (const JsonValue& range : program_["range_constraints"]) {
      builder_.model().ranges.push_back(
          {range.key(), read_bound(range, "min_val"), read_bound(range, "max_val")});
    }
    if (const JsonValue* guards = program_.find("guards_code")) {
      for (const JsonValue& guard : *guards)
        builder_.model().guards.push_back(read_guard(guard.text(), leaves_));
    }
    if (context_.has_inferred_calls) {
      builder_.add_problem({Severity::Note,
                            "The file records no layers within branches and loops. There, an op is shown in "
                            "the layer whose parameters it reads."});
    }
    report_unknown_dtypes(module_["graph"], builder_.model());
    builder_.model().body = std::move(body_);
    return std::move(builder_.model());
  }

 private:
  void bind_inputs() {
    const JsonValue& inputs = module_["graph"]["inputs"];
    const JsonValue& specs = module_["signature"]["input_specs"];
    if (inputs.size() != specs.size()) damaged("its signature and its graph have different inputs");
    std::vector<const JsonValue*> leaves;
    std::vector<std::pair<const JsonValue*, const JsonValue*>> lifted;
    auto input = inputs.begin();
    for (const JsonValue& spec : specs) {
      const std::string_view kind = spec.choice().raw_key();
      if (kind == "user_input" || kind == "constant_input") {
        leaves.push_back(&*input);
      } else {
        lifted.emplace_back(&*input, &spec.choice());
      }
      ++input;
    }
    bind_user_inputs(leaves);
    for (const auto& [argument, spec] : lifted) graph_.bind(*argument, read_lifted(*argument, *spec));
    if (seeded_ > 0) {
      builder_.add_problem(
          {.message = cat("The file has no data for ", seeded_,
                          " of its weights, so the model runs on seeded "
                          "random weights. Its timings hold, but its outputs mean nothing.")});
    }
  }

  Attribute read_lifted(const JsonValue& argument, const JsonValue& spec) {
    const std::string_view kind = spec.raw_key();
    if (kind == "parameter")
      return add_weight(argument, spec["parameter_name"].text(), WeightRole::Parameter);
    if (kind == "buffer") return add_weight(argument, spec["buffer_name"].text(), WeightRole::Buffer);
    if (kind == "tensor_constant")
      return add_weight(argument, spec["tensor_constant_name"].text(), WeightRole::Constant);
    if (kind == "custom_obj")
      return Object{cat(spec["custom_obj_name"].text(), ": ", spec["arg"]["class_fqn"].text())};
    if (kind == "token") return {};
    fail("The model has an input of the kind '", kind, "', which Spanlight does not know. Update Spanlight.");
  }

  Operand add_weight(const JsonValue& argument, const std::string& name, WeightRole role) {
    const SavedTensor* saved = payloads_.weight(name);
    const JsonValue* meta = graph_.meta_of(argument);
    if (saved == nullptr || meta == nullptr) damaged("it lacks the weight '", name, "'");
    const TensorType type = read_view(name, *meta).type;
    if (saved->type && *saved->type != type)
      damaged("the weight '", name, "' is ", *saved->type, " where the graph takes ", type);
    builder_.note_device(read_device((*meta)["device"]));

    if (!saved->parts.empty()) return add_wrapper(name, type, *saved, role, std::nullopt);

    std::shared_ptr<const StoredTensor> data = saved->data;
    const bool is_unreadable = !data && saved->device != "meta";
    if (!data)
      data = is_unreadable ? unreadable_weight(name, type, why_unreadable(name)) : seeded(name, type);
    const Operand weight = builder_.add_weight(name_in_layer(argument, name), data, role);
    const SpanId span = builder_[weight].span.value_or(SpanId());
    builder_[weight].type = read_type(*meta);
    if (is_unreadable) builder_.add_problem({Severity::Error, why_unreadable(name), span});
    if (role == WeightRole::Buffer) buffer_keys_.emplace(name, data->key);
    if (role == WeightRole::Parameter) {
      context_.tied[data->key].push_back(weight);
      context_.owners.emplace(weight.index, builder_.origins()[span].scope);
    }
    return weight;
  }

  /// PT2E keeps the weights that it makes in the model itself. They go to the layer that reads them.
  std::string name_in_layer(const JsonValue& argument, const std::string& name) {
    const std::optional<CallId> call = context_.quantizer_scopes.call_of_input(name_in(argument)->raw());
    if (!call || name.find('.') != std::string::npos) return name;
    const Origins& origins = builder_.origins();
    return nested_name(origins[origins[*call].scope].path, name);
  }

  /// Stands for a tensor subclass, of which the graph can take parts. Those are the layer's parameters.
  Operand add_wrapper(const std::string& name, const TensorType& type, const SavedTensor& saved,
                      WeightRole role, std::optional<ScopeId> scope) {
    const Operand wrapper = builder_.add_weight(name, unreadable_weight(name, type, why_unreadable(name)),
                                                WeightRole::Constant, scope);
    scope = builder_.origins()[builder_[wrapper].span.value()].scope;
    std::unordered_map<std::string, Operand> parts;
    for (const SavedTensor& part : saved.parts) {
      const std::string path = nested_name(name, part.name);
      if (!part.parts.empty()) {
        parts.emplace(part.name, add_wrapper(path, type, part, role, scope));
      } else if (part.type && part.unknown_dtype.empty()) {
        const Operand weight =
            builder_.add_weight(path, part.data ? part.data : seeded(path, *part.type), role, scope);
        if (const StoredView* stored = find_view(*builder_[weight].weight))
          builder_[weight].type->strides.assign(stored->view.strides.begin(), stored->view.strides.end());
        parts.emplace(part.name, weight);
      }
    }
    context_.parts.emplace(wrapper.index, std::move(parts));
    return wrapper;
  }

  std::shared_ptr<const StoredTensor> seeded(const std::string& name, const TensorType& type) {
    ++seeded_;
    return seeded_weight(name, type);
  }

  /// A sample is a convenience, so one that cannot be read does not stop the model.
  std::vector<std::vector<SavedTensor>> read_samples() {
    try {
      return payloads_.samples();
    } catch (const Error&) {
      builder_.add_problem(
          {Severity::Note, "The file's sample inputs cannot be read, so seeded values stand in for them."});
      return {};
    }
  }

  void bind_user_inputs(const std::vector<const JsonValue*>& leaves) {
    size_t named = 0;
    for (const auto& argument : names_.inputs) named += argument.size();
    if (named != leaves.size()) {
      names_.inputs.clear();
      for (const JsonValue* leaf : leaves)
        names_.inputs.push_back({name_in(*leaf) == nullptr ? "" : name_in(*leaf)->text()});
    }
    std::vector<std::vector<SavedTensor>> samples = read_samples();
    samples.resize(names_.inputs.size());
    auto leaf = leaves.begin();
    for (size_t argument = 0; argument < samples.size(); ++argument) {
      size_t tensors = 0;
      for (const std::string& name : names_.inputs[argument]) {
        const JsonValue& input = **leaf++;
        InputLeaf& bound = leaves_.emplace_back(InputLeaf{name, name, {}});
        if (const JsonValue* meta = graph_.meta_of(input)) {
          const size_t index = tensors++;
          bind_tensor(input, name, *meta,
                      index < samples[argument].size() ? samples[argument][index].data : nullptr);
          bound.name = builder_.model().info.inputs.back().name;
        } else if (name_in(input) != nullptr) {
          bound.number = other_input(input, name);
          graph_.bind(input, bound.number);
        }
      }
    }
  }

  /// A dynamic axis of size 1 is traced as if it were 2, so a sample may differ from the example there.
  static bool is_sample_of(TensorType sample, const TensorType& example, const SourceType& declared) {
    if (sample.shape.size() != example.shape.size()) return false;
    for (size_t axis = 0; axis < sample.shape.size(); ++axis) {
      if (sample.shape[axis] == 1 && std::holds_alternative<std::string>(declared.shape[axis]))
        sample.shape[axis] = example.shape[axis];
    }
    return sample == example;
  }

  void bind_tensor(const JsonValue& input, const std::string& name, const JsonValue& meta,
                   std::shared_ptr<const StoredTensor> sample) {
    const std::optional<TensorType> example = read_example_type(meta);
    const SourceType declared = read_type(meta);
    if (sample && example && !is_sample_of(sample->type, *example, declared)) sample = nullptr;
    builder_.note_device(read_device(meta["device"]));
    graph_.bind(input, builder_.add_input(name, declared, sample ? sample->type : example, sample));
  }

  /// Only tensors can be given as inputs, so a symbolic number keeps the value that it was exported with.
  Attribute other_input(const JsonValue& input, const std::string& name) {
    for (const char* table : {"sym_int_values", "sym_float_values", "sym_bool_values"}) {
      const JsonValue* values = module_["graph"].find(table);
      const JsonValue* symbolic = values == nullptr ? nullptr : values->find(name_in(input)->raw());
      if (const auto hint = symbolic == nullptr ? std::nullopt : read_hint(*symbolic)) {
        builder_.add_problem({Severity::Note, cat("The input '", name, "' is not a tensor, and stays at ",
                                                  *hint, ", as it was exported.")});
        return *hint;
      }
    }
    return Object{name};
  }

  /// Sets the new values of written buffers apart, and drops those of inputs, and effect tokens.
  void keep_user_outputs(const std::vector<Attribute>& outputs) {
    const JsonValue& specs = module_["signature"]["output_specs"];
    if (specs.size() != outputs.size()) damaged("its signature and its graph have different outputs");
    auto output = outputs.begin();
    for (const JsonValue& spec : specs) {
      if (spec.find("user_output") != nullptr || spec.find("loss_output") != nullptr)
        body_.results.push_back(*output);
      if (const JsonValue* mutation = spec.find("buffer_mutation")) {
        const auto buffer = buffer_keys_.find((*mutation)["buffer_name"].text());
        if (buffer != buffer_keys_.end())
          builder_.model().written_buffers.push_back({buffer->second, *output});
      }
      ++output;
    }
    const bool named = names_.outputs.size() == body_.results.size();
    for (size_t index = 0; index < body_.results.size(); ++index) {
      const auto* value = body_.results[index].get_if<Operand>();
      const std::optional<SourceType> type = value == nullptr ? std::nullopt : builder_[*value].type;
      if (type)
        builder_.model().info.outputs.push_back(
            {named ? names_.outputs[index] : cat("output_", index), static_type(*type)});
    }
  }

  const JsonValue& program_;
  const Payloads& payloads_;
  const JsonValue& module_;
  PortNames names_;
  std::vector<InputLeaf> leaves_;
  ModelBuilder builder_;
  SourceBlock body_;
  ProgramContext context_;
  GraphReader graph_;
  /// By name.
  std::unordered_map<std::string, std::string> buffer_keys_;
  size_t seeded_ = 0;
};

}  // namespace

bool is_pt2(const ZipArchive& archive) {
  return archive.contains("archive_format") || archive.contains("serialized_exported_program.json");
}

SourceModel read_pt2(const ZipArchive& archive, const std::string& path, const std::string& program) {
  const std::string layout = archive.setting("archive_version");
  require(layout.empty() || layout == "0", "'", path, "' is a package of the newer version ", layout,
          "; update Spanlight, or ", kExportAgain);
  const std::vector<std::string> programs = programs_of(archive);
  if (programs.empty()) {
    const bool compiled = std::ranges::any_of(
        archive.names(), [](const std::string& name) { return name.starts_with("data/aotinductor/"); });
    fail("'", path, "' is ",
         compiled ? "an AOTInductor package, which holds compiled code and" : "a package with",
         " no graph; save the exported program itself with torch.export.save.");
  }
  const std::string& chosen = program.empty() ? programs.front() : program;
  require(std::ranges::find(programs, chosen) != programs.end(), "'", path, "' has no program '", chosen,
          "'. It has: ", join(programs, ", "), ".");
  require(archive.setting("byteorder") != "big", "'", path,
          "' was saved on a big-endian machine. Export it again on a little-endian one.");

  // Each has a long list to parse in a large model.
  std::future<Payloads> listing =
      std::async(std::launch::async | std::launch::deferred, [&] { return Payloads(archive, chosen); });
  const JsonDocument document = read_program(archive, chosen);
  check_version(document.root(), path);
  const Payloads payloads = listing.get();
  SourceModel model = ProgramReader(document.root(), payloads).read();
  model.info.format = "torch.export";
  apply_export_record(archive, model);
  if (programs.size() > 1) {
    model.info.programs = programs;
    model.info.program = chosen;
  }
  if (programs.size() > 1 && program.empty()) {
    model.info.problems.push_back(
        {Severity::Note, cat("The file holds the programs ", join(programs, ", "),
                             ". This is the first; choose another with --program.")});
  }
  return model;
}

}  // namespace spanlight::formats
