#include "app/tune/reference_outputs.h"

#include "app/accuracy/in_float32.h"
#include "app/accuracy/plain_values.h"
#include "app/accuracy/reference_program.h"

namespace spanlight::tuning {
namespace {

constexpr int64_t kMostKeptBytes = int64_t{512} << 20U;

}  // namespace

ReferenceOutputs::ReferenceOutputs(const LoweringJob& job, Samples samples, const ProgramOptions& options,
                                   std::vector<std::string>& notes)
    : samples_(std::move(samples)) {
  ModelOptions without_precisions = job.options;
  without_precisions.precisions.clear();
  const std::shared_ptr<const Graph> wide =
      in_float32(plain_graph(job.graph, job.origins, job.options), job.origins, notes);
  program_ = load_reference({*wide, job.origins, without_precisions, samples_, {}, options}).program;
}

std::vector<Tensor> ReferenceOutputs::of(size_t sample, const std::vector<Tensor>& inputs) {
  if (sample < kept_.size()) return kept_[sample];
  std::vector<Tensor> outputs = program_->run(inputs);
  program_->pool().rest();
  if (sample > kept_.size() || kept_bytes_ > kMostKeptBytes) return outputs;
  for (const Tensor& output : outputs) kept_bytes_ += output.type.bytes();
  kept_.push_back(outputs);
  if (kept_.size() == samples_.size()) program_.reset();
  return outputs;
}

}  // namespace spanlight::tuning
