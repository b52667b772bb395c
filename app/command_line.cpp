#include "app/command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iterator>

#include "app/arguments/subcommand.h"
#include "app/backend_list.h"
#include "app/version.h"
#include "app/workspace_options.h"
#include "core/options/table.h"
#include "core/support/error.h"

namespace spanlight {
namespace {

CLI::App* add_inspect(CLI::App& app, InspectCommand& inspect) {
  CLI::App* command =
      add_command(app, "inspect", "Print a stage of a model with its spans and devices",
                  {"model.pt2 --stage fold_batch_norm", "scripted.pt --shape x=1x3x224x224 --json"});
  inspect.request.stage = kFinalStage;
  command
      ->add_option("--stage", inspect.request.stage,
                   "source, imported, the name of a pass, or final (the default)")
      ->type_name("NAME");
  command->add_flag("--json", inspect.json, "Print JSON");
  return command;
}

CLI::App* add_offloads(CLI::App& app, OffloadsCommand& offloads) {
  CLI::App* command = add_command(app, "offloads", "List each op's device, backend and precision, and why",
                                  {"model.pt2 --offload dnnl --place 'layer4.*=opencl:0'"});
  command->add_flag("--json", offloads.json, "Print JSON");
  return command;
}

/// The options of `--against`, which are typed like a command's own.
struct Baseline {
  TypedOptions typed;
  int threads = 0;
};

Baseline parse_baseline(const std::string& text) {
  Baseline baseline;
  CLI::App app;
  app.set_help_flag();
  add_model_options(app, baseline.typed);
  add_threads(app, baseline.threads);
  try {
    app.parse(text);
  } catch (const CLI::ParseError& error) {
    fail(error.what());
  }
  for (const Option& option : option_table()) {
    require(option.affects == Affects::Lowering || !baseline.typed.keys.contains(option.key), option.flag,
            " is no rule. Both run the same model on the same inputs.");
  }
  const std::string& path = baseline.typed.model.path;
  require(path.empty() || is_workspace(path), path, " is neither a rule nor a workspace.");
  return baseline;
}

void add_run_comparisons(CLI::App& command, RunCommand& run, std::optional<Baseline>& baseline) {
  CLI::Option* against =
      command
          .add_option_function<std::string>(
              "--against", [&baseline](const std::string& text) { baseline = parse_baseline(text); },
              "Compare with other rules or a workspace's, in alternating runs; '' is no rules")
          ->type_name("'RULES'")
          ->check(parses_as(parse_baseline));
  command
      .add_flag("--try", run.tries_remedies,
                "Profile, and measure each finding's remedies in alternating runs")
      ->excludes(against);
}

CLI::App* add_run(CLI::App& app, RunCommand& run, std::optional<Baseline>& baseline) {
  CLI::App* command = add_command(
      app, "run", "Compile, run and time a model",
      {"model.pt2 --profile --trace trace.json", "model.pt2 --inputs in.npz --outputs out.npz --repeat 1",
       "model.pt2 --precision int8 --against '--precision bfloat16' --seconds 5",
       "bert.pt2 --inputs input_ids=ids.npy --inputs attention_mask=mask.npy",
       "model.pt2 --host login1 --launcher 'srun --gres=gpu:1' --device cuda"});
  command->add_option("--outputs", run.outputs_path, "Write the outputs as arr_0, arr_1...")
      ->type_name("F.npz");
  CLI::Option* repeat = command
                            ->add_option("--repeat", run.request.repeat,
                                         "Timed runs; 1 has no warm-up. By default, about a second's worth")
                            ->check(CLI::Range(1, 1'000'000))
                            ->option_text("N");
  command->add_option("--seconds", run.request.seconds, "How long to measure, in place of a second")
      ->check(CLI::Range(0.01, 3600.0))
      ->option_text("S")
      ->excludes(repeat);
  add_threads(*command, run.request.threads);
  command->add_flag("--profile", run.request.profile, "Time each kernel, and say why the model is slow");
  const auto take_grouping = [&run](const std::string& name) {
    for (const Grouping grouping : kGroupings) {
      if (to_string(grouping) == name) run.grouping = grouping;
    }
  };
  command
      ->add_option_function<std::string>("--group-by", take_grouping,
                                         "Profile, and list the time of each group")
      ->check(CLI::IsMember({"role", "class", "op"}))
      ->option_text("role|class|op");
  add_run_comparisons(*command, run, baseline);
  command
      ->add_option("--generate", run.tokens_to_generate,
                   "Feed a step with a static cache its own most likely token, N times")
      ->check(CLI::Range(1, 1'000'000))
      ->option_text("N");
  command->add_option("--trace", run.trace_path, "Write a run's timeline, for Perfetto")->type_name("F.json");
  command->add_option("--csv", run.csv_path, "Write a table of the kernels' times")->type_name("F.csv");
  command->add_flag("--json", run.json, "Print JSON");
  return command;
}

CLI::App* add_verify(CLI::App& app, VerifyCommand& verify) {
  CLI::App* command =
      add_command(app, "verify", "Compare each kernel with LibTorch; exit with 1 where a layer diverges",
                  {"model.pt2 --seed 7", "model.pt2 --device opencl --json"});
  add_threads(*command, verify.request.threads);
  command->add_flag("--json", verify.json, "Print JSON");
  return command;
}

CLI::App* add_render(CLI::App& app, RenderCommand& render) {
  CLI::App* command =
      add_command(app, "render", "Draw the graph as the window does",
                  {"model.pt2 --depth 2 -o graph.svg", "study.spanlight --colour-by device -o graph.pdf"});
  command->add_option("-o,--output", render.output, "The file to write")
      ->type_name("F.svg|png|pdf")
      ->required();
  command->add_option("--stage", render.stage, "source, imported, the name of a pass, or final")
      ->type_name("NAME");
  command
      ->add_option_function<int>(
          "--depth", [&render](int depth) { render.depth = depth; }, "Open the boxes to this many levels")
      ->check(CLI::Range(0, 1000))
      ->option_text("N");
  command->add_option("--colour-by,--color-by", render.colour_by, "What the colours stand for")
      ->check(CLI::IsMember(std::vector<std::string>(kRenderColourings.begin(), kRenderColourings.end())))
      ->option_text("op|device|backend|placement|precision");
  command->add_flag("--dark", render.dark, "Use the dark theme");
  return command;
}

int parse_cuda_architecture(const std::string& text) {
  const bool is_well_formed = text.starts_with("sm_") && (text.size() == 5 || text.size() == 6) &&
                              text.find_first_not_of("0123456789", 3) == std::string::npos;
  require(is_well_formed, "'", text, "' is not an architecture such as sm_75.");
  return std::stoi(text.substr(3));
}

CLI::App* add_emit(CLI::App& app, EmitCommand& emit) {
  CLI::App* command = add_command(
      app, "emit", "Write each kernel's code, for the device that it is placed on",
      {"model.pt2 --as asm -o kernels", "model.pt2 --device cuda --as ptx --cuda-arch sm_90 -o kernels"});
  std::vector<std::string> forms;
  for (const BackendInfo& backend : all_backends()) {
    for (const CodeForm& form : backend.forms) {
      if (std::ranges::count(forms, form.name) == 0) forms.push_back(form.name);
    }
  }
  command->add_option("--as", emit.form, "The form of the code")
      ->check(CLI::IsMember(forms))
      ->option_text(join(forms, "|") + " REQUIRED")
      ->required();
  command->add_option("-o,--output", emit.folder, "The folder to write to")->type_name("DIR")->required();
  command
      ->add_option_function<std::string>(
          "--cuda-arch",
          [&emit](const std::string& text) { emit.cuda_architecture = parse_cuda_architecture(text); },
          "The architecture of CUDA kernels; by default the device's, or else sm_75")
      ->type_name("sm_NN")
      ->check(parses_as(parse_cuda_architecture));
  add_threads(*command, emit.threads);
  return command;
}

CLI::App* add_export(CLI::App& app, ExportRequest& request) {
  CLI::App* command = add_command(app, "export", "Make a model file from Python code or a model's name",
                                  {"example:resnet18 -o resnet18.pt2",
                                   "net.py:build --weights best.pt --python .venv/bin/python -o net.pt2"});
  command
      ->add_option(
          "SPEC", request.spec,
          "file.py:factory, torchvision:NAME, timm:NAME, hf:NAME, example:resnet18 or example:small_bert")
      ->required();
  command->add_option("-o,--output", request.output, "The file to write")->type_name("F.pt2")->required();
  command->add_option("--python", request.python, "The Python that has your model's packages")
      ->type_name("PATH");
  const auto forward = [&](const char* name, const char* form, const char* help) {
    const auto append_each = [&request, name](const std::vector<std::string>& values) {
      for (const std::string& value : values) request.arguments.push_back(cat(name, '=', value));
    };
    command->add_option_function<std::vector<std::string>>(name, append_each, help)
        ->type_name(form)
        ->allow_extra_args(false);
  };
  forward("--weights", "F",
          "A state_dict, checkpoint, safetensors file or index of shards; 'random' or 'none'");
  forward("--dtype", "T", "Convert the model, as to float16");
  forward("--shape", "NAME=1x3x224x224[:dtype]", "An input's shape");
  forward("--inputs", "F.npz", "Example inputs");
  forward("--text", "T", "A text, for the model's own tokenizer; several also give NAME.samples.npz");
  forward("--texts", "F", "A file of such texts, one a line");
  forward("--image", "F", "Likewise an image or a folder of them, through the model's own preprocessing");
  forward("--audio", "F", "Likewise a sound or a folder of them");
  forward("--dynamic", "NAME:AXIS", "Leave an input's axis symbolic");
  forward("--decode", "PAST", "Export one step of a decoder after PAST cached tokens");
  forward("--capacity", "N", "How many tokens a static cache can hold; by default the next multiple of 256");
  const auto forward_flag = [&](const char* name, const char* help) {
    command->add_flag_callback(name, [&request, name] { request.arguments.emplace_back(name); }, help);
  };
  forward_flag("--static-cache", "The step's cache is buffers that it writes in place");
  forward_flag("--draft", "At a branch on a tensor, keep the path that the sample takes");
  forward_flag("--verbose", "Show Python's warnings and traceback");
  return command;
}

/// What one Spanlight says to another, and no help lists.
void add_internal_options(CLI::App& app, ServeCommand& serve) {
  app.add_option("--serve", serve.descriptor)->group("");
  app.add_flag("--hosted", serve.is_hosted)->group("");
  app.add_flag_callback("--protocol", [] { throw CLI::CallForVersion(worker_identity(), 0); })->group("");
}

}  // namespace

Command parse_command_line(int argc, char** argv, std::string* warning) {
  InspectCommand inspect;
  OffloadsCommand offloads;
  RunCommand run;
  std::optional<Baseline> baseline;
  VerifyCommand verify;
  EmitCommand emit;
  RenderCommand render;
  DevicesCommand devices;
  ExportRequest to_export;
  ServeCommand serve;

  CLI::App app(
      "Traces a PyTorch model's layers into a compiler's IR, and compiles, runs and profiles it.\n"
      "Without a command, it opens the window.",
      "spanlight");
  app.set_version_flag("--version", version_text());
  app.get_formatter()->enable_footer_formatting(false);
  app.require_subcommand(0, 1);
  CLI::App* const inspect_command = add_inspect(app, inspect);
  CLI::App* const offloads_command = add_offloads(app, offloads);
  CLI::App* const run_command = add_run(app, run, baseline);
  CLI::App* const verify_command = add_verify(app, verify);
  const std::vector<Subcommand> subcommands{add_accuracy(app), add_tune(app),  add_diff(app),
                                            add_extract(app),  add_sweep(app), add_estimate(app),
                                            add_record(app),   add_report(app)};
  CLI::App* const emit_command = add_emit(app, emit);
  CLI::App* const render_command = add_render(app, render);
  CLI::App* const devices_command =
      add_command(app, "devices", "List what this machine, or a host, can run on", {"--json", "--host gpu1"});
  devices_command->add_flag("--json", devices.json, "Print JSON");
  const CLI::App* const export_command = add_export(app, to_export);
  app.footer(
      "Examples:\n  spanlight model.pt2\n  spanlight run model.pt2 --profile\n  spanlight verify --help");

  TypedOptions typed;
  for (CLI::App* taker :
       {&app, inspect_command, offloads_command, run_command, verify_command, emit_command, render_command})
    add_model_options(*taker, typed);
  for (const Subcommand& subcommand : subcommands) add_model_options(*subcommand.parser, typed);
  for (const Option& option : option_table()) {
    if (option.key == "host" || option.key == "launcher") add_model_option(*devices_command, option, typed);
  }
  std::string record_path;
  for (CLI::App* taker : {&app, run_command}) {
    taker->add_option("--baseline", record_path, "Show PyTorch's time, from `spanlight record`, beside ours")
        ->type_name("F.json");
  }
  add_internal_options(app, serve);

  const CLI::App* chosen = &app;
  try {
    app.parse(argc, argv);
    if (!app.get_subcommands().empty()) chosen = app.get_subcommands().front();
    if (chosen != &app && !app.parse_order().empty())
      throw CLI::ValidationError("Give one model, and put it and its options after the command.");
    if (chosen != &app && chosen->get_option_no_throw("MODEL") && typed.model.path.empty() &&
        typed.workspace_path.empty())
      throw CLI::RequiredError("MODEL");
  } catch (const CLI::ParseError& error) {
    return Finished{app.exit(error) == 0 ? 0 : kExitUsage};
  }
  devices.machine = serve.machine = machine_of(typed.model);
  if (chosen == devices_command) return devices;
  if (chosen == export_command) return to_export;
  if (serve.descriptor >= 0) return serve;
  typed.has_span_names = chosen->count("--span-names") > 0;
  if (chosen == &app) {
    WindowCommand window = window_command(typed);
    window.record_path = record_path;
    return window;
  }
  const Workspace workspace = with_typed_options(typed);
  if (warning) *warning = library_warning(workspace) + machine_warning(typed, workspace);
  require_machine_for_paths(typed, workspace);
  std::vector<NamedFile> in_use = files_in_use(typed, workspace);
  if (baseline) {
    const Workspace other = with_typed_options(baseline->typed);
    run.against = {.model = other.options,
                   .threads = baseline->threads > 0 ? baseline->threads : other.threads};
    std::ranges::copy(files_in_use(baseline->typed, other), std::back_inserter(in_use));
  }
  if (!record_path.empty()) {
    run.torch_record = read_record(record_path);
    in_use.push_back({"--baseline", record_path});
  }
  // The options of other commands than the chosen one are empty.
  require_separate_outputs({{"the printed results", chosen == render_command ? "" : "/dev/stdout"},
                            {"--outputs", run.outputs_path},
                            {"--trace", run.trace_path},
                            {"--csv", run.csv_path},
                            {"--output", render.output},
                            {"--output", emit.folder},
                            {"--output", chosen == emit_command ? cat(emit.folder, '/', kKernelIndex) : ""}},
                           in_use);
  emit.files_in_use = in_use;
  if (const auto found = std::ranges::find(subcommands, chosen, &Subcommand::parser);
      found != subcommands.end())
    return found->finish({typed, workspace, in_use});
  if (chosen == inspect_command) return completed(inspect, workspace);
  if (chosen == offloads_command) return completed(offloads, workspace);
  if (chosen == run_command) return completed(run, workspace);
  if (chosen == verify_command) return completed(verify, workspace);
  if (chosen == emit_command) return completed(emit, workspace);
  return as_the_window_was(completed(render, workspace), workspace);
}

}  // namespace spanlight
