#include "tests/codegen/kernel_case.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <cstring>
#include <numeric>

#include "app/reference/graph_runner.h"
#include "codegen/llvm/cpu_device.h"
#include "codegen/schedule/common/kernel_writer.h"
#include "core/ops/kernel_kind.h"
#include "core/runtime/device_queue.h"
#include "core/runtime/thread_pool.h"
#include "tests/codegen/sampling.h"
#include "tests/codegen/test_device.h"

namespace spanlight::test {
namespace {

constexpr int kFiller = 0xfe;

/// A buffer with one end at a page that faults, and filler beyond the other.
class GuardedBuffer {
 public:
  GuardedBuffer(size_t bytes, bool guards_end) : bytes_(bytes) {
    const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
    room_ = ((bytes / page) + 1) * page;
    const size_t whole = room_ + (2 * page);
    mapping_.reset(
        static_cast<std::byte*>(mmap(nullptr, whole, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)),
        [whole](std::byte* start) { munmap(start, whole); });
    std::byte* usable = mapping_.get() + page;
    require(mprotect(usable, room_, PROT_READ | PROT_WRITE) == 0, "There is no memory for a buffer");
    std::memset(usable, kFiller, room_);
    data_ = guards_end ? usable + room_ - bytes : usable;
    filler_ = guards_end ? usable : usable + bytes;
  }

  std::byte* data() const { return data_; }
  /// The data and whatever filler follows it.
  int64_t reach() const { return static_cast<int64_t>(filler_ < data_ ? bytes_ : room_); }
  bool is_filler_intact() const {
    return filler_[0] == std::byte{kFiller} && std::memcmp(filler_, filler_ + 1, room_ - bytes_ - 1) == 0;
  }

 private:
  std::shared_ptr<std::byte> mapping_;
  size_t bytes_;
  size_t room_;
  std::byte* data_;
  std::byte* filler_;
};

/// Runs a kernel on copies in a device's memory, and brings back the last one.
void run_through(DeviceQueue& queue, const Kernel& kernel, const std::vector<GuardedBuffer>& buffers,
                 ThreadPool& pool) {
  std::vector<std::shared_ptr<std::byte>> copies;
  std::vector<std::byte*> handles;
  for (const GuardedBuffer& buffer : buffers) {
    handles.push_back(copies.emplace_back(queue.allocate(buffer.reach() + 1)).get());
    if (buffer.reach() > 0) queue.upload(buffer.data(), handles.back(), buffer.reach());
  }
  kernel.run(handles, pool);
  kernel.raise_fault();
  queue.download(handles.back(), buffers.back().data(), buffers.back().reach());
}

/// Where a layout keeps each element, in row-major order.
std::vector<int64_t> offsets_of(const TensorType& type) {
  std::vector<int64_t> offsets{0};
  const std::vector<int64_t> strides = type.strides();
  for (int64_t axis = 0; axis < type.rank(); ++axis) {
    const int64_t panel = type.layout.panel > 0 && type.layout.order.back() == axis ? type.layout.panel : 0;
    const int64_t panel_stride = panel > 0 ? type.panel_stride() : 0;
    const int64_t interleave = type.layout.interleave;
    const int64_t word = interleave > 1 && type.layout.order.end()[-2] == axis ? interleave : 1;
    std::vector<int64_t> longer;
    for (const int64_t start : offsets) {
      for (int64_t at = 0; at < type.shape[axis]; ++at) {
        longer.push_back(start + (panel > 0 ? (at / panel * panel_stride) + (at % panel * interleave)
                                            : (at / word * word * strides[axis]) + (at % word)));
      }
    }
    offsets = std::move(longer);
  }
  return offsets;
}

void lay_out(const Tensor& plain, const TensorType& type, std::byte* to) {
  const int64_t size = size_of(type.dtype);
  std::memset(to, 0, type.bytes());
  const std::byte* from = plain.data.get();
  for (const int64_t offset : offsets_of(type))
    std::memcpy(to + (offset * size), std::exchange(from, from + size), size);
}

Tensor row_major(const std::byte* from, const TensorType& type) {
  const int64_t size = size_of(type.dtype);
  Tensor plain = Tensor::allocate(type.plain());
  std::byte* to = plain.data.get();
  for (const int64_t offset : offsets_of(type))
    std::memcpy(std::exchange(to, to + size), from + (offset * size), size);
  return plain;
}

double tolerance_of(DType dtype) {
  if (dtype == DType::BFloat16) return 1.0 / 128;
  if (dtype == DType::Float16) return 1.0 / 1024;
  return dtype == DType::Float32 ? 2e-6 : 1e-13;
}

std::string describe(const Graph& body) {
  std::string text;
  for (const NodePtr& node : body.nodes()) {
    text += cat("  ", node->id, " = ", node->op_name(), '(');
    for (const Value input : node->inputs) text += cat(input.node, ", ");
    text += cat(node->attributes, "): ", node->type(), '\n');
  }
  return text;
}

}  // namespace

const std::vector<Target>& test_targets() {
  static const std::vector<Target> targets = [] {
    const Target host = host_target();
    const Target avx2 = host.vector_bytes == 64 ? Target{.name = "haswell"} : host;
    return std::vector{host, avx2,
                       Target{.name = host.name,
                              .vector_bytes = 16,
                              .vector_registers = 32,
                              .l1_bytes = 2048,
                              .l2_bytes = 16384},
                       Target{.name = host.name, .vector_bytes = 64, .vector_registers = 32}};
  }();
  return targets;
}

std::vector<Target> micro_kernel_targets() {
  const Target host = host_target();
  std::vector<Target> targets;
  for (const int64_t bytes : {64, 32, 16}) {
    Target target{.name = host.name, .vector_bytes = bytes, .vector_registers = host.vector_registers};
    if (bytes == 16) {
      // So that small products are blocked as large ones are.
      target.l1_bytes = 2048;
      target.l2_bytes = 16384;
    }
    targets.push_back(target);
    if (bytes > host.vector_bytes) continue;
    target.has_vpmaddwd = host.has_vpmaddwd;
    if (host.has_vpmaddwd) targets.push_back(target);
    target.has_vnni = host.has_vnni;
    target.has_avx512_bf16 = host.has_avx512_bf16;
    if (host.has_vnni || host.has_avx512_bf16) targets.push_back(target);
  }
  return targets;
}

KernelCase::KernelCase(uint64_t seed) : KernelCase(seed, test_targets()[seed % test_targets().size()]) {}

KernelCase::KernelCase(uint64_t seed, Target target)
    : seed_(seed),
      state_(seed + (static_cast<uint64_t>(GTEST_FLAG_GET(random_seed)) << 32U)),
      target_(std::move(target)) {
  builder_.stamp({.spans = {SpanId{}}});
}

int64_t KernelCase::between(int64_t low, int64_t high) {
  state_ += 0x9e3779b97f4a7c15;
  uint64_t bits = (state_ ^ (state_ >> 30U)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111eb;
  return low + static_cast<int64_t>((bits >> 16U) % static_cast<uint64_t>(high - low + 1));
}

Axes KernelCase::any_order(size_t rank) {
  Axes order(rank);
  std::iota(order.begin(), order.end(), 0);
  for (size_t axis = 1; axis < rank; ++axis) std::swap(order[axis], order[between(0, axis)]);
  return order;
}

Layout KernelCase::any_layout(size_t rank) {
  return one_in(2) ? Layout{} : Layout::permuted(any_order(rank));
}

Value KernelCase::input(const TensorType& type, double low, double high) {
  constexpr int64_t kSteps = 1000003;
  std::vector<double> values(type.elements());
  for (double& value : values) {
    value = low + ((high - low) * static_cast<double>(between(0, kSteps - 1)) / kSteps);
    if (!is_float(type.dtype)) value = std::trunc(value);
  }
  return input_of(type, values);
}

Value KernelCase::input_of(const TensorType& type, const std::vector<double>& values) {
  const Tensor& tensor = inputs_.emplace_back(Tensor::allocate(type.plain()));
  for (int64_t index = type.elements(); index-- > 0;) tensor.set_number(index, values[index % values.size()]);
  return builder_.input(cat("x", inputs_.size()), type);
}

Value KernelCase::op(OpName name, std::vector<Value> inputs, Attributes attributes) {
  return builder_.op(name, std::move(inputs), std::move(attributes));
}

KernelSource KernelCase::source(Value output, const Layout& layout) const {
  KernelSource source{"under_test", {}};
  for (const NodePtr& node : builder_.nodes()) {
    auto copy = std::make_shared<Node>(*node);
    if (node->id == output.node) copy->results[0].type.layout = layout;
    source.body.add(std::move(copy));
  }
  source.body.set_outputs({output});
  const std::vector<const Node*> anchors = codegen::anchors_of(source.body);
  source.plan = {KernelKind::Map, output.node};
  if (anchors.size() == 1) source.plan = {kernel_kind(source.body, *anchors[0]), anchors[0]->id};
  const bool has_softmax =
      std::ranges::any_of(anchors, [](const Node* anchor) { return anchor->is("softmax"); });
  if (anchors.size() > 1)
    source.plan = {has_softmax ? KernelKind::Attention : KernelKind::Matmul, anchors[0]->id};
  for (const Node* anchor : anchors) {
    if (anchors.size() > 1 && kernel_kind(source.body, *anchor) == KernelKind::Window)
      source.plan = {KernelKind::WindowChain, anchor->id};
  }
  return source;
}

std::shared_ptr<const Kernel> load_kernel(Device& device, const KernelSource& source, ThreadPool& pool) {
  KernelArtifact artifact{source, device.target()};
  artifact.target.threads = pool.size();
  return device.load({&artifact, 1}, pool, {}).at(0);
}

Tensor KernelCase::run(Value output, const Layout& layout, const ScheduleChoices& choices) const {
  KernelSource kernel = source(output, layout);
  kernel.plan.choices = choices;
  const TensorType& result_type = kernel.body.type(output);
  ThreadPool pool(1 + static_cast<int>(seed_ % 5));
  const std::shared_ptr<Device> device = open_test_device(seed_, target_);
  const auto compiled = load_kernel(*device, kernel, pool);
  Tensor result;
  for (const bool guards_end : {false, true}) {
    std::vector<GuardedBuffer> buffers;
    for (size_t index = 0; index < inputs_.size(); ++index) {
      const TensorType& type = kernel.body[kernel.body.inputs()[index]].type();
      lay_out(inputs_[index], type, buffers.emplace_back(type.bytes(), guards_end).data());
    }
    buffers.emplace_back(result_type.bytes(), guards_end);
    std::vector<std::byte*> addresses;
    for (const GuardedBuffer& buffer : buffers) addresses.push_back(buffer.data());
    if (DeviceQueue* queue = device->queue()) {
      run_through(*queue, *compiled, buffers, pool);
    } else {
      compiled->run(addresses, pool);
    }
    EXPECT_TRUE(buffers.back().is_filler_intact()) << describe(kernel.body);
    result = row_major(addresses.back(), result_type);
    if (layout.panel > 0) {
      std::vector<std::byte> zero_padded(result_type.bytes());
      lay_out(result, result_type, zero_padded.data());
      EXPECT_EQ(std::memcmp(zero_padded.data(), addresses.back(), zero_padded.size()), 0)
          << "A panel's padding is not zero";
    }
  }
  return result;
}

void KernelCase::expect_as_libtorch(Value output, const Layout& layout, double scale,
                                    const ScheduleChoices& choices) const {
  const Graph body = source(output, layout).body;
  if (!take_sample(seed_, body)) return;
  const Tensor expected = run_graph(body, inputs_, Evaluation::AsTyped);
  const Tensor actual = run(output, layout, choices);
  const DType dtype = expected.type.dtype;
  for (int64_t index = 0, count = expected.type.elements(); index < count; ++index) {
    const double got = actual.number(index);
    const double wanted = expected.number(index);
    const bool is_close =
        std::isfinite(wanted) && std::abs(got - wanted) <= tolerance_of(dtype) * (scale + std::abs(wanted));
    const bool agrees = is_float(dtype) ? is_close || got == wanted || (std::isnan(got) && std::isnan(wanted))
                                        : actual.integer(index) == expected.integer(index);
    ASSERT_TRUE(agrees) << cat("Element ", index, " is ", got, ", not ", wanted, ", with seed ", seed_,
                               " and ", target_.vector_bytes, "-byte vectors, in\n", describe(body));
  }
}

}  // namespace spanlight::test
