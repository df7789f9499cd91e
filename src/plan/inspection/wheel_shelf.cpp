#include "plan/inspection/wheel_shelf.hpp"

#include <algorithm>
#include <limits>

namespace cumatrix::plan {
namespace {

constexpr std::uint64_t k_plans_allowance = 1'000'000'000;

std::string shelf_key(const Package& package) {
  return package.index + ' ' + package.source + ' ' + package.file + ' ' + package.sha256;
}

}  // namespace

WheelShelf::WheelShelf(Shared& shared)
    : m_shared(shared),
      m_allowance(is_limited() ? k_plans_allowance : std::numeric_limits<std::uint64_t>::max()) {}

const checks::WheelFacts* WheelShelf::add(const Package& package, const Cell& cell,
                                          const Resolution& resolution) {
  const auto [entry, is_new] = m_wheels.try_emplace(shelf_key(package));
  auto& wheel = entry->second;
  if (!is_new) return &wheel;
  wheel.package = package;
  wheel.ours = !package.source.empty();
  wheel.file = {.filename = package.file, .url = package.url, .sha256 = package.sha256};
  if (const auto* index = package.index.empty() ? nullptr : cell.find_index(package.index)) {
    wheel.index = m_shared.options.addresses.apply(*index, cell.entry.row);
    const auto listing = resolution.provider.seen(package.name);
    if (const auto* release = listing ? listing->find(*Version::parse(package.version)) : nullptr) {
      for (const auto& listed : release->wheels) {
        if (listed.file->url == package.url) wheel.file = *listed.file;
      }
    }
    m_awaited.emplace_back(&wheel, &m_shared.client.directory(wheel.index, wheel.file));
  } else if (std::error_code ignored; !std::filesystem::is_regular_file(package.url, ignored)) {
    wheel.unread[""] = "a wheel is not built yet";
  } else {
    try {
      wheel.contents = m_shared.client.contents(wheel.file);
    } catch (const binaries::Malformed& fault) {
      wheel.unread[""] = fault.what();
    }
  }
  return &wheel;
}

void WheelShelf::wait_for_directories() {
  for (const auto& [wheel, answer] : std::exchange(m_awaited, {})) {
    while (answer->state == State::waiting) m_shared.client.wait();
    wheel->contents.directory = answer->value;
    if (!answer->value) wheel->unread[""] = answer->reason;
    if (answer->state == State::failed) m_failures.insert(answer->reason);
  }
}

void WheelShelf::read(std::vector<checks::Library> libraries) {
  std::ranges::stable_sort(libraries, {},
                           [](const checks::Library& library) { return library.member->span; });
  std::vector<index::WantedMember> wanted;
  for (const auto& library : libraries) {
    const auto& wheel = m_wheels.at(shelf_key(library.wheel->package));
    wanted.push_back({wheel.index, &wheel.file, library.member});
  }
  const auto& report = m_shared.options.on_reading;
  const auto answers = m_shared.client.members(wanted, m_allowance, report);
  for (std::size_t i = 0; i < answers.size(); ++i) {
    auto& wheel = m_wheels.at(shelf_key(libraries[i].wheel->package));
    const auto& path = libraries[i].member->path;
    if (answers[i].value) {
      wheel.contents.binaries[path] = answers[i].value;
    } else {
      wheel.unread[path] = answers[i].reason;
    }
    if (answers[i].state == State::failed) m_failures.insert(answers[i].reason);
  }
  if (report) report({});
}

const std::string* WheelShelf::failure_in(const std::string& text) const {
  const auto found =
      std::ranges::find_if(m_failures, [&](const auto& reason) { return text.find(reason) != text.npos; });
  return found == m_failures.end() ? nullptr : &*found;
}

void WheelShelf::clear() {
  m_wheels.clear();
  m_failures.clear();
}

}  // namespace cumatrix::plan
