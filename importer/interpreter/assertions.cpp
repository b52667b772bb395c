#include "importer/interpreter/assertions.h"

#include "importer/interpreter/builtins.h"
#include "importer/interpreter/helper_call.h"

namespace spanlight {
namespace {

/// A functional form passes on a token, which only keeps effects in order.
BuiltinResult token_of(const BuiltinCall& call) {
  const Attribute* token = call.node.arguments.find("dep_token");
  return token ? call.interpreter.resolve(*token) : Attribute();
}

BuiltinResult assert_true(BuiltinCall& call) {
  const std::string message =
      call[1].is_none() ? "an assertion fails" : cat("an assertion fails: ", python_text(call.heap, call[1]));
  if (const Attribute* holds = call.heap.known(call[0])) {
    if (holds->number() == 0) throw Raised(message);
  } else {
    add_assertion(call.interpreter.builder(), call.heap.read(call[0]), message);
  }
  return token_of(call);
}

/// `is_lower` says which side of `bound` the number may not pass.
void assert_bound(BuiltinCall& call, int64_t bound, bool is_lower) {
  const std::string message =
      cat("an assertion fails: a number must be at ", is_lower ? "least " : "most ", bound);
  if (const Attribute* known = call.heap.known(call[0])) {
    const auto limit = static_cast<double>(bound);
    if (is_lower ? known->number() < limit : known->number() > limit) throw Raised(message);
    return;
  }
  Builder& builder = call.interpreter.builder();
  const aten::Term number = aten::Term(builder, call.heap.read(call[0])).to(DType::Int64);
  add_assertion(builder,
                aten::op(is_lower ? OpName("ge") : OpName("le"), {number, number.like(bound)}).value(),
                message);
}

BuiltinResult assert_range(BuiltinCall& call) {
  const auto bound = [&](const char* name) {
    const Attribute* given = call.node.arguments.find(name);
    return given ? call.interpreter.resolve(*given) : Attribute();
  };
  const Attribute least = bound("min");
  const Attribute most = bound("max");
  if (!least.is_none() || call.node.target.ends_with("for_size"))
    assert_bound(call, least.is_none() ? 0 : least.integer(), true);
  if (!most.is_none()) assert_bound(call, most.integer(), false);
  return token_of(call);
}

/// LAPACK gives a status for each matrix.
BuiltinResult assert_factorised(BuiltinCall& call) {
  Builder& builder = call.interpreter.builder();
  const Value status = call.heap.read(call[0]);
  const Value failures =
      builder.type(status).is_static()
          ? aten::Term(builder, status)
                .flattened()
                .to(DType::Bool)
                .to(DType::Int64)
                .reduce("sum", {0})
                .value()
          : add_helper_call(builder, "aten::any", {{"self", status}}, {DType::Bool, {}, {}},
                            "the number of matrices is known only at run time");
  add_assertion(builder, (~aten::Term(builder, failures).to(DType::Bool)).value(),
                cat(python_text(call.heap, call[1]),
                    " fails: a matrix is singular, is not positive-definite, or did not converge"));
  return Attribute();
}

BuiltinResult raise(BuiltinCall& call) {
  throw Raised(cat("the model raises an error: ", python_text(call.heap, call[0])));
}

}  // namespace

void add_assertion(Builder& builder, Value condition, std::string message) {
  builder.add("assert", {.inputs = {condition}, .attributes = {{"message", std::move(message)}}});
}

std::vector<Builtin> assertion_builtins() {
  return {
      {"prim::RaiseException", raise},
      {"aten::_assert_scalar aten::_assert_async aten::_functional_assert_scalar "
       "aten::_functional_assert_async",
       assert_true},
      {"aten::sym_constrain_range aten::sym_constrain_range_for_size aten::_functional_sym_constrain_range "
       "aten::_functional_sym_constrain_range_for_size",
       assert_range},
      {"aten::_linalg_check_errors", assert_factorised},
      {"aten::_make_dep_token",
       [](BuiltinCall& call) -> BuiltinResult {
         return call.heap.add_known(0.0, DType::Float32, TensorKind::Tensor, call.node.span);
       }},
  };
}

}  // namespace spanlight
