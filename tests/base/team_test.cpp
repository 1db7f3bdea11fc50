#include "base/team.hpp"

#include <gmock/gmock.h>

#include <atomic>

namespace saltus {
namespace {

TEST(Team, RunsEachTaskOnceAndLetsItWaitForEarlierOnes) {
  Team team(3);
  for (std::size_t count = 0; count < 40; ++count) {
    std::atomic<std::size_t> done = 0;
    team.run(count, [&](std::size_t index, std::size_t member) {
      EXPECT_LT(member, team.size());
      while (done < index) std::this_thread::yield();
      ++done;
    });
    EXPECT_EQ(done, count);
  }
}

TEST(Team, PassesOnTheLowestFailureAndWorksAgain) {
  Team team(3);
  const auto fail = [](std::size_t index, std::size_t) {
    if (index >= 5) throw std::runtime_error(std::to_string(index));
  };
  EXPECT_THAT([&] { team.run(100, fail); },
              testing::ThrowsMessage<std::runtime_error>(testing::StrEq("5")));
  EXPECT_NO_THROW(team.run(5, fail));
}

TEST(Team, TellsALongTaskOfAFailure) {
  Team team(2);
  const auto task = [&](std::size_t index, std::size_t) {
    if (index == 1) throw std::runtime_error("second");
    while (!team.has_failed()) std::this_thread::yield();
  };
  EXPECT_THROW(team.run(2, task), std::runtime_error);
  EXPECT_FALSE(team.has_failed());
}

}  // namespace
}  // namespace saltus
