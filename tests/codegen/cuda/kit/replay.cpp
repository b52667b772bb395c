#include "tests/codegen/cuda/kit/replay.h"

#include <cmath>
#include <cstring>
#include <fstream>
#include <map>
#include <sstream>

#include "codegen/cuda/driver/module.h"

namespace spanlight::test {
namespace {

struct FloatFormat {
  size_t bytes = 0;
  int mantissa_bits = 0;
  /// Times `1 + |expected|`. It allows for sums in another order.
  double tolerance = 0;
};

double decode(const char* data, const FloatFormat& format) {
  uint64_t bits = 0;
  std::memcpy(&bits, data, format.bytes);
  const int exponent_bits = (8 * static_cast<int>(format.bytes)) - 1 - format.mantissa_bits;
  const int highest = (1 << exponent_bits) - 1;
  const int exponent = static_cast<int>(bits >> format.mantissa_bits) & highest;
  const uint64_t hidden_bit = uint64_t{1} << format.mantissa_bits;
  const uint64_t mantissa = bits & (hidden_bit - 1);
  const double sign = bits >> (format.mantissa_bits + exponent_bits) != 0 ? -1 : 1;
  if (exponent == highest) return mantissa == 0 ? sign * INFINITY : NAN;
  return sign * std::ldexp(static_cast<double>(exponent == 0 ? 2 * mantissa : hidden_bit + mantissa),
                           exponent - (highest / 2) - format.mantissa_bits);
}

class Replay {
 public:
  Replay(std::shared_ptr<cuda::Context> context, std::string folder)
      : context_(std::move(context)), folder_(std::move(folder)) {}

  double run() && {
    for (const std::string& line : split(file("plan.txt"), '\n')) {
      if (!line.empty()) perform(split(line, ' '));
    }
    require(comparisons_ > 0, "The plan expects nothing.");
    return milliseconds_;
  }

 private:
  using Words = std::vector<std::string>;

  std::string file(const std::string& name) const { return read_file(cat(folder_, '/', name)); }
  std::byte* buffer(const std::string& number) const { return buffers_.at(std::stoul(number)).get(); }
  cuda::PtxKernel& last_kernel() { return kernels_.at(kernels_.size() - 1); }

  void perform(const Words& words) {
    const std::string& step = words[0];
    if (step == "allocate") {
      buffers_.push_back(context_->allocate(std::stoll(words.at(1))));
    } else if (step == "kernel") {
      kernels_.push_back({words.at(1), file(words.at(1)), {}, {}});
    } else if (step == "scratch") {
      last_kernel().scratch.push_back({std::stoll(words.at(1)), words.at(2) == "1"});
    } else if (step == "launch") {
      cuda::Launch launch{words.at(1), std::stoll(words.at(2)), std::stoll(words.at(3)), {}};
      for (size_t index = 4; index < words.size(); ++index)
        launch.parameters.push_back(std::stoul(words[index]));
      last_kernel().launches.push_back(std::move(launch));
    } else if (step == "upload") {
      const std::string bytes = file(words.at(2));
      context_->upload(reinterpret_cast<const std::byte*>(bytes.data()), buffer(words[1]), std::ssize(bytes));
    } else if (step == "run") {
      run_kernel(words);
    } else {
      require(step == "expect", "The plan has an unknown step '", step, "'.");
      compare(words);
    }
  }

  void run_kernel(const Words& words) {
    const cuda::PtxKernel& kernel = kernels_.at(std::stoul(words.at(1)));
    const cuda::Module module(context_, kernel);
    std::vector<std::byte*> handles;
    for (size_t index = 2; index < words.size(); ++index) handles.push_back(buffer(words[index]));
    milliseconds_ +=
        context_->timed([&] { require(!module.run(handles), kernel.name, " met a bad index."); });
  }

  void compare(const Words& words) {
    const std::string expected = file(words.at(3));
    std::string actual(expected.size(), 0);
    context_->download(buffer(words[1]), reinterpret_cast<std::byte*>(actual.data()), std::ssize(actual));
    try {
      require_agreement(words[2], actual, expected);
    } catch (const Error& error) {
      fail(words[3], ": ", error.what());
    }
    ++comparisons_;
  }

  std::shared_ptr<cuda::Context> context_;
  std::string folder_;
  std::vector<std::shared_ptr<std::byte>> buffers_;
  std::vector<cuda::PtxKernel> kernels_;
  double milliseconds_ = 0;
  int comparisons_ = 0;
};

}  // namespace

std::string read_file(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  require(file.good(), path, " cannot be read.");
  std::ostringstream contents;
  contents << file.rdbuf();
  return contents.str();
}

void require_agreement(const std::string& dtype, std::string_view actual, std::string_view expected) {
  static const std::map<std::string, FloatFormat> kFormats{
      {"f16", {2, 10, 0x1p-9}}, {"bf16", {2, 7, 0x1p-6}}, {"f32", {4, 23, 2e-5}}, {"f64", {8, 52, 1e-12}}};
  require(actual.size() == expected.size(), "There are ", actual.size(), " bytes, not ", expected.size(),
          '.');
  if (!kFormats.contains(dtype)) {
    for (size_t at = 0; at < expected.size(); ++at)
      require(actual[at] == expected[at], "Byte ", at, " differs.");
    return;
  }
  const FloatFormat& format = kFormats.at(dtype);
  for (size_t at = 0; at < expected.size(); at += format.bytes) {
    const double got = decode(&actual[at], format);
    const double wanted = decode(&expected[at], format);
    const bool is_close =
        std::isfinite(wanted) && std::abs(got - wanted) <= format.tolerance * (1 + std::abs(wanted));
    require(is_close || got == wanted || (std::isnan(got) && std::isnan(wanted)), "Element ",
            at / format.bytes, " is ", got, ", not ", wanted, '.');
  }
}

double replay(const std::shared_ptr<cuda::Context>& context, const std::string& folder) {
  return Replay(context, folder).run();
}

}  // namespace spanlight::test
