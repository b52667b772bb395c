#include "tests/app/planted_bench.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/passes/scope_rules.h"
#include "core/support/error.h"

namespace spanlight::test {

using namespace tuning;

namespace {

constexpr double kCompilingSeconds = 0.2;
constexpr int kFewestTurnsOfFinal = 4;

bool is_gpu(const Form& form) { return form.place.starts_with("cuda"); }

}  // namespace

PlantedBench::PlantedBench() {
  const std::vector<std::string> roles{"attention.qkv", "attention", "mlp.up", "mlp.down"};
  const auto add = [this](const std::string& path, size_t kind) {
    const ScopeId scope = origins_.add_scope(path);
    origins_.add_span({scope, kRootCall, path});
    layers_.push_back({scope, static_cast<uint32_t>(kind)});
  };
  for (int block = 0; block < 8; ++block) {
    for (size_t kind = 0; kind < roles.size(); ++kind) add(cat("blocks.", block, '.', roles[kind]), kind);
  }
  add("head", roles.size());
  std::ranges::stable_sort(layers_, {}, &Layer::kind);
}

std::vector<VirtualDevice> PlantedBench::devices(std::vector<std::string>& /*notes*/) {
  if (factors.contains("cuda:0")) return {VirtualDevice::host(), parse_device("cuda:0")};
  return {VirtualDevice::host()};
}

std::vector<Backend> PlantedBench::backends() const {
  if (factors.contains("dnnl")) return {kNative, Backend("dnnl")};
  return {kNative};
}

std::vector<Form> PlantedBench::forms_of(const ModelOptions& rules) const {
  const ScopeRules matching(origins_, rules);
  std::vector<Form> forms;
  for (const Layer& layer : layers_) {
    const SpanId span = origins_[layer.scope].spans.front();
    const VirtualDevice device = matching.placement(span) ? matching.placement(span)->device : rules.device;
    const Backend backend = matching.offload(span) ? matching.offload(span)->backend : kNative;
    const std::string wanted = matching.precision(span) ? to_string(matching.precision(span)->precision) : "";
    const bool lacks_weights = origins_[layer.scope].name == "attention" && !wanted.ends_with("16");
    forms.push_back({layer_ms.contains(wanted) && !lacks_weights ? wanted : "float32",
                     device.is_host() ? to_string(backend) : to_string(device)});
  }
  return forms;
}

std::string PlantedBench::precision_of(const ModelOptions& rules, const std::string& path) const {
  const auto layer = std::ranges::find(layers_, origins_.find_scope(path).value(), &Layer::scope);
  return forms_of(rules).at(layer - layers_.begin()).precision;
}

std::vector<double> PlantedBench::layers_ms(const ModelOptions& rules) const {
  std::vector<double> times;
  for (const Form& form : forms_of(rules)) {
    const double factor = factors.contains(form.place) ? factors.at(form.place)(path_of(times.size())) : 1;
    times.push_back(layer_ms.at(form.precision) * factor);
  }
  return times;
}

double PlantedBench::true_ms(const ModelOptions& rules) const {
  const std::vector<Form> forms = forms_of(rules);
  const std::vector<double> times = layers_ms(rules);
  std::vector<size_t> in_order(layers_.size());
  std::iota(in_order.begin(), in_order.end(), 0);
  std::ranges::sort(in_order, {},
                    [this](size_t layer) { return origins_[layers_[layer].scope].spans.front(); });
  double total = std::accumulate(times.begin(), times.end(), 0.0);
  for (size_t place = 1; place < in_order.size(); ++place) {
    const Form& before = forms[in_order[place - 1]];
    const Form& own = forms[in_order[place]];
    const bool converts =
        before.precision != own.precision && before.precision != "float32" && own.precision != "float32";
    total += (converts ? conversion_ms : 0) + (is_gpu(before) != is_gpu(own) ? copy_ms : 0);
  }
  return total;
}

Outline PlantedBench::outline(const ModelOptions& rules) {
  Outline outline{.forms = forms_of(rules)};
  std::string text;
  for (const Form& form : outline.forms) {
    require(form.precision != broken, "It does not compile.");
    text += form.precision + form.place;
    outline.is_calibrated = outline.is_calibrated || (calibrates && form.precision == "int8");
  }
  outline.identity = std::hash<std::string>()(text);
  return outline;
}

Deviation PlantedBench::deviation(const ModelOptions& rules, size_t begin, size_t end) const {
  const std::vector<Form> forms = forms_of(rules);
  double noise = 0;
  for (size_t sample = begin; sample < end; ++sample) {
    noise += least_error * least_error;
    for (size_t layer = 0; layer < forms.size(); ++layer) {
      double error = layer_error.at(forms[layer].precision);
      const auto& odd = sample >= first_odd_sample && !late_outliers.empty() ? late_outliers : outliers;
      if (forms[layer].precision == "int8" && odd.contains(path_of(layer))) error = odd.at(path_of(layer));
      noise += error * error;
    }
  }
  return {std::sqrt(noise / static_cast<double>(end - begin))};
}

Deviations PlantedBench::deviations(const ModelOptions& rules, size_t count, size_t first_held_out) {
  seconds_ += kCompilingSeconds + (static_cast<double>(count) * true_ms(rules) / 1000);
  error_runs.emplace_back(count, rules.calibration_samples.value_or(sample_count));
  Deviations result{deviation(rules, 0, count)};
  if (first_held_out < count) result.held_out = deviation(rules, first_held_out, count);
  return result;
}

std::vector<Timing> PlantedBench::time_in_turn(std::span<const ModelOptions> rules, double seconds,
                                               int turns) {
  std::vector<Timing> timings;
  double round_ms = 0;
  for (const ModelOptions& one : rules) {
    const double ms = true_ms(one) * disturbance(turns >= kFewestTurnsOfFinal, one.precisions.size());
    timings.push_back({ms, ms, 0, layers_ms(one), one.device.is_host() ? 0 : copy_ms});
    round_ms += ms;
  }
  seconds_ += std::max(seconds, turns * round_ms / 1000);
  return timings;
}

}  // namespace spanlight::test
