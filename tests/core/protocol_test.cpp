#include <gtest/gtest.h>

#include <cmath>

#include "core/ir/text.h"
#include "core/ops/op.h"
#include "core/lower/pipeline.h"
#include "core/protocol/messages.h"
#include "core/support/error.h"
#include "tests/support/golden.h"
#include "tests/support/ir_parser.h"

namespace spanlight::test {
namespace {

template <typename Body>
Body sent(Body body) {
  const std::string line = encode(Reply{7, std::move(body)});
  EXPECT_EQ(line.find('\n'), std::string::npos);
  Reply reply = decode_reply(line);
  EXPECT_EQ(reply.number, 7U);
  return std::get<Body>(std::move(reply.body));
}

TEST(Protocol, CarriesEveryGoldenGraph) {
  for (const GoldenCase& golden : golden_cases()) {
    const auto [origins, graph] = parse_graph(golden.input);
    const auto lowered = lower(graph, origins, {}).stages.back().graph;
    const Origins received = sent(Opened{.info = {.origins = origins}}).info.origins;
    EXPECT_EQ(to_text(sent(StageGraph{"final", *lowered}).graph, received), to_text(*lowered, origins))
        << golden.path;
  }
}

TEST(Protocol, KeepsTheKindOfEachAttribute) {
  const Attributes attributes{{"none", {}},
                              {"flag", true},
                              {"integer", INT64_MIN},
                              {"whole", 2.0},
                              {"zero", -0.0},
                              {"infinite", -HUGE_VAL},
                              {"text", "a\n\"b"},
                              {"dtype", DType::BFloat16},
                              {"list", Attribute::List{Operand{3}, Complex{1, 2}, Object{"packed", {}}}}};
  Graph graph;
  graph.add(std::make_shared<Node>(Node{.op = &find_op("opaque"), .attributes = attributes}));
  EXPECT_TRUE(sent(StageGraph{"source", graph}).graph.nodes()[0]->attributes == attributes);
}

TEST(Protocol, CarriesRequestsAndSurvivesBadText) {
  const RunRequest request{{.path = "модель 1.pt2", .shapes = {"x=1x3"}, .treat_as_eval = true}, 5, 2, true};
  const auto received = std::get<RunRequest>(decode_request(encode(Request{1, request})).body);
  EXPECT_TRUE(received.model == request.model);
  EXPECT_EQ(received.repeat, 5);
  EXPECT_EQ(sent(Failure{"bad \xff byte"}).message, "bad \uFFFD byte");
  for (const char* line : {"", "{}", R"({"number":1,"open":{}})"})
    EXPECT_THROW(decode_request(line), Error) << line;
}

}  // namespace
}  // namespace spanlight::test
