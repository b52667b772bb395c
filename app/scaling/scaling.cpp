#include "app/scaling/scaling.h"

#include <algorithm>
#include <map>

#include "app/scaling/costs.h"
#include "app/scaling/decoder.h"
#include "app/scaling/estimator.h"
#include "app/scaling/split.h"
#include "app/session/dynamic_axes.h"
#include "core/passes/scope_rules.h"
#include "core/protocol/scaling_text.h"
#include "core/support/error.h"
#include "core/support/quantities.h"

namespace spanlight {
namespace {

/// The inputs of one run.
struct Setting {
  ModelOptions options;
  /// By input, the values of those that hold one whole number.
  std::map<size_t, int64_t> numbers;
};

/// What a decoder is given in a run.
struct DecoderStep {
  int64_t batch = 1;
  int64_t tokens = 1;
  int64_t context = 0;
  friend bool operator==(const DecoderStep&, const DecoderStep&) = default;
};

struct Profiled {
  std::shared_ptr<const Graph> graph;
  RunReport report;
};

bool has_input_files(const ModelOptions& options) {
  return !options.inputs_path.empty() || !options.input_files.empty();
}

/// Arrays have one size, so only their shapes stay.
ModelOptions without_arrays(ModelOptions options, const std::vector<TensorType>& types) {
  options.samples_path.clear();
  if (!has_input_files(options)) return options;
  options.inputs_path.clear();
  options.input_files.clear();
  options.shapes.clear();
  for (size_t index = 0; index < types.size(); ++index) {
    const TensorType& type = types[index];
    options.shapes.push_back(
        cat(index, '=', type.shape, is_native(type.dtype) ? cat(':', torch_name(type.dtype)) : ""));
  }
  return options;
}

class Sweep {
 public:
  Sweep(const ScalingRequest& request, Session& session, Peaks& peaks,
        const std::function<void(const Progress&)>& progress)
      : request_(request),
        session_(session),
        peaks_(peaks),
        progress_(progress),
        model_(session.read_source(request.model)),
        estimator_(model_, request, peaks, tell_),
        report_{.axis = request.axis, .is_estimated = request.estimates} {
    require(model_.body.has_value(), "This file holds only tensors, and no graph to compile.");
    ModelInfo info = model_.info;
    const std::vector<TensorType> types = input_types(model_, request.model);
    for (size_t index = 0; index < types.size(); ++index) info.inputs[index].type = types[index];
    decoder_ = find_decoder(info);
    axes_ = axes_to_vary(model_, info);
    base_.options = without_arrays(request.model, types);
    const bool has_position = decoder_ && decoder_->has_static_cache();
    if (has_position || (has_input_files(request.model) && !request.estimates))
      own_values_ = choose_inputs(model_, request.model).values;
    if (has_position) base_.numbers[decoder_->context] = own_values_[decoder_->context].integer(0);
    if (!request.axis.empty()) choose_axis(info);
    if (decoder_) default_to_one_token(types[decoder_->tokens]);
    for (const Problem& problem : unmatched_rules(info.origins, request.model)) note(problem.message);
  }

  ScalingReport run() && {
    const std::vector<int64_t> sizes = request_.axis.empty() ? std::vector<int64_t>{0} : request_.sizes;
    require(!sizes.empty(), "There is no size for ", request_.axis, '.');
    if (request_.estimates && !request_.split.empty()) split_for_largest(sizes);
    for (size_t done = 0; done < sizes.size(); ++done) {
      announce(sizes[done], done, sizes.size());
      try {
        report_.points.push_back(point_at(sizes[done]));
      } catch (const Error& error) {
        if (request_.axis.empty() || needs_new_process()) throw;
        report_.refused.push_back(
            {sizes[done], cat("With ", request_.axis, " at ", sizes[done], ": ", error.what())});
      }
    }
    if (report_.points.empty()) fail(report_.refused.front().reason);
    for (const Problem& problem : last_problems_) {
      if (problem.severity != Severity::Note) note(problem.message);
    }
    return std::move(report_);
  }

 private:
  void note(const std::string& sentence) {
    if (std::ranges::count(report_.notes, sentence) == 0) report_.notes.push_back(sentence);
  }

  void announce(int64_t size, size_t done, size_t total) const {
    if (!progress_) return;
    const std::string place = request_.axis.empty() ? "" : cat(" with ", request_.axis, " at ", size);
    progress_({.activity = (request_.estimates ? "Estimating" : "Measuring") + place,
               .done = static_cast<int64_t>(done),
               .total = static_cast<int64_t>(total),
               .partial_answer = report_.points.empty() ? "" : encode(report_)});
  }

  std::string what_varies() const {
    std::vector<std::string> names;
    for (const DynamicAxis& axis : axes_) names.push_back(axis.name);
    return names.empty() ? "" : " What can vary: " + join(names, ", ") + '.';
  }

  void choose_axis(const ModelInfo& info) {
    const std::optional<NamedAxis> named = parse_named_axis(request_.axis);
    for (const size_t input : inputs_named(info, named ? named->inputs : request_.axis, "The axis")) {
      const std::string& name = info.inputs[input].name;
      const TensorType& type = info.inputs[input].type.value();
      if (!named) {
        require(!is_float(type.dtype) && type.elements() == 1 && type.shape.size() <= 1, "The input '", name,
                "' is no single whole number. Name one of its axes, as in ", request_.axis, ":0.",
                what_varies());
        swept_numbers_.push_back(input);
        if (decoder_ && input == decoder_->context) report_.meaning = "context";
        continue;
      }
      const size_t axis = named->within(name, type.shape.size());
      const DynamicAxis* dynamic = find_axis(axes_, input, axis);
      require(dynamic != nullptr, "The file fixes axis ", axis, " of '", name, "' at ", type.shape[axis],
              ". Export it with --dynamic ", name.substr(0, name.find('.')), ':', axis, '.', what_varies());
      if (!dynamic->meaning.empty()) report_.meaning = dynamic->meaning;
    }
  }

  /// torch.export traces a dynamic axis with at least 2, so a file's own number of tokens says little.
  void default_to_one_token(const TensorType& tokens) {
    const Port& saved = model_.info.inputs[decoder_->tokens];
    const bool is_unchosen = saved.type == tokens && find_axis(axes_, decoder_->tokens, 1) != nullptr;
    const bool is_step = report_.meaning == "context" || (report_.meaning.empty() && tokens.shape[1] == 2);
    if (is_unchosen && is_step) base_.options.shapes.push_back(saved.name + ":1=1");
  }

  DecoderStep step_of(const Setting& setting) const {
    const std::vector<TensorType> types = input_types(model_, setting.options);
    const Shape& tokens = types[decoder_->tokens].shape;
    return {tokens.at(0), tokens.at(1),
            decoder_->has_static_cache() ? setting.numbers.at(decoder_->context)
                                         : types[decoder_->context].shape.at(*decoder_->context_axis)};
  }

  Setting setting_at(int64_t size) const {
    Setting setting = base_;
    for (const size_t input : swept_numbers_) setting.numbers[input] = size;
    if (swept_numbers_.empty() && !request_.axis.empty())
      setting.options.shapes.push_back(cat(request_.axis, '=', size));
    // Several tokens are a prompt, which starts at the beginning of its cache.
    const bool may_start_anew = decoder_ && decoder_->has_static_cache() && report_.meaning != "context";
    if (may_start_anew && (report_.meaning == "tokens" || step_of(setting).tokens > 1))
      setting.numbers[decoder_->context] = 0;
    return setting;
  }

  /// A size that is refused is left for its own point to report.
  void split_for_largest(const std::vector<int64_t>& sizes) {
    std::vector<DeviceRoom> rooms = parse_device_rooms(request_.split, all_backends());
    if (rooms.empty()) rooms = own_device_rooms();
    tell_("Splitting the model", 0, 0);
    for (auto size = sizes.rbegin(); size != sizes.rend() && !report_.split; ++size) {
      try {
        report_.split =
            plan_split(model_.info.origins, setting_at(*size).options, rooms,
                       [this](const ModelOptions& options) { return estimator_.final_graph(options); });
      } catch (const Error&) {
        if (size + 1 == sizes.rend()) throw;
      }
    }
    base_.options = with_split(base_.options, report_.split.value());
    if (!report_.split->rules.empty())
      note("The devices take turns, and the times leave out the copies between them.");
  }

  /// The user's own values stay wherever they still fit.
  std::vector<Tensor> inputs_for(const Setting& setting) const {
    std::vector<Tensor> inputs = session_.inputs().values;
    for (size_t index = 0; index < own_values_.size(); ++index) {
      if (own_values_[index].type == inputs[index].type) inputs[index] = own_values_[index];
    }
    for (const auto& [index, number] : setting.numbers) {
      inputs[index] = Tensor::allocate(inputs[index].type);
      inputs[index].set_integer(0, number);
    }
    return inputs;
  }

  Profiled measured(const Setting& setting) {
    Program& program = session_.program(setting.options, request_.threads);
    Profiled profiled{session_.final_graph(setting.options)};
    const MeasureOptions options{request_.repeat, /*profile=*/true, request_.seconds};
    profiled.report = measure(program, inputs_for(setting), options).report;
    profiled.report.memory = memory_use(*profiled.graph, model_.info.origins).total;
    return profiled;
  }

  Profiled estimated(const Setting& setting) {
    const std::shared_ptr<const Graph> graph = estimator_.final_graph(setting.options);
    return {graph, estimator_.untimed_profile(graph)};
  }

  Profiled profile(const Setting& setting) {
    const bool has_static_cache = decoder_ && decoder_->has_static_cache();
    const DecoderStep step = has_static_cache ? step_of(setting) : DecoderStep{};
    require(!has_static_cache || step.context + step.tokens <= decoder_->capacity, "The step needs room for ",
            step.context + step.tokens, " tokens, but its cache holds ", decoder_ ? decoder_->capacity : 0,
            ". Export it with a larger --capacity.");
    Profiled profiled = request_.estimates ? estimated(setting) : measured(setting);
    RunReport& report = profiled.report;
    if (has_static_cache)
      count_only_live_keys(report, *profiled.graph, decoder_->capacity, step.context, step.tokens);
    request_.estimates ? estimator_.add_times(report) : peaks_.add_floors(report, tell_);
    for (const std::string& sentence : report.notes) note(sentence);
    report_.peaks = report.peaks;
    return profiled;
  }

  /// `setting` with those tokens and that context. Nothing where the file fixes either at another size.
  std::optional<Setting> moved_to(Setting setting, const DecoderStep& wanted) {
    const DecoderStep step = step_of(setting);
    const auto resize = [&](size_t input, size_t axis, int64_t size) {
      const std::string& name = model_.info.inputs[input].name;
      setting.options.shapes.push_back(cat(name, ':', axis, '=', size));
      if (find_axis(axes_, input, axis) != nullptr) return true;
      note(cat(wanted.context == 0 ? "A prefill" : "Decoding",
               " needs a step that is exported with --dynamic ", name.substr(0, name.find('.')), ':', axis,
               '.'));
      return false;
    };
    if (step.tokens != wanted.tokens && !resize(decoder_->tokens, 1, wanted.tokens)) return {};
    if (decoder_->has_static_cache()) {
      setting.numbers[decoder_->context] = wanted.context;
    } else if (step.context != wanted.context &&
               !resize(decoder_->context, *decoder_->context_axis, wanted.context)) {
      return {};
    }
    return setting;
  }

  /// `own` is the profile of `setting`, which serves where that is the wanted step.
  std::optional<TokenRate> rate_at(const DecoderStep& wanted, const Setting& setting, const RunReport& own) {
    const auto rate = [&](const RunReport& report) {
      return rate_of(report, wanted.batch * wanted.tokens, wanted.context);
    };
    if (wanted == step_of(setting)) return rate(own);
    try {
      const std::optional<Setting> moved = moved_to(setting, wanted);
      return moved ? std::optional(rate(profile(*moved).report)) : std::nullopt;
    } catch (const Error& error) {
      if (needs_new_process()) throw;
      note(cat("With ", plural(wanted.tokens, "token"), " after ", wanted.context, ": ", error.what()));
      return {};
    }
  }

  /// Both are for one length of text: its prefill from an empty cache, and the token that follows it.
  void add_rates(ScalingPoint& point, const Setting& setting, const RunReport& own) {
    const DecoderStep step = step_of(setting);
    const bool is_prompt = report_.meaning == "tokens" || (report_.meaning != "context" && step.tokens > 1);
    const int64_t length = is_prompt ? step.tokens : step.context;
    const int64_t context = decoder_->has_static_cache() ? std::min(length, decoder_->capacity - 1) : length;
    point.decoding = rate_at({step.batch, 1, context}, setting, own);
    if (length > 0) point.prefill = rate_at({step.batch, length, 0}, setting, own);
  }

  ScalingPoint point_at(int64_t size) {
    const Setting setting = setting_at(size);
    const auto [graph, report] = profile(setting);
    ScalingPoint point = costs_of(report, *graph, model_.info.origins);
    point.size = size;
    last_problems_ =
        request_.estimates ? estimator_.problems() : session_.open(setting.options).info.problems;
    if (decoder_) add_rates(point, setting, report);
    return point;
  }

  const ScalingRequest& request_;
  Session& session_;
  Peaks& peaks_;
  const std::function<void(const Progress&)>& progress_;
  ProgressSink tell_ = [this](const std::string& activity, int64_t done, int64_t total) {
    if (progress_) progress_({activity, done, total});
  };
  const SourceModel& model_;
  Estimator estimator_;
  ScalingReport report_;
  std::optional<Decoder> decoder_;
  std::vector<DynamicAxis> axes_;
  Setting base_;
  /// The inputs whose value is swept, where no axis is.
  std::vector<size_t> swept_numbers_;
  /// Of the request's own inputs. Empty where nothing needs them.
  std::vector<Tensor> own_values_;
  /// At the largest size so far. Those of the others would mostly repeat them.
  std::vector<Problem> last_problems_;
};

}  // namespace

ScalingReport sweep(const ScalingRequest& request, Session& session, Peaks& peaks,
                    const std::function<void(const Progress&)>& progress) {
  return Sweep(request, session, peaks, progress).run();
}

}  // namespace spanlight
