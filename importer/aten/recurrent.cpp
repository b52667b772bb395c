// Recurrent layers and their cells, unrolled over the sequence.
#include "importer/aten/converter.h"
#include "importer/aten/layers.h"

namespace spanlight::aten {
namespace {

/// The hidden state, and for an LSTM the cell state too.
using State = std::vector<Term>;
/// Takes the projections of the input and of the hidden state.
using Cell = State (*)(const Term&, const Term&, const State&);

/// Past this many steps, the unrolled graph costs more to compile and to read than it gains.
constexpr int64_t kMostSteps = 256;

Term gate(const Term& gates, int64_t index, const State& state) {
  const int64_t width = state.back().size(-1);
  return gates.slice(-1, index * width, width);
}

State lstm_cell(const Term& from_input, const Term& from_hidden, const State& state) {
  const Term gates = from_input + from_hidden;
  const auto active = [&](const char* function, int64_t index) {
    return op(function, {gate(gates, index, state)});
  };
  const Term kept = active("sigmoid", 1) * state.at(1);
  const Term cell = kept + op("mul", {active("sigmoid", 0), active("tanh", 2)});
  return {op("mul", {active("sigmoid", 3), op("tanh", {cell})}), cell};
}

State gru_cell(const Term& from_input, const Term& from_hidden, const State& state) {
  const auto open = [&](int64_t index) {
    return op("sigmoid", {op("add", {gate(from_input, index, state), gate(from_hidden, index, state)})});
  };
  const Term recalled = op("mul", {open(0), gate(from_hidden, 2, state)});
  const Term fresh = op("tanh", {gate(from_input, 2, state) + recalled});
  return {op("mul", {state[0] - fresh, open(1)}) + fresh};
}

State tanh_cell(const Term& from_input, const Term& from_hidden, const State& /*state*/) {
  return {op("tanh", {from_input + from_hidden})};
}
State relu_cell(const Term& from_input, const Term& from_hidden, const State& /*state*/) {
  return {op("relu", {from_input + from_hidden})};
}

State initial_state(OpCall& call) {
  if (!call["hx"].get_if<Attribute::List>()) return {call.tensor("hx")};
  require(!call["hx"].list().empty(), "it has no hidden state");
  return call.tensors("hx");
}

Results as_returns(const std::vector<Term>& terms) {
  Results results = terms;
  results.is_list = false;
  return results;
}

Converter one_step(const char* names, Cell cell) {
  return Converter::of(names, [cell](OpCall& call) {
    const State state = initial_state(call);
    const auto project = [&](const Term& x, Key weight_key, Key bias_key) {
      const Term weight = call.tensor(weight_key);
      return linear(x, weight, call.optional_tensor(bias_key));
    };
    const Term from_input = project(call.self(), "w_ih", "b_ih");
    return as_returns(cell(from_input, project(state.at(0), "w_hh", "b_hh"), state));
  });
}

/// Runs one direction of one layer over `x` of [time, batch, features]. `weights` are the two matrices, any
/// two biases, and an LSTM's projection if it has one.
Term run_direction(Cell cell, const Term& x, const std::vector<Term>& weights, bool has_biases,
                   bool backwards, State& state) {
  const auto bias = [&](size_t index) {
    return has_biases ? std::optional(weights.at(index)) : std::nullopt;
  };
  const Term from_inputs = linear(x, weights.at(0), bias(2));
  const Term recurrent = weights.at(1).swap_axes(0, 1);
  const auto recurrent_bias = has_biases ? std::optional(weights.at(3).widened()) : std::nullopt;
  std::vector<Term> outputs;
  for (int64_t step = 0; step < x.size(0); ++step) {
    const Term from_input = from_inputs.select(0, backwards ? x.size(0) - 1 - step : step);
    const Term product = wide_matmul(state[0], recurrent);
    state = cell(from_input, (recurrent_bias ? product + *recurrent_bias : product).to(x.dtype()), state);
    if (weights.size() % 2 == 1) state[0] = linear(state[0], weights.back(), {});
    outputs.insert(backwards ? outputs.begin() : outputs.end(), state[0]);
  }
  return stack(outputs, 0);
}

Results run_layers(OpCall& call, Cell cell) {
  decline_if(call.has("batch_sizes"), "its sequences are packed");
  const int64_t layers = call.integer("num_layers");
  const int64_t directions = call.flag("bidirectional") ? 2 : 1;
  decline_if(call.trains(call.flag("train") && call.number("dropout") > 0 && layers > 1),
             "it draws random numbers");
  Term x = call.flag("batch_first") ? call.self().swap_axes(0, 1) : call.self();
  decline_if(times(x.size(0), layers * directions) > kMostSteps, "it has more than ", kMostSteps,
             " steps to unroll");
  require(layers > 0, "it has no layer");

  const State initial = initial_state(call);
  const std::vector<Term> parameters = call.tensors("params");
  const int64_t each = std::ssize(parameters) / (layers * directions);
  std::vector<std::vector<Term>> finals(initial.size());
  for (int64_t layer = 0; layer < layers; ++layer) {
    std::vector<Term> outputs;
    for (int64_t run = layer * directions; run < (layer + 1) * directions; ++run) {
      State state;
      for (const Term& all : initial) state.push_back(all.select(0, run));
      const std::vector<Term> weights(parameters.begin() + (run * each),
                                      parameters.begin() + ((run + 1) * each));
      outputs.push_back(run_direction(cell, x, weights, call.flag("has_biases"), !outputs.empty(), state));
      for (size_t index = 0; index < finals.size(); ++index) finals[index].push_back(state.at(index));
    }
    x = concat(outputs, -1);
  }
  std::vector<Term> results{call.flag("batch_first") ? x.swap_axes(0, 1) : x};
  for (const std::vector<Term>& states : finals) results.push_back(stack(states, 0));
  return as_returns(results);
}

}  // namespace

void add_recurrent(ConverterTable& table) {
  table.add(Gives::Copy, {
                             {"lstm", [](OpCall& call) { return run_layers(call, lstm_cell); }},
                             {"gru", [](OpCall& call) { return run_layers(call, gru_cell); }},
                             {"rnn_tanh", [](OpCall& call) { return run_layers(call, tanh_cell); }},
                             {"rnn_relu", [](OpCall& call) { return run_layers(call, relu_cell); }},
                             one_step("lstm_cell", lstm_cell),
                             one_step("gru_cell", gru_cell),
                             one_step("rnn_tanh_cell", tanh_cell),
                             one_step("rnn_relu_cell", relu_cell),
                         });
}

}  // namespace spanlight::aten
