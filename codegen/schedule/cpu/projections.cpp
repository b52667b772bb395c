// The schedule of several products of the same few rows: siblings side by side, or a product and its gate.
// Their panels are shared among the tasks as those of one product would be.
#include <algorithm>

#include "codegen/schedule/common/contraction.h"
#include "codegen/schedule/cpu/schedules.h"
#include "codegen/schedule/cpu/tiled_product.h"
#include "core/ops/op.h"

namespace spanlight::codegen {
namespace {

/// Each task repeats the norm.
constexpr int64_t kTasksPerThread = 4;

class ProjectionsWriter {
 public:
  ProjectionsWriter(KernelWriter& writer, const Target& target)
      : writer_(&writer),
        builder_(&writer.builder()),
        target_(&target),
        products_(anchors_of(writer.body())),
        result_(writer.output()) {
    if (products_.front()->op->op_class == OpClass::Reduce) {
      norm_ = products_.front();
      products_.erase(products_.begin());
      hold(products_.front()->inputs[0]);
    }
  }

  void write() {
    const bool is_side_by_side = body().producer(result_).is("concat");
    int64_t panels = 0;
    for (const Node* product : products_)
      panels = (is_side_by_side ? panels : 0) + blocking_of(*product).panels;
    const int64_t tasks = std::min<int64_t>(panels, target_->threads * kTasksPerThread);
    builder_->describe(cat("Schedule: ", products_.size(), " products of the same rows, ",
                           is_side_by_side ? "side by side" : "of which one gates the other"));
    builder_->describe(cat("Tasks: ", tasks, ", over ", panels, " panels",
                           norm_ != nullptr ? "; each computes the norm" : ""));
    builder_->phase(tasks, [&](const Index& task) {
      if (norm_ != nullptr) {
        writer_->aim_at(products_.front()->inputs[0]);
        write_rows_in_task(*writer_, *norm_, *target_);
        writer_->aim_at(result_);
      }
      const Portion own(panels, tasks, task);
      is_side_by_side ? write_side_by_side(own) : write_gated(own);
    });
  }

 private:
  const Graph& body() const { return writer_->body(); }

  Blocking blocking_of(const Node& product) const {
    Blocking blocking = choose_tiles(matmul_product(*writer_, product).shape, *target_);
    blocking.streams = true;
    return blocking;
  }

  void hold(Value value) const {
    writer_->hold(value, writer_->type(value), [](Coordinates at) { return at; });
  }

  void write_panels(const Node& anchor, const Product& product, const Portion& panels) const {
    const Blocking blocking = blocking_of(anchor);
    builder_->describe(describe_tile(blocking));
    write_product_block(*builder_, product, blocking, {0, {blocking.tiles, 1, 0}, panels});
  }

  void write_side_by_side(const Portion& own) const {
    int64_t first_panel = 0;
    int64_t first_column = 0;
    for (const Value part : body().producer(result_).inputs) {
      const Node& anchor =
          **std::ranges::find_if(products_, [&](const Node* one) { return depends_on(body(), part, *one); });
      const Shape rows(anchor.type().shape.begin(), anchor.type().shape.end() - 1);
      Product product = matmul_product(*writer_, anchor);
      product.finish = [&](const Index&, const Index& row, const Index& column, Expr mask, Expr sum) {
        Point point{unflatten(row, rows), mask};
        point.at.push_back(column);
        const Expr element = writer_->element_after(anchor, point, sum, part);
        point.at.back() += first_column;
        writer_->store_output(point, element);
      };
      const int64_t count = blocking_of(anchor).panels;
      Portion panels = own;
      panels.begin = builder_->minimum(builder_->maximum(own.begin - first_panel, 0), count);
      panels.end = builder_->minimum(builder_->maximum(own.end - first_panel, 0), count);
      write_panels(anchor, product, panels);
      first_panel += count;
      first_column += anchor.type().shape.back();
    }
  }

  void write_gated(const Portion& own) const {
    const Node& gate = *products_[0];
    const Node& gated = *products_[1];
    // The gate's own epilogue ends where the other product joins in.
    Value opening = gate.value();
    for (const NodePtr& node : body().nodes()) {
      if (depends_on(body(), node->value(), gate) && !depends_on(body(), node->value(), gated))
        opening = node->value();
    }
    hold(opening);
    writer_->aim_at(opening);
    write_panels(gate, matmul_product(*writer_, gate), own);
    writer_->aim_at(result_);
    write_panels(gated, matmul_product(*writer_, gated), own);
  }

  KernelWriter* writer_;
  ProgramBuilder* builder_;
  const Target* target_;
  const Node* norm_ = nullptr;
  std::vector<const Node*> products_;
  Value result_;
};

}  // namespace

LoopProgram schedule_projections(const KernelSource& source, const Target& target) {
  KernelWriter writer(source);
  ProjectionsWriter(writer, target).write();
  return writer.builder().finish();
}

}  // namespace spanlight::codegen
