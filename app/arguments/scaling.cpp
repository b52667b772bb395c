#include "app/arguments/scaling.h"

#include "app/arguments/commands_json.h"
#include "app/arguments/subcommand.h"
#include "app/backend_list.h"
#include "core/protocol/fields.h"
#include "core/protocol/scaling_text.h"

namespace spanlight {
namespace {

std::pair<std::string, std::vector<int64_t>> parse_swept_axis(const std::string& text) {
  const size_t equals = text.rfind('=');
  require(equals != std::string::npos && equals > 0, "'", text,
          "' is not an axis with sizes. Write it as input_ids:1=128,512 or position=128,512.");
  return {text.substr(0, equals), parse_sizes(text.substr(equals + 1))};
}

std::vector<CLI::Option*> add_estimate_options(CLI::App& parser, ScalingRequest& request) {
  const auto add_peak = [&](const char* flag, std::optional<double>& peak,
                            double (*parse)(const std::string&), const char* help) {
    const auto take = [&peak, parse](const std::string& text) { peak = parse(text); };
    return parser.add_option_function<std::string>(flag, take, help)
        ->check(parses_as(parse))
        ->option_text("RATE");
  };
  return {add_peak("--peak-flops", request.flops_per_second, parse_flops_per_second,
                   "What each device computes, as 989TFLOP/s; by default it is measured"),
          add_peak("--peak-bandwidth", request.bytes_per_second, parse_bytes_per_second,
                   "What each device reads from its memory, as 3.35TB/s; by default it is measured"),
          parser
              .add_option("--split", request.split,
                          "Split the model by memory across 4x80GB, cuda:0=24GB,cpu=64GB or auto, this "
                          "machine's devices")
              ->check(parses_as([](const std::string& text) { parse_device_rooms(text, all_backends()); }))
              ->option_text("DEVICES")};
}

Subcommand with_scaling_output(CLI::App* parser, const std::shared_ptr<ScalingCommand>& command) {
  add_threads(*parser, command->request.threads);
  parser->add_flag("--layers", command->lists_layers, "List every layer, in place of the roles");
  parser->add_flag("--json", command->json, "Print JSON");
  return {parser,
          [command](const TypedModel& model) -> Command { return completed(*command, model.workspace); }};
}

}  // namespace

SPANLIGHT_JSON_FIELDS(ScalingCommand, request, naming, json, lists_layers)

Subcommand add_sweep(CLI::App& app) {
  const auto command = std::make_shared<ScalingCommand>();
  ScalingRequest& request = command->request;
  CLI::App* parser =
      add_command(app, "sweep", "Measure time and memory by layer as a dynamic axis grows",
                  {"bert.pt2 --axis input_ids:1=32,128,512", "step.pt2 --axis past_keys:2=127,2047 --json",
                   "static_step.pt2 --axis position=128,2048 --estimate --peak-bandwidth 3.35TB/s"});
  const auto take_axis = [&request](const std::string& text) {
    std::tie(request.axis, request.sizes) = parse_swept_axis(text);
  };
  parser
      ->add_option_function<std::string>(
          "--axis", take_axis, "The axis and its sizes, or position=N,N for a static cache's context")
      ->check(parses_as(parse_swept_axis))
      ->option_text("NAME:AXIS=N,N,... REQUIRED")
      ->required();
  CLI::Option* estimate =
      parser->add_flag("--estimate", request.estimates, "Run nothing, and give floors as times");
  CLI::Option* repeat =
      parser->add_option("--repeat", request.repeat, "Timed runs for each size; 1 has no warm-up")
          ->check(CLI::Range(1, 1'000'000))
          ->option_text("N")
          ->excludes(estimate);
  parser->add_option("--seconds", request.seconds, "How long to measure each size, in place of a second")
      ->check(CLI::Range(0.01, 3600.0))
      ->option_text("S")
      ->excludes(repeat, estimate);
  for (CLI::Option* option : add_estimate_options(*parser, request)) option->needs(estimate);
  return with_scaling_output(parser, command);
}

Subcommand add_estimate(CLI::App& app) {
  const auto command = std::make_shared<ScalingCommand>();
  command->request.estimates = true;
  CLI::App* parser =
      add_command(app, "estimate",
                  "Estimate FLOPs, bytes, memory and floors without a run, and split a model across devices",
                  {"model.pt2 --precision w4",
                   "llama70b.pt2 --peak-flops 989TFLOP/s --peak-bandwidth 3.35TB/s --split 4x80GB"});
  add_estimate_options(*parser, command->request);
  return with_scaling_output(parser, command);
}

}  // namespace spanlight
