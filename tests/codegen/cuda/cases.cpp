#include "tests/codegen/cuda/cases.h"

#include <array>
#include <cmath>
#include <map>
#include <random>

#include "codegen/llvm/cpu_device.h"
#include "core/lower/constants.h"
#include "core/lower/pipeline.h"
#include "core/ops/op.h"

namespace spanlight::test {
namespace {

constexpr std::array kNativeTypes{DType::Bool,    DType::UInt8,  DType::Int8,    DType::Int16,
                                  DType::Int32,   DType::Int64,  DType::Float16, DType::BFloat16,
                                  DType::Float32, DType::Float64};

/// Every elementwise op that takes the dtype. Results of one dtype are joined, which makes few kernels.
std::string elementwise_graph(DType dtype) {
  std::string text = cat("%x = input(name=special) : ", dtype, "[1,70]  %y = input(name=y) : ", dtype,
                         "[1,70]\n", "%holds = lt(%x, %y)\n");
  const std::string inputs = text;
  std::map<DType, std::string> results;
  for (const OpDefinition& op : all_ops()) {
    if (op.op_class != OpClass::Elementwise || op.name == "relayout" || op.name == "cast") continue;
    // They mix dtypes, and are in kQuantized.
    if (op.name == "quantize" || op.name == "dequantize") continue;
    // The 16-bit floats would only repeat the routines of float32, which are slow to assemble.
    if (compute_type(dtype) != dtype && op.summary.ends_with("As in C.")) continue;
    const size_t length_before = text.size();
    for (const char* operands : {"%x", "%x, %y", "%holds, %x, %y"}) {
      const std::string line = cat("%r_", op.name, " = ", op.name, '(', operands,
                                   ", approximate=none, min=0, max=1, slope=0.1, alpha=1.5, scale=1.1, ",
                                   "input_scale=0.9, beta=2, threshold=3, lambda=0.5)\n");
      try {
        const auto graph = parse_graph(cat(inputs, line, "return %r_", op.name)).graph;
        results[graph->type(graph->outputs()[0]).dtype] += cat("%r_", op.name, ", ");
        text += line;
      } catch (const Error&) {
        continue;
      }
    }
    // Ops on bits take no floats. Any other refusal means that the line above lacks something.
    const bool is_on_bits =
        op.summary.find("Bitwise") != std::string_view::npos || op.name.starts_with("shift");
    require(text.size() > length_before || !is_float(dtype) || is_on_bits, "No case runs ", op.name);
  }
  std::vector<std::string> outputs;
  for (const auto& [result, parts] : results) {
    outputs.push_back(cat("%all_", result));
    text += cat(outputs.back(), " = concat(", parts, "axis=0)\n");
  }
  return cat(text, "return ", join(outputs, ", "));
}

/// From every dtype to every other.
std::string cast_graph() {
  std::string text;
  std::vector<std::string> outputs;
  for (const DType from : kNativeTypes) text += cat('%', from, " = input(name=positive) : ", from, "[33]\n");
  for (const DType to : kNativeTypes) {
    std::string parts;
    for (const DType from : kNativeTypes) {
      text += cat('%', from, '_', to, " = cast(%", from, ", dtype=", to, ")\n");
      parts += cat('%', from, '_', to, ", ");
    }
    outputs.push_back(cat("%to_", to));
    text += cat(outputs.back(), " = concat(", parts, "axis=0)\n");
  }
  return cat(text, "return ", join(outputs, ", "));
}

constexpr const char* kProducts = R"(
  %x = input(name=x) : T[2,37,29]  %y = input(name=y) : T[2,29,5]  %w = constant(name=w) : T[29,70]
  %linear = matmul(%x, %w)  %active = relu(%linear)  %batched = matmul(%x, %y)
  return %active, %batched)";

constexpr const char* kReductions = R"(
  %x = input(name=x) : T[3,5,300]
  %sum = sum(%x, axes=[2], keep=false)  %max = max(%x, axes=[0,1], keep=true)
  %first = argmin(%x, axes=[2], keep=false)  %running = cumsum(%x, axis=1)
  %order = argsort(%x, axis=2, descending=true)
  return %sum, %max, %first, %running, %order)";

constexpr const char* kNetwork = R"(
  %x = input(name=x) : T[1,3,13,11]  %w = constant(name=w) : T[20,3,3,3]  %b = constant(name=b) : T[20]
  %conv = conv2d(%x, %w, %b, stride=[1,1], padding=[1,1,1,1], dilation=[1,1], groups=1)  %act = silu(%conv)
  %pool = max_pool2d(%act, kernel=[3,3], stride=[2,2], padding=[1,1,1,1], dilation=[1,1], ceil_mode=false)
  %taps = constant(name=taps) : T[20,1,3,3]
  %depthwise = conv2d(%pool, %taps, stride=[1,1], padding=[2,2,2,2], dilation=[2,2], groups=20)
  %mean = avg_pool2d(%depthwise, kernel=[2,2], stride=[2,2], padding=[0,0,0,0], dilation=[1,1], ceil_mode=true,
                     count_padding=false)
  %features = reshape(%mean, shape=[1,240])
  return %features)";

constexpr const char* kExpertsAndVolumes = R"(
  %x = input(name=x) : f32[7,40]  %w = constant(name=w) : f32[5,40,24]  %index = input(name=index) : i64[7]
  %picked = gather_matmul(%x, %w, %index)
  %volume = input(name=volume) : f32[5,4,6,7]  %taps = constant(name=taps) : f32[3,4,3,3]
  %conv = conv3d(%volume, %taps, stride=[1,1], padding=[1,1,1,1], dilation=[1,1], groups=4, depth=[5,1,1,1,1])
  return %picked, %conv)";

constexpr const char* kNormalisations = R"(
  %x = input(name=x) : f32[2,9,48]  %w = constant(name=w) : f32[48]  %b = constant(name=b) : f32[48]
  %layer = layer_norm(%x, %w, %b, axes=[2], epsilon=1e-5)  %rms = rms_norm(%x, %w, axes=[2], epsilon=1e-5)
  %mixed = attention(%layer, %rms, %x, scale=0.125)  %shares = softmax(%mixed, axes=[0], safe=false)
  %log = log_softmax(%shares, axes=[1])
  %spread = variance(%x, axes=[0,1,2], keep=false, correction=1)  %mean = mean(%x, axes=[1], keep=true)
  %product = prod(%x, axes=[0], keep=false)  %least = min(%x, axes=[2], keep=false)
  %place = argmax(%x, axes=[1], keep=false)  %running = cumprod(%x, axis=0)
  return %log, %spread, %mean, %product, %least, %place, %running)";

constexpr const char* kMovement = R"(
  %x = input(name=x) : f32[5,6,7]  %index = input(name=index) : i64[9]  %u = input(name=u) : f32[9,6,7]
  %turned = transpose(%x, order=[2,0,1])  %flat = reshape(%turned, shape=[35,6])
  %part = slice(%flat, start=[34,1], step=[-2,2], shape=[9,3])
  %padded = pad(%part, before=[1,2], after=[0,2], value=7)
  %ramp = arange(start=1, step=0.5, length=7, dtype=f32)  %rows = broadcast(%ramp, shape=[2,7])
  %patched = update_slice(%padded, %rows, start=[3,0], step=[2,1])
  %picked = gather(%x, %index, axis=0, wrap=true)  %less = lt(%picked, %u)  %chosen = where(%less, %picked, 3)
  %summed = scatter(%x, %u, %index, axis=0, wrap=false, combine=add)
  %replaced = scatter(%x, %u, %index, axis=0, wrap=false, combine=replace)
  return %patched, %chosen, %summed, %replaced)";

constexpr const char* kQuantized = R"(
  %x = input(name=special) : f32[1,4,9,7]  %filters = input(name=filters) : i8[6,4,3,3]
  %scale = constant(name=scale) : f32[1]  %zero = input(name=index) : i32[1]
  %scales = constant(name=scales) : f32[6,1,1]
  %codes = quantize(%x, %scale, %zero, dtype=u8, min=0, max=255)
  %sums = conv2d(%codes, %filters, stride=[1,1], padding=[1,1,1,1], dilation=[1,1], groups=1, wide=true,
                 padding_value=131)
  %image = dequantize(%sums, %scales, %zero)
  %rows = reshape(%codes, shape=[7,36])  %bytes = input(name=bytes) : i8[36,10]
  %exact = matmul(%rows, %bytes, wide=true)
  return %image, %exact)";

constexpr const char* kNarrowWeights = R"(
  %x = input(name=x) : f32[5,32]  %bytes = input(name=bytes) : i8[32,10]  %halves = constant(name=halves) : f16[32,10]
  %by_bytes = matmul(%x, %bytes)  %by_halves = matmul(%x, %halves)
  %pairs = cast(%x, dtype=bf16)  %w = constant(name=w) : bf16[32,10]  %by_pairs = matmul(%pairs, %w, wide=true)
  %small = input(name=small) : i32[4,10]  %words = mul(%small, 305419897)
  %scales = constant(name=scales) : bf16[2,10]  %zeros = input(name=zeros) : i8[2,10]
  %by_fours = packed_matmul(%x, %words, %scales, %zeros, bits=4)
  return %by_bytes, %by_halves, %by_pairs, %by_fours)";

constexpr const char* kTiles = R"(
  %x = input(name=x) : T[8,40,64]  %w = constant(name=w) : T[64,64]  %keys = input(name=keys) : T[8,64,40]
  %queries = matmul(%x, %w)  %scores = matmul(%x, %keys)  %weights = softmax(%scores, axes=[2], safe=true)
  %mixed = matmul(%weights, %x)
  %long = input(name=positive) : T[10,2048]  %deep = input(name=positive) : T[2048,36]  %split = matmul(%long, %deep)
  return %queries, %mixed, %split)";

constexpr const char* kTilesOfBytes = R"(
  %x = input(name=x) : u8[1,32,9,9]  %w = input(name=w) : i8[40,32,3,3]  %rows = input(name=rows) : i8[40,96]
  %columns = input(name=columns) : i8[96,40]  %exact = matmul(%rows, %columns, wide=true)
  %sums = conv2d(%x, %w, stride=[1,1], padding=[1,1,1,1], dilation=[1,1], groups=1, wide=true, padding_value=131)
  return %sums, %exact)";

std::string with_type(const char* text, DType dtype) { return join(split(text, 'T'), to_string(dtype)); }

std::vector<GraphCase> make_cases() {
  using enum DType;
  std::vector<GraphCase> cases{{"casts", cast_graph()},
                               {"movement", kMovement},
                               {"experts_and_volumes", kExpertsAndVolumes},
                               {"normalisations", kNormalisations},
                               {"quantized", kQuantized},
                               {"narrow_weights", kNarrowWeights},
                               {"constant_scope", with_type(kNetwork, Float32), "cuda:0/constant"}};
  for (const DType dtype : kNativeTypes)
    cases.push_back({cat("elementwise_", dtype), elementwise_graph(dtype)});
  for (const DType dtype : {Int8, Int64, BFloat16, Float32, Float64})
    cases.push_back({cat("products_", dtype), with_type(kProducts, dtype)});
  for (const DType dtype : {Int32, Float16, Float64})
    cases.push_back({cat("reductions_", dtype), with_type(kReductions, dtype)});
  for (const DType dtype : {Float32, Float64})
    cases.push_back({cat("network_", dtype), with_type(kNetwork, dtype)});
  for (const DType dtype : {Float16, BFloat16, Float32})
    cases.push_back({cat("tiles_", dtype), with_type(kTiles, dtype)});
  cases.push_back({"tiles_of_bytes", kTilesOfBytes});
  return cases;
}

Tensor seeded_input(const Node& input, std::mt19937& generator) {
  const std::string& name = input.attributes["name"].text();
  const TensorType& type = input.type();
  const bool is_real = is_float(type.dtype);
  const bool has_negatives = name != "index" && name != "positive" && (is_real || type.dtype > DType::UInt8);
  const double limit = is_real || type.dtype == DType::Bool ? 2 : 5;
  std::vector<double> values(type.elements());
  for (double& value : values) {
    value = std::uniform_real_distribution(has_negatives ? -limit : 0, limit)(generator);
    if (!is_real) value = std::trunc(value);
  }
  if (name == "special" && is_real) {
    static constexpr std::array<double, 8> kSpecial{0.0, -0.0, 1, -1, INFINITY, -INFINITY, NAN, 1e-40};
    std::copy(kSpecial.begin(), kSpecial.end(), values.begin());
  }
  return Tensor::from_values(type.dtype, type.shape, values);
}

}  // namespace

const std::vector<GraphCase>& graph_cases() {
  static const std::vector<GraphCase> cases = make_cases();
  return cases;
}

PlacedCase::PlacedCase(const std::string& text, const std::string& device) : parsed_(parse_graph(text)) {
  graph_ = lower({parsed_.graph, parsed_.origins, {.device = parse_device(device)}, {host_target()}})
               .stages.back()
               .graph;
  std::mt19937 generator(1);
  for (const NodeId input : graph_->inputs()) inputs_.push_back(seeded_input((*graph_)[input], generator));
}

std::unique_ptr<Program> PlacedCase::compile(const std::shared_ptr<Device>& gpu) const {
  const DeviceProvider devices = [gpu](const VirtualDevice& device, Backend) -> std::shared_ptr<Device> {
    return device.is_host() ? make_cpu_device() : gpu;
  };
  return std::make_unique<Program>(
      make_artifact(graph_, plan_constants(*graph_, parsed_.origins, host_target())), parsed_.origins,
      ProgramOptions{.threads = 2, .devices = devices});
}

std::string_view bytes_of(const Tensor& tensor) {
  return {reinterpret_cast<const char*>(tensor.data.get()), static_cast<size_t>(tensor.type.bytes())};
}

void require_agreement(const Tensor& actual, const Tensor& expected) {
  static const std::map<DType, double> kTolerances{
      {DType::Float16, 0x1p-9}, {DType::BFloat16, 0x1p-6}, {DType::Float32, 2e-5}, {DType::Float64, 1e-12}};
  require(actual.type == expected.type, "It is ", actual.type, ", not ", expected.type, '.');
  const DType dtype = expected.type.dtype;
  for (int64_t index = 0; index < expected.type.elements(); ++index) {
    const double got = actual.number(index);
    const double wanted = expected.number(index);
    const auto is_close = [&] {
      return got == wanted || (std::isnan(got) && std::isnan(wanted)) ||
             (std::isfinite(wanted) &&
              std::abs(got - wanted) <= kTolerances.at(dtype) * (1 + std::abs(wanted)));
    };
    require(is_float(dtype) ? is_close() : actual.integer(index) == expected.integer(index), "Element ",
            index, " is ", got, ", not ", wanted, '.');
  }
}

void compare_with_cpu(const GraphCase& one, const std::shared_ptr<Device>& gpu) {
  const std::vector<Tensor> actual = PlacedCase(one.text, one.device).run(gpu);
  const std::vector<Tensor> expected = PlacedCase(one.text, "cpu:0").run();
  for (size_t index = 0; index < expected.size(); ++index)
    require_agreement(actual.at(index), expected[index]);
}

}  // namespace spanlight::test
