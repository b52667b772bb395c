#include "ui/models/scope_model.h"

#include <QBrush>
#include <array>
#include <limits>

#include "core/support/text.h"
#include "ui/logic/memory_text.h"
#include "ui/logic/precisions.h"
#include "ui/logic/wording.h"
#include "ui/models/roles.h"
#include "ui/style/theme.h"

namespace spanlight::ui {
namespace {

struct Heading {
  const char* title;
  const char* meaning;
};

constexpr std::array<Heading, ScopeModel::kColumnCount> kHeadings{{
    {"Layer", "The module and its class. Sorts in the order they run."},
    {"Params", "Parameters, with tied weights counted once"},
    {"Bytes", "Weights as they are held, state, inputs and outputs. The model also counts the arena."},
    {"Dtype", "What the layer's weights and state are held in"},
    {"FLOPs", "Arithmetic operations in one run"},
    {"Ops", "The ops of this stage that came from the layer"},
    {"On", "A dot for each device and backend; several mean that the layer is mixed"},
    {"Precision", "What the layer's matrix products and convolutions multiply in"},
    {"Time", "The median times of the layer's kernels. ≈ marks an estimated share of a kernel."},
    {"PyTorch",
     "The layer's time in PyTorch. ≈ marks an estimated share of a kernel that torch.compile fused."},
}};

QVariant alignment_of(int column) {
  const bool is_text = column == ScopeModel::kName || column == ScopeModel::kDtype ||
                       column == ScopeModel::kPlacement || column == ScopeModel::kPrecision;
  return static_cast<int>(Qt::AlignVCenter | (is_text ? Qt::AlignLeft : Qt::AlignRight));
}

std::string with_note(const std::string& text, char gap, const std::string& note) {
  return text.empty() || note.empty() ? text + note : text + gap + note;
}

/// Layers of one precision sort together, between those that have none and the mixed ones.
double precision_rank(const Tally& tally) {
  if (tally.products.size() != 1) return tally.products.empty() ? -1.0 : double{kHueCount};
  return static_cast<double>(precision_hue(chief_precision(tally)));
}

/// Layers of one dtype sort together, after those that have no weights.
double dtype_rank(const std::string& text) {
  if (text.empty()) return -2;
  const std::optional<DType> dtype = parse_dtype(text);
  if (dtype) return static_cast<double>(*dtype);
  // What is left is codes of fewer bits than any dtype has, and `mixed`.
  return text == "mixed" ? std::numeric_limits<double>::max() : -1;
}

}  // namespace

void ScopeModel::set_model(std::shared_ptr<const ModelInfo> model) {
  beginResetModel();
  model_ = std::move(model);
  const Origins& origins = model_->origins;
  const auto scopes = static_cast<uint32_t>(origins.scopes().size());
  rows_.clear();
  for (uint32_t scope = 0; scope < scopes; ++scope) rows_.push_back({.scope = {scope}});
  for (uint32_t id = 0; id < scopes; ++id) {
    const Scope& scope = origins.scopes()[id];
    for (const CallId call : scope.calls.size() > 1 ? scope.calls : std::vector<CallId>{}) {
      rows_.push_back({.scope = {id}, .call = call});
      attach(rows_.size() - 1, id);
    }
    for (const ScopeId child : scope.children) attach(child.value, id);
  }
  row_of_span_.clear();
  for (const Span& span : origins.spans())
    row_of_span_.push_back(origins[span.call].scope == span.scope ? row_of(span.call) : span.scope.value);
  running_order_ = running_order(origins);
  repeats_ = Repeats(origins);
  is_highlighted_.assign(rows_.size(), false);
  statistics_.reset();
  memory_.reset();
  time_by_scope_.clear();
  torch_.reset();
  endResetModel();
}

void ScopeModel::attach(size_t row, size_t parent) {
  rows_[row].parent = parent;
  rows_[row].position = static_cast<int>(rows_[parent].children.size());
  rows_[parent].children.push_back(row);
}

void ScopeModel::set_figures(std::shared_ptr<const Statistics> statistics, const Timings* timings,
                             bool outdated, const PlacementHues& hues) {
  emit layoutAboutToBeChanged();
  statistics_ = std::move(statistics);
  time_by_scope_ = timings != nullptr ? timings->by_scope : std::vector<double>{};
  time_by_call_ = timings != nullptr ? timings->by_call : std::vector<double>{};
  if (timings != nullptr) {
    is_estimate_by_scope_ = timings->estimates.by_scope;
    is_estimate_by_call_ = timings->estimates.by_call;
  }
  times_outdated_ = outdated;
  hues_ = hues;
  emit layoutChanged();
}

void ScopeModel::set_memory(std::shared_ptr<const MemoryUse> memory) {
  if (memory == memory_) return;
  emit layoutAboutToBeChanged();
  memory_ = std::move(memory);
  emit layoutChanged();
}

void ScopeModel::set_torch_times(const TorchTimes* times) {
  if (times == nullptr && !torch_) return;
  emit layoutAboutToBeChanged();
  torch_ = times != nullptr && times->fits(model_->origins) ? std::optional(*times) : std::nullopt;
  emit layoutChanged();
}

QString ScopeModel::title_of(int column) { return kHeadings.at(column).title; }

size_t ScopeModel::row_of(CallId call) const {
  const Call& found = model_->origins[call];
  const bool has_row = model_->origins[found.scope].calls.size() > 1;
  return has_row ? rows_[found.scope.value].children[found.index] : found.scope.value;
}

QModelIndexList ScopeModel::indexes_of(const Selection& selection) const {
  QModelIndexList indexes;
  std::vector<bool> is_listed(rows_.size());
  const auto add = [&](size_t row) {
    if (!is_listed[row]) indexes.push_back(index_of(row));
    is_listed[row] = true;
  };
  for (const ScopeId scope : selection.scopes) add(scope.value);
  for (const CallId call : selection.calls) add(row_of(call));
  for (const SpanId span : selection.spans) add(row_of_span_[span.value]);
  return indexes;
}

void ScopeModel::set_highlight(const QModelIndexList& indexes) {
  is_highlighted_.assign(rows_.size(), false);
  for (const QModelIndex& index : indexes) is_highlighted_[index.internalId()] = true;
}

Selection ScopeModel::selection_of(const QModelIndexList& indexes) const {
  Selection selection;
  for (const QModelIndex& index : indexes) {
    if (const Row& row = rows_[index.internalId()]; row.call) {
      selection.calls.push_back(*row.call);
    } else {
      selection.scopes.push_back(row.scope);
    }
  }
  return selection;
}

QModelIndex ScopeModel::index(int row, int column, const QModelIndex& parent) const {
  if (!hasIndex(row, column, parent)) return {};
  return index_of(parent.isValid() ? rows_[parent.internalId()].children[row] : 0, column);
}

QModelIndex ScopeModel::parent(const QModelIndex& child) const {
  return child.isValid() && child.internalId() != 0 ? index_of(rows_[child.internalId()].parent)
                                                    : QModelIndex();
}

int ScopeModel::rowCount(const QModelIndex& parent) const {
  if (!parent.isValid()) return rows_.empty() ? 0 : 1;
  return parent.column() == 0 ? static_cast<int>(rows_[parent.internalId()].children.size()) : 0;
}

int ScopeModel::columnCount(const QModelIndex& /*parent*/) const { return kColumnCount; }

const Tally& ScopeModel::tally_of(const Row& row) const {
  static const Tally kNone;
  if (!statistics_) return kNone;
  return row.call ? statistics_->by_call[row.call->value] : statistics_->by_scope[row.scope.value];
}

const LayerMemory& ScopeModel::memory_of(const Row& row) const {
  static const LayerMemory kNone;
  return memory_ && !row.call ? memory_->by_scope[row.scope.value] : kNone;
}

double ScopeModel::figure(const Row& row, int column) const {
  switch (column) {
    case kName:
      return row.call ? -1.0 / (1 + row.call->value) : running_order_[row.scope.value];
    case kParameters:
      return row.call || !statistics_ ? 0 : static_cast<double>(statistics_->parameters[row.scope.value]);
    case kBytes:
      return static_cast<double>(layer_bytes(memory_of(row), row.scope == kRootScope));
    case kDtype:
      return dtype_rank(dtype_text(memory_of(row)));
    case kFlops:
      return static_cast<double>(tally_of(row).flops);
    case kOps:
      return static_cast<double>(tally_of(row).ops);
    case kPlacement:
      return static_cast<double>(marks(row).size());
    case kPrecision:
      return precision_rank(tally_of(row));
    case kTorchTime:
      if (!torch_) return 0;
      return row.call ? torch_->by_call[row.call->value] : torch_->by_scope[row.scope.value];
    default:
      if (time_by_scope_.empty()) return 0;
      return row.call ? time_by_call_[row.call->value] : time_by_scope_[row.scope.value];
  }
}

bool ScopeModel::has_estimated_time(const Row& row) const {
  return row.call ? is_estimate_by_call_[row.call->value] : is_estimate_by_scope_[row.scope.value];
}

std::string ScopeModel::text(const Row& row, int column) const {
  if (column == kName && row.call) return cat("call ", model_->origins[*row.call].index + 1);
  if (column == kName) return row.scope == kRootScope ? "model" : model_->origins[row.scope].name;
  if (column == kPrecision) return precision_text(tally_of(row));
  if (column == kDtype) return dtype_text(memory_of(row));
  const double value = figure(row, column);
  if (column == kPlacement || value <= 0) return {};
  if (column == kTime) return time_text(value, has_estimated_time(row));
  if (column == kTorchTime) return time_text(value, torch_->is_estimate[row.scope.value]);
  if (column == kBytes) return quantity_text(value, "B");
  return column == kOps ? cat(tally_of(row).ops) : quantity_text(value, "");
}

std::string ScopeModel::torch_tooltip(const Row& row) const {
  std::vector<std::string> lines{cat(share_text(figure(row, kTorchTime), torch_->by_scope.front()),
                                     " of the time in ", record_title(torch_->record))};
  if (row.scope == kRootScope) lines.push_back(record_accounts(torch_->record));
  lines.insert(lines.end(), torch_->mismatches.begin(), torch_->mismatches.end());
  return join(lines, "\n");
}

std::string ScopeModel::tooltip(const Row& row, int column) const {
  if (column == kPlacement) return placement_text(tally_of(row));
  if (column == kPrecision) return precision_shares_text(tally_of(row));
  if (column == kTime && figure(row, column) > 0) {
    return with_note(share_text(figure(row, column), time_by_scope_.front()) + " of the model's time", '\n',
                     has_estimated_time(row) ? "An estimate: the layer shares a kernel with another" : "");
  }
  if (column == kTorchTime && figure(row, column) > 0) return torch_tooltip(row);
  if (column == kBytes) return layer_bytes_explanation(memory_of(row), row.scope == kRootScope);
  if (column == kDtype) return dtype_shares_text(memory_of(row));
  const Scope& scope = model_->origins[row.scope];
  const std::string layer =
      with_note(cat(scope_title(scope), "  ", scope.class_name), '\n', repeats_.explanation(row.scope));
  return notes_.contains(scope.path) ? cat(layer, "\n\n", notes_.at(scope.path)) : layer;
}

QVariantList ScopeModel::marks(const Row& row) const {
  QVariantList hues;
  for (const auto& [device, backend] : tally_of(row).places)
    hues.push_back(static_cast<int>(hues_.of(device, backend)));
  return hues;
}

QVariant ScopeModel::data(const QModelIndex& index, int role) const {
  if (!index.isValid()) return {};
  const Row& row = rows_[index.internalId()];
  const Scope& scope = model_->origins[row.scope];
  const int column = index.column();
  const bool has_time = column == kTime && figure(row, column) > 0;
  const bool has_torch_time = column == kTorchTime && figure(row, column) > 0;
  switch (role) {
    case Qt::DisplayRole:
      return to_qt(text(row, column));
    case Qt::TextAlignmentRole:
      return alignment_of(column);
    case Qt::ForegroundRole:
      if (has_torch_time && torch_->mismatches.empty()) return theme().text;
      return column == kName || (has_time && !times_outdated_) ? theme().text : theme().muted;
    case Qt::ToolTipRole:
      return plain_tooltip(to_qt(tooltip(row, column)));
    case Qt::BackgroundRole:
      return is_highlighted_[index.internalId()] ? QBrush(theme().selected()) : QVariant();
    case kSortRole:
      return figure(row, column);
    case kFilterRole:
      return to_qt(cat(scope.path, ' ', scope.class_name));
    case kNoteRole:
      if (column != kName || row.call) return QString();
      return to_qt(with_note(notes_.contains(scope.path) ? "✎" : "", ' ',
                             with_note(repeats_.mark(row.scope), ' ', scope.class_name)));
    case kBarRole:
      if (has_torch_time) return figure(row, column) / torch_->by_scope.front();
      return has_time ? figure(row, column) / time_by_scope_.front() : 0.0;
    case kMarksRole:
      return column == kPlacement ? marks(row) : QVariantList();
    default:
      return {};
  }
}

QVariant ScopeModel::headerData(int section, Qt::Orientation orientation, int role) const {
  if (orientation != Qt::Horizontal || section < 0 || section >= kColumnCount) return {};
  switch (role) {
    case Qt::DisplayRole:
      return section == kTime && times_outdated_ && !time_by_scope_.empty() ? "Outdated"
                                                                            : kHeadings.at(section).title;
    case Qt::ToolTipRole:
      return kHeadings.at(section).meaning;
    case Qt::TextAlignmentRole:
      return alignment_of(section);
    case Qt::InitialSortOrderRole:
      return section == kName ? Qt::AscendingOrder : Qt::DescendingOrder;
    default:
      return {};
  }
}

}  // namespace spanlight::ui
