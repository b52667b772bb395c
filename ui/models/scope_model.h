// The module tree as an item model, with what each layer holds and costs.
#pragma once

#include <QAbstractItemModel>
#include <memory>
#include <optional>
#include <vector>

#include "core/analysis/torch_record.h"
#include "core/ir/model.h"
#include "core/runtime/memory_use.h"
#include "core/workspace/layer_notes.h"
#include "ui/logic/colouring.h"
#include "ui/logic/repeats.h"
#include "ui/logic/selection.h"
#include "ui/logic/statistics.h"

namespace spanlight::ui {

/// The model itself is the one top row. A module that is called more than once has a row for each call.
class ScopeModel final : public QAbstractItemModel {
 public:
  enum Column : uint8_t {
    kName,
    kParameters,
    kBytes,
    kDtype,
    kFlops,
    kOps,
    kPlacement,
    kPrecision,
    kTime,
    kTorchTime,
    kColumnCount
  };

  void set_model(std::shared_ptr<const ModelInfo> model);
  bool has_rows_of(const Origins& origins) const { return model_ && same_origins(model_->origins, origins); }
  /// Keeps the rows, and with them what is expanded and selected. `timings` may be null.
  void set_figures(std::shared_ptr<const Statistics> statistics, const Timings* timings, bool outdated,
                   const PlacementHues& hues = {});
  /// The same. `memory` may be null.
  void set_memory(std::shared_ptr<const MemoryUse> memory);
  /// The same. `times` may be null.
  void set_torch_times(const TorchTimes* times);
  /// A layer with a note is marked, and has it in its tooltip. The view must paint again.
  void set_notes(const LayerNotes& notes) { notes_ = notes; }
  static QString title_of(int column);

  /// The rows that stand for a selection: its layers, and those of its spans.
  QModelIndexList indexes_of(const Selection& selection) const;
  /// Gives these rows a background. A view holds only so many as selected before it slows down.
  void set_highlight(const QModelIndexList& indexes);
  Selection selection_of(const QModelIndexList& indexes) const;

  QModelIndex index(int row, int column, const QModelIndex& parent = {}) const override;
  QModelIndex parent(const QModelIndex& child) const override;
  int rowCount(const QModelIndex& parent = {}) const override;
  int columnCount(const QModelIndex& parent = {}) const override;
  QVariant data(const QModelIndex& index, int role) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

 private:
  /// The first rows are the scopes, by id.
  struct Row {
    ScopeId scope;
    std::optional<CallId> call;
    size_t parent = 0;
    int position = 0;
    std::vector<size_t> children;
  };

  void attach(size_t row, size_t parent);
  QModelIndex index_of(size_t row, int column = 0) const {
    return createIndex(rows_[row].position, column, row);
  }
  size_t row_of(CallId call) const;
  const Tally& tally_of(const Row& row) const;
  /// Empty for a call, since memory belongs to its module.
  const LayerMemory& memory_of(const Row& row) const;
  double figure(const Row& row, int column) const;
  bool has_estimated_time(const Row& row) const;
  std::string torch_tooltip(const Row& row) const;
  std::string text(const Row& row, int column) const;
  std::string tooltip(const Row& row, int column) const;
  QVariantList marks(const Row& row) const;

  std::shared_ptr<const ModelInfo> model_;
  std::vector<Row> rows_;
  std::vector<size_t> row_of_span_;
  std::vector<uint32_t> running_order_;
  Repeats repeats_;
  LayerNotes notes_;
  std::vector<bool> is_highlighted_;
  /// Either is null until it is given.
  std::shared_ptr<const Statistics> statistics_;
  std::shared_ptr<const MemoryUse> memory_;
  PlacementHues hues_;
  std::vector<double> time_by_scope_;
  std::vector<double> time_by_call_;
  /// Which of those rest on a share of a fused kernel.
  std::vector<bool> is_estimate_by_scope_;
  std::vector<bool> is_estimate_by_call_;
  bool times_outdated_ = false;
  std::optional<TorchTimes> torch_;
};

}  // namespace spanlight::ui
