#include "support.hpp"
#include "support/refusal.hpp"

namespace saltus::couple {
namespace {

using testing::HasSubstr;

std::vector<Part> two_parts() {
  return {equations("a", "Real length(unit = \"m\") = time, list[12] = {i * time for i in 1:12};"),
          equations("b",
                    "parameter Real k = 1; input Real span(unit = \"mm\"), list[12];"
                    "Real y = span + sum(i * list[i] for i in 1:12);")};
}

TEST(Wiring, JoinsArraysInOrderAndConvertsByAFactor) {
  const auto model =
      load(two_parts(), {{"a.list", "b.list"}, {"a.length", "b.span", 1000, 5}}, {.step = 0.5});
  EXPECT_NEAR(evaluate(ending_in(model, "b.y", 1)).objective, 1005 + 650, 1e-9);
}

TEST(Wiring, NamesEachFaultBeforeAnythingRuns) {
  const std::vector<std::pair<std::vector<Connection>, std::string>> cases{
      {{{"c.list", "b.list"}}, "there is no part 'c'"},
      {{{"a.lenght", "b.span"}}, "did you mean 'length'"},
      {{{"b.y", "a.length"}}, "that is an output"},
      {{{"a.length", "b.span"}}, "'a.length' is in 'm', and 'b.span' in 'mm'"},
      {{{"a.list[1]", "b.list"}}, "'a.list[1]' has 1 values, and 'b.list' has 12"},
      {{{"a.list", "b.list"}, {"a.list[1]", "b.list[2]"}}, "gets a value twice"},
      {{{"a.list[1]", "b.k"}}, "declare it as an input"},
      {{{"length", "b.span"}}, "write PART.NAME"},
  };
  for (const auto& each : cases)
    EXPECT_THAT(refusal([&] { load(two_parts(), each.first, {.step = 1}); }),
                HasSubstr(each.second));
  const auto open = load(two_parts(), {{"a.list", "b.list"}}, {.step = 1});
  EXPECT_THAT(refusal([&] { evaluate(ending_in(open, "b.y", 1)); }), HasSubstr("b.span"));
  EXPECT_THAT(refusal([&] { load(two_parts(), {}, {}); }), HasSubstr("step is 0"));
}

}  // namespace
}  // namespace saltus::couple
