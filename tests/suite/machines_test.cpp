// The suite's decisions on each machine of machines.json. tests/e2e/test_machines.py runs the program on
// them.

#include <gmock/gmock.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cumatrix/judge/machine_fit.hpp"
#include "suite/stack/capabilities.hpp"
#include "suite/stack/code_model.hpp"

namespace cumatrix::suite {
namespace {

const nlohmann::json& machines_file() {
  static const auto k_file = nlohmann::json::parse(read_file(MACHINES_FILE).value());
  return k_file;
}

class Profiles : public testing::TestWithParam<std::size_t> {
protected:
  Declared declared() const {
    MatrixEntry entry{.os = m_machine.os, .row = {.keys = {{"ARCH", "amd64"}}}};
    for (const auto& [key, value] : m_profile.at("row").items()) entry.row.set(key, value.get<std::string>());
    return Declared::of(entry, HardwareFacts::built_in());
  }

  InstalledVersions packages() const {
    return {{std::string(k_nvrtc_package), declared().cuda},
            {std::string(k_nvjitlink_package), declared().cuda}};
  }

  int attribute(const std::string& name) const {
    if (name == "MAX_SHARED_MEMORY_PER_BLOCK_OPTIN") return m_profile.at("shared_kib").get<int>() * 1024;
    const auto lacks = m_profile.at("lacks").get<std::vector<std::string>>();
    return std::ranges::count(lacks, name) > 0 ? 0 : machines_file().at("limits").value(name, 1);
  }

  const nlohmann::json& m_profile = machines_file().at("profiles").at(GetParam());
  Machine m_machine = parse_machine(m_profile.at("machine").dump(), "machines.json");
};

TEST_P(Profiles, ItIsTheMachineOfItsRow) {
  EXPECT_THAT(judge::mismatches(declared(), m_machine), testing::IsEmpty());
}

TEST_P(Profiles, ItCanRunAllThatItsRowOwes) {
  const auto promised = expectations(Stack::promised_on(m_machine, declared(), packages()));
  const auto offered = expectations(Stack::found(m_machine, packages()));
  std::map<std::string, bool> owed;
  for (std::size_t i = 0; i < promised.size(); ++i) {
    owed[promised[i].id] |= promised[i].must_run();
    EXPECT_TRUE(!promised[i].must_run() || offered[i].must_run())
        << offered[i].id << ": " << offered[i].excuse;
  }
  for (const auto& id : m_profile.at("owes")) EXPECT_TRUE(owed.at(id.get<std::string>())) << id;
  for (const auto& id : m_profile.at("excused")) EXPECT_FALSE(owed.at(id.get<std::string>())) << id;
}

TEST_P(Profiles, ItHasEachCapabilityThatIsAskedOfIt) {
  for (const Capability& one : capabilities_of(Stack::found(m_machine, {})))
    EXPECT_EQ(attribute(std::string(one.name)), one.value) << one.name;
}

TEST_P(Profiles, EachNvrtcCompilesForATargetThatItRuns) {
  for (const auto& [nvrtc, target] : m_profile.at("targets").items())
    EXPECT_EQ(best_target(machines_file().at("nvrtc").at(nvrtc).get<std::vector<int>>(), m_machine.sm),
              target.get<int>())
        << nvrtc;
}

INSTANTIATE_TEST_SUITE_P(
    Machines, Profiles, testing::Range(std::size_t{0}, machines_file().at("profiles").size()),
    [](const auto& one) {
      auto name = machines_file().at("profiles").at(one.param).at("name").template get<std::string>();
      std::ranges::replace(name, '-', '_');
      return name;
    });

}  // namespace
}  // namespace cumatrix::suite
