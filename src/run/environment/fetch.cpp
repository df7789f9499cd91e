#include <fmt/format.h>

#include <future>
#include <list>
#include <thread>

#include "cumatrix/base/hash.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/wheel_name.hpp"
#include "run/cache/unpack_wheel.hpp"
#include "run/environment/room.hpp"
#include "run/environment/wheels.hpp"
#include "run/halt.hpp"

// How Wheels gets what it lacks.
namespace cumatrix::run {
namespace {

using FilesByName = std::map<std::string, std::vector<Path>>;

FilesByName files_in_folders(const std::vector<Path>& folders) {
  FilesByName files;
  for (const auto& folder : folders) {
    for (const auto& path : files_under(folder)) files[path.filename().string()].push_back(path);
  }
  return files;
}

/// Sets the wheel's archive to a link in `kept`: a step may well clean the folder that it is in.
bool take_copy_with_hash(const std::vector<Path>& copies, Wheel& wheel, const Path& kept) {
  for (const auto& path : copies) {
    const std::string found = sha256_of_file(path);
    if (!wheel.package.sha256.empty() && found != wheel.package.sha256) continue;
    wheel.sha256 = found;
    wheel.archive = kept / wheel.package.file;
    link_or_copy(path, wheel.archive);
    return true;
  }
  return false;
}

std::string why_artifact_is_stale(const std::vector<Path>& copies, const Package& package) {
  if (!copies.empty())
    return copies.front().generic_string() + " is not the file that was planned: its hash differs";
  return fmt::format(
      "{}, {}, is in no --wheels folder", package.file,
      package.source.empty() ? "built from " + package.built_from : "of source '" + package.source + "'");
}

void unpack_into(Tree& tree, Wheel& wheel, Store& store, StreamedMembers streamed = {}) {
  try {
    store.add(tree, wheel.sha256, unpack_wheel(wheel.archive, tree.root(), std::move(streamed)));
    wheel.tree = &tree;
  } catch (const UnfitWheel& fault) {
    wheel.fault = fault.what();
  }
}

/// A wheel for one platform and any Python holds libraries, as NVIDIA's do, and next to no modules.
bool holds_modules(const Package& package) {
  const auto name = WheelName::parse(package.file);
  return !name || name->tags.abis.front() != "none" || name->tags.platforms.front() == "any";
}

/// Unpacks each download on a thread of its own, as it arrives. While the link is busy with others, it
/// then compiles the wheel's modules.
class Arrivals {
public:
  Arrivals(Store& store, Bytecode& bytecode) : m_store(store), m_bytecode(bytecode) {}
  Arrivals(const Arrivals&) = delete;
  Arrivals& operator=(const Arrivals&) = delete;
  ~Arrivals() { end(); }

  void expect(Wheel& wheel, index::WantedFile& wanted) {
    Arrival& arrival = m_arrivals.emplace_back(wheel);
    wanted.folder = m_folder / std::to_string(m_arrivals.size());
    disk::make_folders(wanted.folder.string());
    wanted.urgent = holds_modules(wheel.package);
    wanted.on_growth = [this, &arrival](const Path& partial, std::uint64_t size) {
      arrival.file.grew(partial, size);
      start(arrival);
    };
    wanted.on_ready = [this, &arrival](const index::Download& download) {
      arrival.wheel.archive = download.path;
      arrival.wheel.sha256 = download.sha256;
      settle(arrival, true);
      start(arrival);
    };
  }

  /// Once the downloads have ended. Throws what a thread threw.
  void finish() {
    end();
    for (auto& arrival : m_arrivals) {
      if (arrival.work.valid()) arrival.work.get();
    }
  }

private:
  struct Arrival {
    explicit Arrival(Wheel& of) : wheel(of) {}

    Wheel& wheel;
    GrowingFile file;
    std::promise<bool> is_right;
    bool settled = false;
    std::future<void> work;
  };

  void start(Arrival& arrival) {
    if (!arrival.work.valid())
      arrival.work = std::async(std::launch::async, [this, &arrival] { work_on(arrival); });
  }

  static void settle(Arrival& arrival, bool right) {
    arrival.file.end();
    if (!std::exchange(arrival.settled, true)) arrival.is_right.set_value(right);
  }

  void end() {
    m_ended = true;
    for (auto& arrival : m_arrivals) settle(arrival, false);
    std::error_code ignored;
    std::filesystem::create_directory(m_folder / "stop", ignored);
  }

  void work_on(Arrival& arrival) {
    Tree& tree = m_store.start();
    auto streamed = unpack_arriving_wheel(arrival.file, tree.root());
    if (!arrival.is_right.get_future().get()) return;
    Wheel& wheel = arrival.wheel;
    if (wheel.package.sha256.empty()) wheel.tree = m_store.find(wheel.sha256);
    if (wheel.tree) return;
    unpack_into(tree, wheel, m_store, std::move(streamed));
    // A process is worth starting only if the other downloads take a while.
    if (!wheel.tree || sleeps_until_the_end(std::chrono::milliseconds(200))) return;
    const std::lock_guard one_at_a_time(m_compiling);
    if (!m_ended) as_upkeep([&] { m_bytecode.compile({Bytecode::whole(tree)}, m_folder / "stop"); });
  }

  bool sleeps_until_the_end(std::chrono::milliseconds most) const {
    constexpr std::chrono::milliseconds k_nap(5);
    for (; !m_ended && most.count() > 0; most -= k_nap) std::this_thread::sleep_for(k_nap);
    return m_ended;
  }

  Store& m_store;
  Bytecode& m_bytecode;
  Path m_folder = m_store.start().root();
  std::mutex m_compiling;
  std::atomic<bool> m_ended = false;
  std::list<Arrival> m_arrivals;  ///< Last, since destroying one waits for its thread.
};

}  // namespace

void Wheels::find_or_unpack(const std::vector<Wheel*>& wheels) {
  auto local = files_in_folders(m_options.wheels);
  for (const Wheel* wheel : wheels) {
    auto& copies = local[wheel->package.file];
    // A step has edited what was unpacked from it.
    if (std::error_code ignored; std::filesystem::exists(wheel->archive, ignored))
      copies.push_back(wheel->archive);
  }
  const Path kept = m_store.start().root();
  disk::in_parallel(wheels.size(), 1, [&](std::size_t i) {
    Wheel& wheel = *wheels[i];
    const Package& package = wheel.package;
    // An artifact must be in its folder, whatever an earlier run left in the cache.
    if (m_cell.find_index(package.index) && package.sha256.size() == 64 &&
        package.sha256.find_first_not_of("0123456789abcdef") == std::string::npos)
      wheel.tree = m_store.find(wheel.sha256 = package.sha256);
    if (wheel.tree || !take_copy_with_hash(local.at(package.file), wheel, kept / std::to_string(i))) return;
    if (wheel.tree = m_store.find(wheel.sha256); wheel.tree) return;
    unpack_into(m_store.start(), wheel, m_store);
  });
  std::vector<Wheel*> wanted;
  std::vector<std::string> stale;
  for (Wheel* wheel : wheels) {
    if (wheel->tree || !wheel->fault.empty()) continue;
    wanted.push_back(wheel);
    if (!m_cell.find_index(wheel->package.index))
      stale.push_back(why_artifact_is_stale(local[wheel->package.file], wheel->package));
  }
  if (!stale.empty() && m_options.wheels.empty())
    stale.emplace_back("fix: give --wheels, as `plan` was given");
  if (!stale.empty()) throw Halt(RunOutcome::stale_plan, join(stale, "\n"));
  m_space.say(fmt::format("{} from wheel folders or the cache, {} to download",
                          count_of(wheels.size() - wanted.size(), "file"), wanted.size()));
  if (!wanted.empty()) download(wanted);
}

void Wheels::download(const std::vector<Wheel*>& wheels) {
  Arrivals arrivals(m_store, m_bytecode.value());
  std::vector<index::WantedFile> wanted;
  for (Wheel* wheel : wheels) {
    const Package& package = wheel->package;
    wanted.push_back({m_options.addresses.apply(*m_cell.find_index(package.index), m_cell.entry.row),
                      package.name, package.file, package.sha256});
    arrivals.expect(*wheel, wanted.back());
  }
  const Stopwatch clock;
  double next_line = 5;
  const auto downloads = m_client.download(wanted, [&](const index::Progress& progress) {
    if (clock.seconds() < next_line) return;
    next_line += 5;
    m_space.say(fmt::format("{} MB so far, {} under way", progress.bytes / 1'000'000,
                            count_of(progress.pending, "file")));
  });
  std::vector<std::string> stale, failed;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const auto& download = downloads.at(i);
    if (download.state == State::ready) continue;
    const bool named = download.reason.find(wanted[i].filename) != std::string::npos;
    (download.state == State::absent ? stale : failed)
        .push_back(named ? download.reason : wanted[i].filename + ": " + download.reason);
  }
  if (!stale.empty()) throw Halt(RunOutcome::stale_plan, join(stale, "\n"));
  if (!failed.empty()) throw Halt(RunOutcome::unknown, join(failed, "\n"));
  arrivals.finish();
}

}  // namespace cumatrix::run
