#include "app/extract/layer_code.h"

#include <algorithm>
#include <set>
#include <span>
#include <utility>

#include "app/extract/python_text.h"
#include "core/protocol/extract_folder.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

using Role = RecordedTensor::Role;

constexpr const char* kIndent = "        ";

constexpr const char* kFactoryAndCheck = R"(

def build():
    return Layer(load("weights.pt")).eval(), tuple(load("inputs.pt").values())


def compare(actual, expected):
    """Floats may differ by rounding, in proportion to the largest of them. All else must be equal."""
    if expected.is_quantized:
        actual, expected = actual.dequantize(), expected.dequantize()
    tolerance = TOLERANCES.get(expected.dtype, 0)
    largest = expected[expected.isfinite()].abs().max().item() if tolerance and expected.isfinite().any() else 0
    torch.testing.assert_close(actual, expected, rtol=0, atol=tolerance * largest, equal_nan=True)


def main():
    layer, inputs = build()
    torch.manual_seed(0)
    with torch.no_grad():
        outputs = layer(*inputs)
    outputs = outputs if isinstance(outputs, tuple) else (outputs,)
    status = 0
    for actual, (name, expected) in zip(outputs, load("outputs.pt").items()):
        try:
            compare(actual, expected)
            print(f"{name} {list(actual.shape)} matches")
        except AssertionError as difference:
            print(f"{name} {list(actual.shape)} DIFFERS: {difference}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
)";

std::string family_of(const RecordedOp& op) { return op.target.substr(0, op.target.find(':')); }
std::string short_name(const RecordedOp& op) { return op.target.substr(op.target.rfind(':') + 1); }

void for_each_tensor(const Attribute& value, const std::function<void(Operand)>& visit) {
  if (const auto* operand = value.get_if<Operand>()) visit(*operand);
  if (const auto* list = value.get_if<Attribute::List>()) {
    for (const Attribute& item : *list) for_each_tensor(item, visit);
  }
}

/// Without the words that tell only PyTorch's variants of an op apart.
std::string result_wish(const RecordedOp& op) {
  std::vector<std::string> words = split(short_name(op), '_');
  words.erase(std::ranges::find(words, "legit"), words.end());
  std::erase(words, "native");
  return join(words, "_");
}

/// No member of `nn.Module` has one of these endings, so a weight hides none.
std::string weight_wish(const std::string& full_name, const std::string& layer) {
  if (full_name.empty()) return "constant_tensor";
  const bool is_within = !layer.empty() && full_name.starts_with(layer + '.');
  const std::string name = is_within ? full_name.substr(layer.size() + 1) : full_name;
  const auto endings = {"weight", "bias", "_mean", "_var", "scale", "zero_point"};
  const bool is_safe = std::ranges::any_of(endings, [&](const char* end) { return name.ends_with(end); });
  return is_safe ? name : name + "_tensor";
}

class CodeWriter {
 public:
  CodeWriter(const RecordedSpans& recording, const std::vector<std::string>& names, const Origins& origins)
      : recording_(recording), names_(names), origins_(origins) {}

  std::string write(const ExtractReport& report) const {
    return cat(kLayerCodeFirstLine, "\n\n", introduction(report), '\n', imports(), "\n\n",
               "class Layer(nn.Module):\n", constructor(), '\n', forward(), "\n\n", loader(),
               kFactoryAndCheck);
  }

 private:
  static std::string introduction(const ExtractReport& report) {
    std::string text =
        python_comment("It is " + report.title + ", with the inputs that it got in the model.");
    text += "\n#\n";
    text += "# To run it in PyTorch, and check its outputs against those that it gave there:\n";
    text += "#     python layer.py\n";
    text += "# To check Spanlight on it:\n";
    text += "#     spanlight export layer.py:build -o layer.pt2\n";
    text +=
        python_comment(cat("    spanlight verify layer.pt2", report.flags.empty() ? "" : " ", report.flags));
    text += report.notes.empty() ? "\n" : "\n#\n";
    for (const std::string& note : report.notes) text += python_comment(note) + '\n';
    return text;
  }

  std::string imports() const {
    std::set<std::string> families;
    for (const RecordedOp& op : recording_.ops) families.insert(family_of(op));
    std::string text = "import sys\nfrom pathlib import Path\n\nimport torch\n";
    for (const auto& [family, module] :
         {std::pair{"quantized_decomposed", "torch.ao.quantization.fx._decomposed"},
          {"torchao", "torchao.quantization"},
          {"torchvision", "torchvision"},
          {"transformers", "transformers.integrations.moe"}}) {
      if (families.contains(family)) text += cat("import ", module, "  # Defines torch.ops.", family, ".\n");
    }
    return text +
           "from torch import nn\n\n"
           "aten = torch.ops.aten\n"
           "TOLERANCES = {\n"
           "    torch.float16: 4e-3,\n"
           "    torch.bfloat16: 3e-2,\n"
           "    torch.float32: 1e-4,\n"
           "    torch.complex64: 1e-4,\n"
           "    torch.float64: 1e-10,\n"
           "    torch.complex128: 1e-10,\n"
           "}\n";
  }

  std::string constructor() const {
    std::set<std::string> parameters;
    for (const Scope& scope : origins_.scopes()) {
      for (const Parameter& parameter : scope.parameters) {
        if (!parameter.is_buffer) parameters.insert(parameter.name);
      }
    }
    std::string text = cat("    def __init__(self, weights):\n", kIndent, "super().__init__()\n");
    for (size_t index = 0; index < names_.size(); ++index) {
      const RecordedTensor& tensor = recording_.tensors[index];
      if (tensor.role != Role::Weight) continue;
      const std::string& name = names_[index];
      const std::string stored = cat("weights[\"", name, "\"]");
      text += kIndent;
      text += parameters.contains(tensor.name) && is_float(tensor.type.dtype) && !tensor.is_written
                  ? cat("self.", name, " = nn.Parameter(", stored, ')')
                  : cat("self.register_buffer(\"", name, "\", ", stored, ')');
      text += cat("  ", python_comment(cat(tensor.name, tensor.name.empty() ? "" : ": ", tensor.type)), '\n');
    }
    return text;
  }

  std::string forward() const {
    std::vector<std::string> parameters{"self"};
    std::string body;
    for (size_t index = 0; index < names_.size(); ++index) {
      const RecordedTensor& tensor = recording_.tensors[index];
      if (tensor.role != Role::Input) continue;
      const std::string& name = names_[index];
      parameters.push_back(name);
      const std::string source = tensor.source ? origins_.name(*tensor.source) : name;
      body +=
          cat(kIndent, python_comment(cat(name, ": ", tensor.type, source == name ? "" : " from " + source)),
              '\n');
      if (tensor.is_written) body += cat(kIndent, name, " = ", name, ".clone()  # It is written in place.\n");
    }
    std::optional<CallId> call;
    for (const RecordedOp& op : recording_.ops) {
      if (std::exchange(call, origins_[op.span].call) != origins_[op.span].call)
        body += cat(body.empty() ? "" : "\n", kIndent, python_comment(heading(op.span)), '\n');
      body += cat(kIndent, statement(op), '\n');
    }
    std::vector<std::string> outputs;
    for (const RecordedOutput& output : recording_.outputs) outputs.push_back(spelt(output.tensor));
    return cat("    def forward(", join(parameters, ", "), "):\n", body, kIndent, "return ",
               join(outputs, ", "), '\n');
  }

  std::string heading(SpanId span) const {
    const Scope& scope = origins_[origins_[span].scope];
    std::string text = scope.path.empty() ? "The model's own code" : scope.path;
    if (!scope.class_name.empty()) text += cat(" (", scope.class_name, ')');
    if (scope.calls.size() > 1) text += cat(", call ", origins_[origins_[span].call].index + 1);
    return text;
  }

  std::string spelt(const Attribute& value) const {
    return python_value(value, [this](Operand tensor) {
      return (recording_.tensors[tensor.index].role == Role::Weight ? "self." : "") + names_[tensor.index];
    });
  }

  std::string target_of(const Attribute& result) const {
    const auto* list = result.get_if<Attribute::List>();
    if (list == nullptr) return result.is_none() ? "_" : spelt(result);
    return cat('[', targets_of(*list), ']');
  }

  std::string targets_of(std::span<const Attribute> results) const {
    std::vector<std::string> targets;
    for (const Attribute& result : results) targets.push_back(target_of(result));
    return join(targets, ", ");
  }

  std::string statement(const RecordedOp& op) const {
    std::vector<std::string> arguments;
    for (const auto& [name, value, is_by_name] : op.arguments) {
      if (!is_by_name) {
        arguments.push_back(spelt(value));
      } else {
        arguments.push_back(is_python_name(name) ? cat(name, '=', spelt(value))
                                                 : cat("**{", python_string(name), ": ", spelt(value), '}'));
      }
    }
    const std::string family = family_of(op) == "aten" ? "aten" : python_member("torch.ops", family_of(op));
    const std::string function =
        python_member(python_member(family, short_name(op)), op.overload.empty() ? "default" : op.overload);
    std::string call = cat(function, '(', join(arguments, ", "), ')');
    if (op.results.empty() || targets_of(op.results) == "_") return call;
    const auto* first = op.results[0].get_if<Operand>();
    return cat(targets_of(op.results), " = ", call,
               first != nullptr ? cat("  # ", recording_.tensors[first->index].type) : "");
  }

  std::string loader() const {
    std::set<std::string> retyped;
    const auto note = [&](uint32_t index) {
      const DType dtype = recording_.tensors[index].type.dtype;
      if (is_saved_as_bits(dtype)) retyped.insert(cat('"', names_[index], "\": torch.", torch_name(dtype)));
    };
    for (uint32_t index = 0; index < names_.size(); ++index) {
      if (recording_.tensors[index].role != Role::Result) note(index);
    }
    for (const RecordedOutput& output : recording_.outputs) note(output.tensor.index);
    const std::string loading = "torch.load(Path(__file__).with_name(file), weights_only=True)\n";
    if (retyped.empty()) return "def load(file):\n    return " + loading;
    return cat(
        "def load(file):\n    tensors = ", loading, "    dtypes = {",
        join({retyped.begin(), retyped.end()}, ", "), "}  # These are saved as integers.\n",
        "    return {name: x.view(dtypes[name]) if name in dtypes else x for name, x in tensors.items()}\n");
  }

  const RecordedSpans& recording_;
  const std::vector<std::string>& names_;
  const Origins& origins_;
};

}  // namespace

std::vector<std::string> name_tensors(const RecordedSpans& recording, const ModelInfo& info, ScopeId layer) {
  PythonNames names;
  std::vector<std::string> named(recording.tensors.size());
  for (size_t index = 0; index < named.size(); ++index) {
    const RecordedTensor& tensor = recording.tensors[index];
    if (tensor.role == Role::Weight)
      named[index] = names.make(weight_wish(tensor.name, info.origins[layer].path));
    if (tensor.role != Role::Input) continue;
    const std::string source = tensor.source ? info.origins[*tensor.source].source : "";
    named[index] = names.make(std::ranges::count(info.inputs, source, &Port::name) > 0 ? source : "x");
  }
  std::vector<bool> is_used(named.size());
  const auto use = [&](Operand tensor) { is_used[tensor.index] = true; };
  for (const RecordedOutput& output : recording.outputs) use(output.tensor);
  for (const RecordedOp& op : recording.ops) {
    for (const RecordedArgument& argument : op.arguments) for_each_tensor(argument.value, use);
  }
  for (const RecordedOp& op : recording.ops) {
    for_each_tensor(op.results, [&](Operand result) {
      named[result.index] = is_used[result.index] ? names.make(result_wish(op)) : "_";
    });
  }
  return named;
}

bool is_saved_as_bits(DType dtype) {
  const std::string name(torch_name(dtype));
  return name.starts_with("float8") || (name.starts_with("uint") && name != "uint8");
}

std::string layer_code(const RecordedSpans& recording, const std::vector<std::string>& names,
                       const Origins& origins, const ExtractReport& report) {
  return CodeWriter(recording, names, origins).write(report);
}

}  // namespace spanlight
