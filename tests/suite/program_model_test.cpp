#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <memory>
#include <set>

#include "suite/buffer.hpp"
#include "suite/launch/occupancy_model.hpp"
#include "suite/launch/programs/sighting_model.hpp"

namespace cumatrix::suite {
namespace {

constexpr unsigned k_blocking_stream = 2;

const Features k_streams_only{.driver = 13000, .pools = true, .values = true};
const Features k_with_graphs{.driver = 13000, .pools = true, .graphs = true};

Draw kernel_on(unsigned stream) {
  return {Verb::kernel, stream};
}

/// The runs that the program's last run follows.
std::vector<std::size_t> before_last(const Program& program) {
  return members(script_of(program, {.driver = 13000}).runs.back().before);
}

/// The board that a device leaves when it makes the runs one by one in `order`.
std::unique_ptr<Board> board_after(const Script& script, const std::vector<std::size_t>& order) {
  auto board = std::make_unique<Board>();
  Marks marks{};
  for (std::size_t work = 0; work < script.works.size(); ++work)
    marks[work] = script.works[work].looks() ? 0 : k_poison;
  for (const std::size_t index : order) {
    const Run& run = script.runs[index];
    board->seen[run.work][run.number] = {marks, marks};
    marks[run.work] = ++board->runs[run.work];
  }
  return board;
}

std::vector<std::size_t> some_legal_order(const Script& script, Random& random) {
  std::vector<std::size_t> order;
  for (RunSet over; order.size() < script.runs.size();) {
    const std::size_t next = random.below(script.runs.size());
    if (over[next] || (script.runs[next].before & ~over).any()) continue;
    over.set(next);
    order.push_back(next);
  }
  return order;
}

using testing::ElementsAre;
using testing::IsEmpty;

TEST(ProgramModel, OnlyTheLegacyAndTheBlockingStreamsWaitForEachOtherUnasked) {
  EXPECT_THAT(before_last({kernel_on(0), kernel_on(0)}), ElementsAre(0));
  EXPECT_THAT(before_last({kernel_on(0), kernel_on(k_legacy)}), IsEmpty());
  EXPECT_THAT(before_last({kernel_on(k_blocking_stream), kernel_on(k_per_thread)}), IsEmpty());
  EXPECT_THAT(before_last({kernel_on(k_blocking_stream), kernel_on(k_legacy), kernel_on(k_per_thread)}),
              ElementsAre(0, 1));
}

TEST(ProgramModel, AWaitIsForWhatItsEventHeldAtTheCall) {
  EXPECT_THAT(
      before_last(
          {kernel_on(0), {Verb::record, 0}, kernel_on(0), {Verb::wait, 1}, {Verb::record, 0}, kernel_on(1)}),
      ElementsAre(0));
}

TEST(ProgramModel, AnEventIsDoneOnceWaitedForAndUntilItIsRecordedAgain) {
  const Draw query{Verb::query_event};
  const Script script = script_of(
      {kernel_on(0), {Verb::record}, {Verb::sync_event}, query, kernel_on(0), {Verb::record}, query}, {});
  EXPECT_TRUE(script.actions[3].must_succeed);
  EXPECT_FALSE(script.actions[6].must_succeed);
  EXPECT_EQ(judge_host_view(script, script.actions[6].done, {1, 0}), "kernel 1 was not over");
  EXPECT_EQ(judge_host_view(script, script.actions[6].done, {1, 1}), std::nullopt);
}

TEST(ProgramModel, AForkedStreamCapturesUntilTheEndJoinsIt) {
  const Script script = script_of(
      {{Verb::begin, 0}, kernel_on(0), {Verb::record, 0}, {Verb::wait, 1}, kernel_on(1), kernel_on(0)}, {});
  EXPECT_EQ(script.actions[2].captures[1], std::nullopt);
  EXPECT_EQ(script.actions[3].captures[1], NodeSet(0b1));
  EXPECT_EQ(script.actions[7].captures[0], NodeSet(0b111));
  EXPECT_EQ(script.actions.back().operation.verb, Verb::launch);
  EXPECT_THAT(members(script.runs[2].before), ElementsAre(0));
}

TEST(ProgramModel, LaunchesOfOneGraphFollowEachOtherOnAnyStream) {
  EXPECT_THAT(before_last({{.as_node = true}, {Verb::launch, 0}, {Verb::launch, 1}}), ElementsAre(0));
}

TEST(ProgramModel, AnyLegalOrderPassesAndAnyOvertakingOfAKernelFails) {
  Random random(1);
  int broken = 0;
  for (int turn = 0; turn < 100; ++turn) {
    const Features& features = turn % 2 == 0 ? k_streams_only : k_with_graphs;
    const Script script = script_of(random_program(random, features), features);
    std::vector<std::size_t> order = some_legal_order(script, random);
    ASSERT_EQ(judge_order(script, *board_after(script, order)), std::nullopt) << describe(script);
    for (std::size_t i = 1; i < order.size(); ++i) {
      const cumatrix::suite::Run& earlier = script.runs[order[i - 1]];
      const cumatrix::suite::Run& later = script.runs[order[i]];
      if (!later.before[order[i - 1]] || script.works[earlier.work].verb != Verb::kernel ||
          later.number > 0 || !can_see(script.works[later.work], false)) {
        continue;
      }
      std::swap(order[i - 1], order[i]);
      ASSERT_NE(judge_order(script, *board_after(script, order)), std::nullopt) << describe(script);
      std::swap(order[i - 1], order[i]);
      ++broken;
    }
  }
  EXPECT_GT(broken, 100);
}

TEST(ProgramModel, ProgramsUseEveryVerbAndMannerAndOldDriversGetNoNewCall) {
  Random random(1);
  std::set<Verb> verbs;
  std::set<Manner> manners;
  for (int turn = 0; turn < 300; ++turn) {
    Features features = turn % 3 == 0 ? k_streams_only : k_with_graphs;
    features.conditions = turn % 12 == 1;
    if (turn % 12 == 2) features.driver = 12000;
    const Script script = script_of(random_program(random, features), features);
    for (const Action& action : script.actions) {
      verbs.insert(action.operation.verb);
      const Node* node = action.node ? &script.graphs[action.graph][*action.node] : nullptr;
      if (node) manners.insert(node->manner);
      ASSERT_FALSE(features.driver == 12000 && (action.newer || (node && node->newer)));
    }
  }
  EXPECT_EQ(verbs.size(), static_cast<std::size_t>(Verb::update) + 1);
  EXPECT_EQ(manners.size(), static_cast<std::size_t>(Manner::captured) + 1);
}

TEST(ProgramModel, InJoiningGraphsEachTypeOfNodeFollowsEachAmongOthers) {
  const Features features{.driver = 13000, .graphs = true, .joins = true};
  Random random(1);
  std::set<std::pair<Verb, Verb>> pairs;
  for (int turn = 0; turn < 100; ++turn) {
    const Script script = script_of(random_program(random, features), features);
    for (const Graph& graph : script.graphs) {
      for (const Node& node : graph) {
        for (const std::size_t before : members(node.after.count() > 1 ? node.after : NodeSet()))
          pairs.emplace(graph[before].operation.verb, node.operation.verb);
      }
    }
  }
  EXPECT_GE(pairs.size(), 62U);
}

TEST(ProgramModel, AFailureShrinksToTheCallsThatMakeIt) {
  // It fails if a kernel follows one on another stream, by way of an event.
  const auto fails = [](const Program& program) {
    Program plain = program;
    std::erase_if(
        plain, [](const Draw& draw) { return draw.verb >= Verb::query_stream || draw.stream == k_legacy; });
    const Script script = script_of(plain, {});
    std::vector<unsigned> streams;
    for (const Action& action : script.actions) {
      if (action.runs == streams.size()) continue;
      streams.push_back(action.stream);
      for (const std::size_t earlier : members(script.runs[streams.size() - 1].before)) {
        if (streams[earlier] != action.stream) return true;
      }
    }
    return false;
  };
  Random random(1);
  int shrunk = 0;
  for (int turn = 0; turn < 20; ++turn) {
    const Program program = random_program(random, {});
    if (!fails(program)) continue;
    const Program small = shrink(program, fails);
    EXPECT_TRUE(fails(small));
    EXPECT_LE(small.size(), 6U) << describe(script_of(small, {}));
    EXPECT_TRUE(std::none_of(small.begin(), small.end(), [](const Draw& draw) { return draw.gated; }));
    ++shrunk;
  }
  EXPECT_GT(shrunk, 3);
}

TEST(OccupancyModel, TheScarcestOfThreadsBlocksRegistersAndSharedMemoryDecides) {
  const Multiprocessor h100{2048, 32, 65536, 233472, 1024};
  EXPECT_EQ(model_occupancy(h100, 1024, 32, 0).most, 2);
  EXPECT_EQ(model_occupancy(h100, 1, 32, 0).most, 32);
  EXPECT_EQ(model_occupancy(h100, 256, 81, 0).most, 2);
  EXPECT_EQ(model_occupancy(h100, 32, 32, 76800).least, 3);
  EXPECT_EQ(model_occupancy(h100, 32, 32, 76801).most, 2);
}

}  // namespace
}  // namespace cumatrix::suite
