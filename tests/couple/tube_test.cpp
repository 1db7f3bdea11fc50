#include "tube.hpp"

#include "support.hpp"

namespace saltus::couple {
namespace {

// The values are those of a separate implementation, to the digits that it gave.
TEST(Tube, MatchesTheReferenceAtMidTube) {
  for (const auto acceleration : {Acceleration::aitken, Acceleration::iqn_ils}) {
    const auto model = tube::load({.acceleration = acceleration,
                                   .tolerance = 1e-6,
                                   .max_iterations = 1000,
                                   .relaxation_min = 1e-4});
    const march::Evaluation run = evaluate(ending_in(model, "flow.pressure[51]", 1));
    EXPECT_EQ(run.status, march::Status::ok);
    EXPECT_NEAR(run.objective, -222.85, 0.005);
    EXPECT_NEAR(run.runs[0].final[50], 0.975320, 5e-7);
  }
}

TEST(Tube, HasTheGradientOfTheConvergedCoupling) {
  three_ways(ending_in(tube::load({.tolerance = 1e-11}), "flow.pressure[51]", 0.2,
                       {{"wall.E", 1e4}, {"flow.amplitude", 3}}));
}

}  // namespace
}  // namespace saltus::couple
