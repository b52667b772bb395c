#include "importer/interpreter/opaque_result.h"

#include <algorithm>
#include <map>

namespace spanlight {
namespace {

enum class Relation : uint8_t { Copy, View, ViewWhenSmall, Unknown };

using StandIn = std::function<int64_t(const std::string&)>;

/// Gives each symbol its own large size, which small numbers divide.
StandIn large_sizes() {
  return [sizes = std::map<std::string, int64_t>()](const std::string& symbol) mutable {
    constexpr int64_t kUnit = 5040;
    return sizes.emplace(symbol, kUnit * (std::ssize(sizes) + 1)).first->second;
  };
}

/// Whether a result has the strides of a view of its operand, by what the file records. Absent where it does
/// not tell.
std::optional<bool> has_strides_of_view(const Symbols& symbols, const SourceType& operand,
                                        const SourceType& result, const StandIn& stand_in) {
  const std::optional<Geometry> from = symbols.geometry(operand, stand_in);
  const std::optional<Geometry> to = symbols.geometry(result, stand_in);
  if (!from || !to || element_count(from->shape) != element_count(to->shape)) return std::nullopt;
  const std::optional<Geometry> view = from->reshaped(to->shape);
  return view && view->has_strides_of(*to);
}

/// The recorded strides may hold symbols that only a run binds. Trying them with large sizes and then with 1
/// tells a view from a copy, and from a copy that becomes a view where the axis has at most one element.
Relation by_recorded_strides(const Symbols& symbols, const SourceType& operand, const SourceType& result) {
  const std::optional<bool> when_large = has_strides_of_view(symbols, operand, result, large_sizes());
  if (!when_large) return Relation::Unknown;
  if (*when_large) return Relation::View;
  const auto unknown_sizes = std::ranges::count(symbols.type(operand).shape, kUnknownDim);
  if (unknown_sizes > 1) return Relation::Unknown;
  const auto one = [](const std::string&) { return int64_t{1}; };
  const bool when_small =
      unknown_sizes == 1 && has_strides_of_view(symbols, operand, result, one).value_or(true);
  return when_small ? Relation::ViewWhenSmall : Relation::Copy;
}

bool is_set(const Invocation& call, const char* name) {
  const Attribute* flag = call.arguments.find(name);
  return flag && flag->is_number() && flag->number() != 0;
}

Relation relation_to(const HeapTensor& self, Interpreter& interpreter, const Invocation& call,
                     Sharing sharing, const OpaqueResult& result, const std::optional<StridedType>& probed) {
  const DType dtype = result.node.results.at(result.index).type.dtype;
  const bool is_complex = DType::Complex32 <= dtype && dtype <= DType::Complex128;
  if (call.node.target == "aten::conj_physical" && is_complex) return Relation::Copy;
  // These copy exactly the lazy views that `conj` makes.
  if (call.node.target.starts_with("aten::resolve_") && self.view) return Relation::Unknown;
  if (sharing == Sharing::Always) return Relation::View;
  const bool drops_out = is_set(call, "train") && is_set(call, "p");
  if (self.dtype != dtype || is_set(call, "copy") || drops_out) return Relation::Copy;
  if (sharing == Sharing::UnlessChanged) return Relation::View;
  if (probed) return probed->is_view ? Relation::View : Relation::Copy;
  const SourceType* operand = interpreter.recorded_type(call.node.arguments.begin()->value);
  if (operand && result.recorded)
    return by_recorded_strides(interpreter.symbols(), *operand, *result.recorded);
  return !self.view && self.geometry.shape.size() <= 1 ? Relation::View : Relation::Unknown;
}

/// The number of elements, counting each size that only a run tells as 1.
int64_t known_elements(Shape shape) {
  std::erase(shape, kUnknownDim);
  return element_count(shape);
}

}  // namespace

Attribute add_opaque_result(Interpreter& interpreter, const Invocation& call, Sharing sharing,
                            const OpaqueResult& result) {
  Heap& heap = interpreter.heap();
  const Value value = result.node.value(result.index);
  const Shape& shape = result.node.results.at(result.index).type.shape;
  const std::optional<StridedType> probed =
      interpreter.strides().probe(interpreter, call, result.position, shape);
  std::optional<Geometry> recorded =
      result.recorded ? interpreter.symbols().geometry(*result.recorded) : std::nullopt;
  if (recorded && recorded->shape != shape) recorded.reset();
  Geometry geometry =
      probed ? Geometry{shape, probed->strides} : recorded.value_or(Geometry::in_format(shape));

  const Attribute first = call.arguments.empty() ? Attribute() : call.arguments.begin()->value;
  if (sharing == Sharing::Never || !heap.find_tensor(first))
    return heap.add_tensor(value, TensorKind::Tensor, std::move(geometry));
  const HeapTensor self = heap.tensor(first);
  const Relation relation = relation_to(self, interpreter, call, sharing, result, probed);
  const bool is_view = relation == Relation::View && result.node.results.size() == 1;
  if (relation != Relation::Copy && !recorded) geometry.offset = kUnknownDim;
  Attribute tensor = is_view ? heap.add_view(self, {&result.node}, std::move(geometry), value)
                             : heap.add_tensor(value, TensorKind::Tensor, std::move(geometry));
  const uint32_t storage = heap.tensor(tensor).storage;
  if (relation == Relation::ViewWhenSmall) {
    heap.mark_size_dependent_aliases(first, tensor, known_elements(self.geometry.shape));
  } else if (relation != Relation::Copy && !is_view) {
    heap.mark_possible_aliases(storage, self.storage);
  }
  if (sharing == Sharing::ByStrides) interpreter.strides().note_view_or_copy(self.storage, storage);
  return tensor;
}

void refuse_strided_read(Interpreter& interpreter, const Invocation& call) {
  if (!call.node.target.starts_with("aten::as_strided") || call.arguments.empty()) return;
  interpreter.strides().require_exact();
  const Geometry& own = interpreter.heap().tensor(call.arguments.begin()->value).geometry;
  const Attribute* offset = call.arguments.find("storage_offset");
  const bool starts_alike = !offset || offset->is_none() || own.offset == 0;
  if (!starts_alike || !own.is_in_format(MemoryFormat::Contiguous))
    give_up("it reads the memory beneath a tensor that is not row-major, and that only LibTorch can hold");
}

}  // namespace spanlight
