#include "tests/codegen/cuda/recorder.h"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "codegen/cuda/architecture.h"
#include "codegen/cuda/ptx.h"
#include "codegen/schedule/gpu/schedule.h"
#include "tests/codegen/cuda/cases.h"
#include "tests/codegen/cuda/kit/replay.h"
#include "tests/support/paths.h"

namespace spanlight::test {
namespace {

void write_file(const std::filesystem::path& path, std::string_view contents) {
  std::filesystem::create_directories(path.parent_path());
  std::ofstream file(path, std::ios::binary);
  require((file << contents).flush().good(), path.string(), " cannot be written.");
}

/// A device that does nothing but note what the executor asks of it.
class Recorder : public Device, public DeviceQueue {
 public:
  Recorder(std::filesystem::path folder, int architecture)
      : folder_(std::move(folder)), architecture_(architecture) {}

  DeviceQueue* queue() override { return this; }
  Target target() const override { return cuda::target_for(architecture_); }

  std::vector<std::shared_ptr<const Kernel>> load(std::span<KernelArtifact> artifacts, ThreadPool& /*pool*/,
                                                  const Progress& /*progress*/) override {
    std::vector<std::shared_ptr<const Kernel>> kernels;
    for (const KernelArtifact& artifact : artifacts) {
      const codegen::LoopProgram program = codegen::schedule_for_gpu(artifact.source, artifact.target);
      describe(cuda::compile_to_ptx(program, architecture_), cat("kernel", kernels.size(), ".ptx"));
      kernels.push_back(std::make_shared<RecordedKernel>(*this, kernels.size()));
    }
    return kernels;
  }

  std::shared_ptr<std::byte> allocate(int64_t bytes) override {
    plan_.push_back(cat("allocate ", bytes));
    return handles_.emplace_back(std::make_shared<std::byte>());
  }

  void upload(const std::byte* host, std::byte* handle, int64_t bytes) override {
    const std::string name = cat("input", plan_.size(), ".bin");
    write_file(folder_ / name, {reinterpret_cast<const char*>(host), static_cast<size_t>(bytes)});
    plan_.push_back(cat("upload ", number_of(handle), ' ', name));
  }

  void download(std::byte* handle, std::byte* host, int64_t /*bytes*/) override {
    downloads_.emplace(host, plan_.size());
    plan_.push_back(cat("expect ", number_of(handle)));
  }

  double timed(const std::function<void()>& /*work*/) override { fail("A recording has no times."); }

  /// `outputs` are those of the recorded run, and tell by their addresses which download is which.
  void finish(const std::vector<Tensor>& outputs, const std::vector<Tensor>& expected) {
    for (size_t index = 0; index < outputs.size(); ++index) {
      const std::string name = cat("output", index, ".bin");
      write_file(folder_ / name, bytes_of(expected[index]));
      require(downloads_.contains(outputs[index].data.get()), folder_.string(), ": the host rearranges ",
              name, ", which a plan cannot say.");
      plan_[downloads_.at(outputs[index].data.get())] += cat(' ', expected[index].type.dtype, ' ', name);
    }
    write_file(folder_ / "plan.txt", join(plan_, "\n") + '\n');
  }

 private:
  class RecordedKernel : public Kernel {
   public:
    RecordedKernel(Recorder& recorder, size_t number) : recorder_(&recorder), number_(number) {}

    void run(std::span<std::byte* const> buffers, ThreadPool& /*pool*/) const override {
      std::string& line = recorder_->plan_.emplace_back(cat("run ", number_));
      for (const std::byte* handle : buffers) line += cat(' ', recorder_->number_of(handle));
    }

   private:
    Recorder* recorder_;
    size_t number_;
  };

  int64_t number_of(const std::byte* handle) const {
    return std::find_if(handles_.begin(), handles_.end(),
                        [&](const auto& one) { return one.get() == handle; }) -
           handles_.begin();
  }

  void describe(const cuda::PtxKernel& kernel, const std::string& file) {
    write_file(folder_ / file, kernel.ptx);
    plan_.push_back(cat("kernel ", file));
    for (const cuda::Scratch& scratch : kernel.scratch)
      plan_.push_back(cat("scratch ", scratch.bytes, ' ', scratch.is_record ? 1 : 0));
    for (const cuda::Launch& launch : kernel.launches) {
      std::string& line =
          plan_.emplace_back(cat("launch ", launch.entry, ' ', launch.blocks, ' ', launch.threads));
      for (const size_t buffer : launch.parameters) line += cat(' ', buffer);
    }
  }

  std::filesystem::path folder_;
  int architecture_;
  std::vector<std::string> plan_;
  std::vector<std::shared_ptr<std::byte>> handles_;
  /// The line of the download to each address.
  std::map<const std::byte*, size_t> downloads_;
};

}  // namespace

void record_cases(const std::string& folder, int architecture) {
  std::string names;
  for (const GraphCase& one : graph_cases()) {
    const auto recorder = std::make_shared<Recorder>(cat(folder, '/', one.name), architecture);
    recorder->finish(PlacedCase(one.text, one.device).run(recorder), PlacedCase(one.text, "cpu:0").run());
    names += one.name + '\n';
  }
  write_file(folder + "/cases.txt", names);
}

void write_kit(const std::string& folder, int architecture) {
  const auto copy = [&](const std::string& from, const std::string& to) {
    write_file(cat(folder, '/', to), read_file(cat(source_dir(), '/', from)));
  };
  copy("tests/codegen/cuda/kit/standalone.cmake", "CMakeLists.txt");
  copy("tests/codegen/cuda/kit/run.sh", "run.sh");
  for (const char* stem :
       {"codegen/cuda/driver/context", "codegen/cuda/driver/driver", "codegen/cuda/driver/module",
        "core/support/text", "tests/codegen/cuda/kit/replay"}) {
    for (const char* suffix : {".h", ".cpp"}) copy(cat(stem, suffix), cat("source/", stem, suffix));
  }
  for (const char* file :
       {"core/runtime/device_queue.h", "core/support/error.h", "tests/codegen/cuda/kit/main.cpp"})
    copy(file, cat("source/", file));
  record_cases(folder + "/cases", architecture);
}

}  // namespace spanlight::test
