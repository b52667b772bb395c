// Ops that make tensors, copy them or change their dtype.
#include <cmath>

#include "importer/aten/converter.h"
#include "importer/aten/layers.h"
#include "importer/interpreter/scalars.h"

namespace spanlight::aten {
namespace {

DType result_dtype(OpCall& call, DType fallback) {
  decline_if(call.integer("layout", 0) != 0, "its result is not a dense tensor");
  return call.dtype("dtype", fallback);
}

/// The number may be known only at run time.
Term filled(OpCall& call, const Attribute& number, DType dtype, const Shape& shape) {
  const Term value = call.tensor_of(number).to(dtype);
  const Attribute* known = call.builder().producer(value.value()).uniform_value();
  return known ? value.filled(*known, shape) : value.broadcast(shape);
}

Shape shape_argument(OpCall& call) { return call.has("size") ? call.integers("size") : call.self().shape(); }

/// `zeros`, `zeros_like`, `new_zeros` and similar ops. Uninitialised memory is zeros too, so that runs agree.
Converter constant(const char* names, int number) {
  return Converter::of(names, [number](OpCall& call) {
    return fill(call.builder(), number,
                result_dtype(call, call.has("self") ? call.self().dtype() : DType::Float32),
                shape_argument(call));
  });
}

Term full(OpCall& call) {
  const DType dtype =
      result_dtype(call, call.has("self") ? call.self().dtype() : call.promoted({"fill_value"}));
  return filled(call, call["fill_value"], dtype, shape_argument(call));
}

Term arange(OpCall& call) {
  const DType given = call.promoted({"start", "end", "step"});
  const DType dtype = result_dtype(call, is_float(given) ? DType::Float32 : DType::Int64);
  const auto read = [&](Key key, int fallback) {
    return as_element_of(is_float(dtype) ? DType::Float64 : DType::Int64, call.scalar(key, fallback));
  };
  const double step = call.number("step", 1);
  const double length = std::ceil((call.number("end") - call.number("start", 0)) / step);
  decline_if(!is_float(dtype) && step != std::trunc(step), "it steps through integers by a fraction");
  require(length >= 0 && length < 0x1p53, "it cannot step from ", call.number("start", 0), " to ",
          call.number("end"), " by ", step);
  return {call.builder(), call.builder().op("arange", {},
                                            {{"start", read("start", 0)},
                                             {"step", read("step", 1)},
                                             {"length", static_cast<int64_t>(length)},
                                             {"dtype", dtype}})};
}

Term linspace(OpCall& call) {
  const int64_t steps = call.integer("steps");
  const DType dtype = result_dtype(call, DType::Float32);
  decline_if(!is_float(dtype), "it rounds to integers");
  const Term start = call.tensor("start", compute_type(dtype));
  const Term end = call.tensor("end", start.dtype());
  if (steps < 2) return start.broadcast({steps}).to(dtype);
  const auto last = static_cast<double>(steps - 1);
  const Term step = (end - start) / last;
  const Term index = iota(call.builder(), steps, start.dtype());
  // Each half counts from its own end, which it then meets exactly.
  const Term rising = start + step * index;
  const Term falling = end - step * (last - index);
  return where(index < std::floor((last + 1) / 2), rising, falling).to(dtype);
}

Term eye(OpCall& call) {
  const int64_t rows = call.integer("n");
  return equals(diagonal_offsets(call.builder(), rows, call.integer("m", rows)), 0)
      .to(result_dtype(call, DType::Float32));
}

/// TorchScript's `torch.tensor`, of a number or of nested lists.
Term nested_tensor(OpCall& call, const Attribute& data) {
  const auto* list = data.get_if<Attribute::List>();
  if (!list) return call.tensor_of(data);
  if (list->empty()) return fill(call.builder(), 0, DType::Float64, {0});
  std::vector<Term> rows;
  for (const Attribute& item : *list) rows.push_back(nested_tensor(call, item));
  return stack(rows, 0);
}

Term make_tensor(OpCall& call) {
  const Term data = nested_tensor(call, call[0]);
  const bool is_tensor = call[0].get_if<Operand>() && !call.is_scalar(0);
  return data.to(call.dtype("dtype", is_float(data.dtype()) && !is_tensor ? DType::Float32 : data.dtype()));
}

MemoryFormat asked_format(OpCall& call, MemoryFormat fallback) {
  return static_cast<MemoryFormat>(call.integer("memory_format", static_cast<int64_t>(fallback)));
}

/// Unlike `contiguous`, it keeps a tensor whose strides are only in the order of the format.
Term to(OpCall& call) {
  const Term x = call.self();
  const MemoryFormat format = asked_format(call, MemoryFormat::Preserve);
  const bool keeps_format = format == MemoryFormat::Preserve || format == call.geometry(0).suggested_format();
  if (call.flag("copy") || !keeps_format) call.copies();
  return x.to(result_dtype(call, call.tensor(call.has("other") ? Key("other") : Key(0)).dtype()));
}

Term contiguous(OpCall& call) {
  const MemoryFormat format = asked_format(call, MemoryFormat::Contiguous);
  if (format != MemoryFormat::Preserve && !call.geometry(0).is_in_format(format)) call.copies();
  return call.self();
}

Term copy(OpCall& call) {
  const Term destination = call.self();
  Term source = call.tensor("src", destination.dtype());
  if (source.rank() > destination.rank())
    source = source.replace_axes(0, source.rank() - destination.rank(), {});
  return source.broadcast(destination.shape());
}

Term one_hot(OpCall& call) {
  const int64_t classes = call.integer("num_classes", -1);
  decline_if(classes < 0, "the number of classes depends on the values");
  const Term all = iota(call.builder(), classes);
  // Looking the class up makes one out of range an error.
  return op("eq", {all.gather({call.self().with_trailing(1)}, 0), all}).to(DType::Int64);
}

}  // namespace

void add_creation(ConverterTable& table) {
  table.add(
      Gives::Copy,
      {
          constant("zeros new_zeros empty new_empty", 0),
          constant("ones new_ones", 1),
          {"full new_full", full},
          {"scalar_tensor", [](OpCall& call) { return call.tensor(0, result_dtype(call, DType::Float32)); }},
          {"prim::NumToTensor", [](OpCall& call) { return call.self(); }},
          {"tensor as_tensor", make_tensor},
          {"_shape_as_tensor",
           [](OpCall& call) { return nested_tensor(call, call.self().shape()).to(DType::Int64); }},
          {"arange", arange},
          {"linspace", linspace},
          {"eye", eye},
          {"one_hot", one_hot},
      });
  table.add(
      Gives::CopyInOrder,
      {
          constant("zeros_like empty_like zero empty_strided new_empty_strided empty_permuted", 0),
          constant("ones_like", 1),
          {"full_like", full},
          {"fill",
           [](OpCall& call) { return filled(call, call[1], call.self().dtype(), call.self().shape()); }},
          {"clone lift_fresh_copy", [](OpCall& call) { return call.self(); }},
          {"_to_copy", to},
          {"copy", copy},
      });
  table.add(Gives::SelfOrCopy, {
                                   {"to type_as", to},
                                   {"contiguous", contiguous},
                               });
}

}  // namespace spanlight::aten
