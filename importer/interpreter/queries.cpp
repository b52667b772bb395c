// Questions about a tensor's type or the interpreter's state.
#include <algorithm>

#include "importer/interpreter/builtins.h"
#include "importer/interpreter/calls.h"

namespace spanlight {
namespace {

const HeapTensor& self(const BuiltinCall& call) { return call.heap.tensor(call[0]); }

/// For a question whose answer rests on how the tensor lies in memory.
const Geometry& exact_geometry(const BuiltinCall& call) {
  call.interpreter.strides().require_exact();
  return self(call).geometry;
}

/// A size that only a run tells comes from LibTorch.
Attribute size_along(BuiltinCall& call, int64_t axis) {
  const int64_t size = self(call).geometry.shape.at(axis);
  if (size != kUnknownDim) return size;
  Node node{
      .inputs = {call.heap.read(call[0])},
      .attributes = {{"target", "aten::sym_size"}, {"overload", "int"}, {"self", Operand{0}}, {"dim", axis}},
      .results = {{.type = {DType::Int64, {}, {}}}},
      .backend = kLibTorch,
      .reason = "the size is known only at run time"};
  return call.heap.add_tensor(call.interpreter.builder().add("opaque", std::move(node)).value(),
                              TensorKind::Number);
}

BuiltinResult size(BuiltinCall& call) {
  const int64_t rank = self(call).type().rank();
  if (!call[1].is_none()) return size_along(call, aten::wrap_axis(call.integer(1), rank));
  Attribute::List sizes;
  for (int64_t axis = 0; axis < rank; ++axis) sizes.push_back(size_along(call, axis));
  return call.list(std::move(sizes));
}

BuiltinResult length(BuiltinCall& call) {
  if (const auto* text = call.arguments.at(0).get_if<std::string>()) return std::ssize(*text);
  if (call.is_container(0)) return std::ssize(call.heap.items(call[0]));
  if (self(call).geometry.shape.empty()) throw Raised("a 0-d tensor has no length");
  return size_along(call, 0);
}

BuiltinResult stride(BuiltinCall& call) {
  const std::vector<int64_t>& strides = exact_geometry(call).strides;
  if (call[1].is_none()) return strides;
  return strides.at(aten::wrap_axis(call.integer(1), std::ssize(strides)));
}

BuiltinResult storage_offset(BuiltinCall& call) {
  const int64_t offset = exact_geometry(call).offset;
  if (offset == kUnknownDim) give_up("it asks for an offset that is known only at run time");
  return offset;
}

BuiltinResult element_count_of(BuiltinCall& call) {
  const TensorType type = self(call).type();
  return type.is_static() ? BuiltinResult(type.elements()) : std::nullopt;
}

BuiltinResult is_contiguous(BuiltinCall& call) {
  return exact_geometry(call).is_in_format(call[1].is_none() ? MemoryFormat::Contiguous
                                                             : static_cast<MemoryFormat>(call.integer(1)));
}

DType dtype_in_pytorch(const BuiltinCall& call) {
  return call.heap.grid(call[0]) ? DType::QUInt8 : self(call).dtype;
}

template <DType First, DType Last>
BuiltinResult has_dtype_within(BuiltinCall& call) {
  return First <= dtype_in_pytorch(call) && dtype_in_pytorch(call) <= Last;
}

/// Whether a value is of a type as TorchScript spells it. A list's items are not looked at.
bool is_of_type(const Heap& heap, const Attribute& value, std::string_view type) {
  if (type.ends_with('?')) return value.is_none() || is_of_type(heap, value, type.substr(0, type.size() - 1));
  if (const HeapTensor* tensor = heap.find_tensor(value)) {
    if (tensor->kind != TensorKind::Number) return type == "Tensor";
    return type == (tensor->dtype == DType::Bool ? "bool" : is_float(tensor->dtype) ? "float" : "int");
  }
  if (const Container* container = heap.find_container(value)) {
    return container->is_dict ? type.starts_with("Dict")
                              : type.ends_with("[]") || type.starts_with("List") || type == "list";
  }
  if (value.get_if<bool>()) return type == "bool";
  if (value.is_number()) return type == (value.get_if<double>() ? "float" : "int");
  if (value.is_none()) return type == "NoneType";
  if (!value.get_if<std::string>()) give_up("it asks for the class of a constant");
  return type == "str";
}

BuiltinResult is_instance(BuiltinCall& call) {
  const Attribute::List& types = call.node.arguments["types"].list();
  return std::any_of(types.begin(), types.end(),
                     [&](const Attribute& type) { return is_of_type(call.heap, call[0], type.text()); });
}

}  // namespace

std::vector<Builtin> query_builtins() {
  return {
      {"aten::size aten::sym_size prim::shape", size},
      {"aten::len", length},
      {"aten::stride aten::sym_stride", stride},
      {"aten::numel aten::sym_numel", element_count_of},
      {"aten::dim", [](BuiltinCall& call) -> BuiltinResult { return self(call).type().rank(); }},
      {"aten::storage_offset aten::sym_storage_offset", storage_offset},
      {"aten::element_size", [](BuiltinCall& call) -> BuiltinResult { return size_of(self(call).dtype); }},
      {"aten::is_contiguous aten::sym_is_contiguous", is_contiguous},
      {"aten::is_floating_point", has_dtype_within<DType::Float16, DType::Float64>},
      {"aten::is_complex", has_dtype_within<DType::Complex32, DType::Complex128>},
      {"prim::is_quantized", has_dtype_within<DType::QUInt8, DType::QInt32>},
      {"prim::dtype", [](BuiltinCall& call) -> BuiltinResult { return dtype_code(dtype_in_pytorch(call)); }},
      {"prim::device prim::type", [](BuiltinCall&) -> BuiltinResult { return "cpu"; }},
      {"prim::layout", [](BuiltinCall&) -> BuiltinResult { return 0; }},
      {"prim::is_cpu", [](BuiltinCall&) -> BuiltinResult { return true; }},
      {"prim::is_cuda prim::is_mps prim::is_xpu prim::is_meta prim::is_nested prim::is_sparse "
       "prim::is_mkldnn "
       "prim::requires_grad aten::is_grad_enabled aten::is_autocast_enabled aten::is_autocast_cpu_enabled "
       "aten::has_torch_function",
       [](BuiltinCall&) -> BuiltinResult { return false; }},
      {"prim::isinstance", is_instance},
      {"prim::Uninitialized", [](BuiltinCall&) -> BuiltinResult { return Object{kUninitialized, nullptr}; }},
      {"aten::_assert_tensor_metadata aten::warn prim::Print "
       "aten::set_grad_enabled profiler::_record_function_enter profiler::_record_function_enter_new "
       "profiler::_record_function_exit",
       [](BuiltinCall&) -> BuiltinResult { return Attribute(); }},
  };
}

}  // namespace spanlight
