#include <gtest/gtest.h>

#include <cmath>

#include "core/ir/text.h"
#include "core/ops/op.h"
#include "core/protocol/messages.h"
#include "core/support/error.h"
#include "tests/support/any_names.h"
#include "tests/support/golden.h"
#include "tests/support/lowering.h"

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
    const auto [origins, graph] = parse_as_imported(golden.input);
    const auto lowered = final_graph({origins, graph});
    const Origins received = sent(Opened{.info = {.origins = origins}}).info.origins;
    EXPECT_EQ(to_text(sent(StageGraph{"final", *lowered}).graph, received), to_text(*lowered, origins))
        << golden.path;
  }
}

TEST(Protocol, KeepsTheKindOfEachAttribute) {
  const Attributes attributes =
      attributes_of({{"none", {}},
                     {"flag", true},
                     {"integer", INT64_MIN},
                     {"whole", 2.0},
                     {"zero", -0.0},
                     {"infinite", -HUGE_VAL},
                     {"text", "a\n\"b"},
                     {"dtype", DType::BFloat16},
                     {"list", Attribute::List{Operand{3}, Complex{1, 2}, Object{"packed", {}}}}});
  Graph graph;
  graph.add(std::make_shared<Node>(Node{.op = &find_op("opaque"), .attributes = attributes}));
  EXPECT_TRUE(sent(StageGraph{"source", graph}).graph.nodes()[0]->attributes == attributes);
}

TEST(Protocol, CarriesNamesThatShareTheirStartOrAreNotAscii) {
  const std::vector<std::string> names{"fc.weight", "fc.bias", "fc.bias", "fc",       "",     "fc.слой",
                                       "fc.след",   "fc.\"\n", "fc.\xff", "fc.after", "other"};
  Graph graph;
  const Attribute list = Attribute::List(names.begin(), names.end());
  graph.add(std::make_shared<Node>(Node{.op = &find_op("opaque"), .attributes = {{"name", list}}}));
  const Graph received = sent(StageGraph{"source", graph}).graph;
  const Attribute::List& items = received.nodes()[0]->attributes["name"].list();
  ASSERT_EQ(items.size(), names.size());
  for (size_t index = 0; index < names.size(); ++index)
    EXPECT_EQ(items[index].text(), names[index] == "fc.\xff" ? "fc.\uFFFD" : names[index]);
}

TEST(Protocol, RefusesAGraphThatIsCutShortOrOutOfRange) {
  const auto decode_graph = [](const char* numbers) {
    return decode_reply(
        cat(R"({"number":1,"stage":{"name":"final","graph":{"texts":["neg"],"names":"","numbers":")", numbers,
            "\"}}}"));
  };
  EXPECT_TRUE(std::get<StageGraph>(decode_graph("AAA").body).graph.nodes().empty());
  for (const char* numbers : {"", "AA", "AAg", "AA!", "ggggggC", "CACAAA", "CBAAA", "ggggggggggggggAAA"})
    EXPECT_THROW(decode_graph(numbers), Error) << numbers;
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

TEST(Protocol, HelloCarriesTheBackends) {
  const BackendInfo gpu{DeviceKind("cuda"), kNative, "CUDA", {"constant"}, {{"ptx", "PTX", "ptx"}}};
  const Hello received = sent(Hello{.version = "1.2.3", .backends = {gpu}});
  EXPECT_EQ(received.protocol, kProtocolVersion);
  EXPECT_EQ(received.version, "1.2.3");
  ASSERT_EQ(received.backends.size(), 1U);
  const BackendInfo& info = received.backends[0];
  EXPECT_TRUE(info.kind == gpu.kind && info.backend == gpu.backend);
  EXPECT_EQ(info.title, gpu.title);
  EXPECT_EQ(info.memory_scopes, gpu.memory_scopes);
  EXPECT_EQ(info.forms.at(0).title, "PTX");
}

TEST(Protocol, ReadsOnlyTheVersionsOfAHelloInAnotherProtocol) {
  const auto hello_in = [](int protocol) {
    const std::string line =
        cat(R"({"number":0,"hello":{"version":"9.0","backends":"in a new form","protocol":)", protocol, "}}");
    return std::get<Hello>(decode_reply(line).body);
  };
  const Hello newer = hello_in(kProtocolVersion + 1);
  EXPECT_EQ(newer.protocol, kProtocolVersion + 1);
  EXPECT_EQ(newer.version, "9.0");
  EXPECT_TRUE(newer.backends.empty());
  EXPECT_THROW(hello_in(kProtocolVersion), Error);
}

}  // namespace
}  // namespace spanlight::test
