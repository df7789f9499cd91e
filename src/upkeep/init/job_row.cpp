#include "upkeep/init/job_row.hpp"

#include <fmt/format.h>

#include <cctype>
#include <map>
#include <utility>

#include "cumatrix/model/hardware.hpp"
#include "cumatrix/model/package_facts.hpp"
#include "cumatrix/rules/facts.hpp"
#include "upkeep/init/starter_versions.hpp"
#include "upkeep/init/workflow_rows.hpp"

namespace cumatrix::upkeep {
namespace {

bool has_word_like(const std::string& text, std::initializer_list<const char*> globs) {
  return std::ranges::any_of(words_in(text), [&](const std::string& word) {
    return std::ranges::any_of(globs, [&](const char* glob) { return glob_match(glob, word); });
  });
}

bool says_no(const std::string& value) {
  const auto word = to_lower(value);
  return word.empty() || word == "0" || word == "none" || word == "false" || word == "no" || word == "off" ||
         word == "cpu";
}

/// "3.12" of "3.12", "3.12.x", "3.12-dev", "py312" and "cp312-cp312".
std::string python_within(const std::string& value) {
  const auto start = value.find_first_of("0123456789");
  if (start == std::string::npos || has_word_like(value, {"pypy*", "graalpy*", "pp3*"})) return value;
  auto text = value.substr(start, value.find_first_not_of("0123456789.t", start) - start);
  if (text.ends_with('.')) text.pop_back();
  if (text.find('.') == std::string::npos) text.insert(1, ".");
  return value.ends_with('t') && !text.ends_with('t') ? text + "t" : text;
}

/// "12.8" of "12.8", "cu128", "128" and "cuda12.8-devel". A major alone stands for our usual toolkit of it.
std::string toolkit_within(const std::string& value, const AssumedVersions& assumed) {
  const auto start = value.find_first_of("0123456789");
  if (start == std::string::npos) return value;
  auto text = value.substr(start, value.find_first_not_of("0123456789.", start) - start);
  if (text.ends_with('.')) text.pop_back();
  if (const auto series = series_of_variant("cu" + text); !series.empty()) return series;
  for (const auto& usual : assumed.toolkits) {
    if (text.size() == 2 && usual.starts_with(text + ".")) return usual;
  }
  return text;
}

/// The version and the variant in "2.9.1+cu128", or in pip's arguments "torch==2.9.1 --index-url ADDRESS".
std::pair<std::string, std::string> torch_within(const std::string& value) {
  std::string version, variant;
  for (const auto& word : split(value, ' ')) {
    if (word == value && !word.starts_with("torch")) version = word;
    if (word.starts_with("torch==")) version = word.substr(word.rfind('=') + 1);
    if (word.find("://") != std::string::npos) variant = word;
    if (version.empty() && word == "torch") version = "latest";
    if (version.empty() && glob_match("torch?*", word) && word.find_first_of("<>~!") == 5)
      version = word.substr(5);
  }
  if (version.starts_with("==")) version.erase(0, 2);
  if (version.ends_with(".x")) version.back() = '*';
  if (!is_numbered(version) && has_word_like(value, {"pre", "nightly"})) version = "nightly";
  if (const auto parts = split(version, '+'); parts.size() == 2) return {parts[0], parts[1]};
  return {version.empty() ? value : version, variant};
}

/// The model that a runner's labels name, itself or by the family of an AWS instance; empty if none.
std::string gpu_of_machine(const std::string& labels) {
  static const KeyValues k_families{{"g4dn", "t4"}, {"g5", "a10g"},  {"g6", "l4"},  {"g6e", "l40s"},
                                    {"p3", "v100"}, {"p4d", "a100"}, {"p5", "h100"}};
  const auto words = words_in(labels);
  for (const auto& known : HardwareFacts::built_in().gpus) {
    if (names_gpu_model(join(words, " "), known.first)) return known.first;
  }
  for (const auto& word : words) {
    if (const auto* model = find_value(k_families, word)) return *model;
  }
  return "";
}

/// A name that the matrix file takes for a key of the user's own.
std::string own_key_for(const std::string& key) {
  const auto name = to_upper(join(words_in(key), "_"));
  auto taken = rules::known_row_keys();
  taken.insert(taken.end(),
               {"ENV", "matrix", "exclude", "cover", "id", "name", "runner", "torch", "toolkit", k_runs_on});
  for (const auto& derived : rules::derived_facts()) taken.push_back(derived.first);
  const bool clashes = name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0 ||
                       likely_meant(replace_all(name, "_VERSION", "_VER"), taken);
  return clashes ? "MATRIX_" + name : name;
}

class JobReader {
public:
  JobReader(const WorkflowJob& job, const AssumedVersions& assumed) : m_job(job), m_assumed(assumed) {
    for (const auto* values : {&job.matrix, &job.settings}) {
      for (const auto& [key, value] : *values) {
        const auto meaning = meaning_of_key(key);
        if (meaning == "os" || meaning == row_key::arch) m_system += " " + value;
        if (!meaning.empty() && m_given[meaning].empty()) m_given[meaning] = value;
        if (meaning == row_key::torch_cuda)
          m_system += has_word_like(value, {"rocm*", "xpu"}) ? " " + value : "";
        if (values == &job.matrix || key == "container" || key == "backend" || key == "device") {
          m_values += " " + value;
          if (!says_no(value)) m_keys += " " + key;
        }
      }
    }
  }

  JobRow read() {
    const auto [torch, variant] = torch_within(m_given[row_key::torch_ver]);
    m_given[row_key::torch_ver] = torch_release(torch);
    if (!variant.empty()) m_given[row_key::torch_cuda] = variant;
    m_result.system = trim(m_system);
    m_result.left_out = foreign_machine();
    if (!m_result.left_out.empty()) return m_result;
    m_result.entry.os =
        has_word_like(m_system, {"windows*", "win", "win32", "win64"}) ? Os::windows : Os::linux;
    set(row_key::arch, has_word_like(m_system, {"arm", "arm64", "aarch64", "sbsa"}) ? "arm64" : "amd64");
    set(row_key::py_ver, python());
    const auto cuda = toolkit();
    set(row_key::cuda_ver, cuda);
    if (cuda != k_no_cuda) read_gpu();
    for (const char* key : {row_key::local_ctk, row_key::flavor, row_key::mode, row_key::torch_ver})
      set(key, m_given[key]);
    set(row_key::torch_cuda, variant_in_url(m_given[row_key::torch_cuda]));
    limit_torch_variant();
    read_own_keys();
    const auto* runner = find_value(m_job.settings, "runs-on");
    if (runner && runner->find(',') != std::string::npos) {
      m_result.assumptions.emplace_back("has several labels, and a row has one: set `runner` in the rules");
    } else if (runner && (cuda == k_no_cuda || !is_github_hosted())) {
      set(k_runs_on, *runner);
    }
    return m_result;
  }

private:
  std::string foreign_machine() const {
    if (has_word_like(m_system, {"macos*", "macosx*", "mac", "osx", "darwin"})) return "macOS";
    const auto all = m_job.id + m_system + m_values + m_keys;
    if (has_word_like(all, {"rocm*", "hip", "gfx*"})) return "ROCm";
    for (const char* other :
         {"xpu", "hpu", "tpu", "mps", "ppc64le", "s390x", "riscv64", "i686", "musllinux"}) {
      if (has_word_like(all, {other})) return other;
    }
    return "";
  }

  bool is_github_hosted() const {
    const auto* runner = find_value(m_job.settings, "runs-on");
    return runner && !is_gpu_machine(*runner) &&
           (runner->starts_with("ubuntu-") || runner->starts_with("windows-"));
  }

  std::string assume(const std::string& lacks, const std::string& value) {
    m_result.assumptions.push_back(fmt::format("names {}: {} is assumed", lacks, value));
    return value;
  }

  std::string python() {
    const auto& given = m_given[row_key::py_ver];
    if (given == "3" || given == "3.x") return assume("the newest Python", m_assumed.newest_python);
    return given.empty() ? assume("no Python", m_assumed.python) : python_within(given);
  }

  std::string torch_release(const std::string& given) {
    if (says_no(given) && given != "cpu") return "";
    if (is_numbered(given) || given == "nightly" || given == "latest") return given;
    return assume(fmt::format("the torch '{}', which is not one release", given), "latest");
  }

  std::string toolkit() {
    const auto names_cpu = [](const auto& pair) {
      return to_lower(pair.second) == "cpu" && meaning_of_key(pair.first) != row_key::torch_cuda;
    };
    if (std::ranges::any_of(m_job.matrix, names_cpu) || std::ranges::any_of(m_job.settings, names_cpu))
      return k_no_cuda;
    if (m_given.contains(row_key::cuda_ver)) {
      const auto& given = m_given[row_key::cuda_ver];
      if (says_no(given)) return k_no_cuda;
      if (given != "true") return toolkit_within(given, m_assumed);
    }
    const auto variant = variant_in_url(m_given[row_key::torch_cuda]);
    if (variant == "cpu" || (has_word_like(m_job.id, {"cpu"}) && !has_word_like(m_job.id, {"gpu", "cuda"})))
      return k_no_cuda;
    if (!variant.empty()) return series_of_variant(variant);
    // As in the image nvidia/cuda:12.9.1-devel, or the artifact wheel-cuda13.
    const auto values = to_lower(m_values);
    for (const char* start : {"cuda:1", "cuda1", "cuda-1", "cu1"}) {
      const auto at = values.find(start);
      if (at == std::string::npos) continue;
      const auto found = toolkit_within(values.substr(at), m_assumed);
      return values.find(found) == std::string::npos ? assume("no whole CUDA version", found) : found;
    }
    const bool no_gpu = m_given.contains(row_key::gpu) ? says_no(m_given[row_key::gpu]) : is_github_hosted();
    return no_gpu ? k_no_cuda : assume("no CUDA version", likeliest_toolkit());
  }

  /// That of the job's torch, or else the project's newest that its GPU can use.
  std::string likeliest_toolkit() {
    const auto torch = dotted_numbers(m_given[row_key::torch_ver]);
    for (const auto& known : PackageFacts::built_in().torch_defaults) {
      if (torch.size() > 1 && known.torch.contains(*Version::parse(fmt::format("{}.{}", torch[0], torch[1]))))
        return series_of_variant(known.variant);
    }
    const auto& hardware = HardwareFacts::built_in();
    const auto sm = hardware.capability_of(gpu_of_machine(m_given[row_key::gpu] + m_system));
    for (const auto* toolkits : {&m_assumed.own_toolkits, &m_assumed.toolkits}) {
      for (auto toolkit = toolkits->rbegin(); toolkit != toolkits->rend(); ++toolkit) {
        if (sm == 0 || sm >= hardware.toolkit_of(*CudaVersion::parse(*toolkit)).oldest_sm) return *toolkit;
      }
    }
    return m_assumed.toolkits.front();
  }

  void read_gpu() {
    auto gpu = to_lower(m_given[row_key::gpu]);
    if (parse_integer(gpu).value_or(0) > 0) set(row_key::gpu_count, std::exchange(gpu, ""));
    if (says_no(gpu) || gpu == "true" || gpu == "yes") gpu.clear();
    if (gpu.empty()) gpu = gpu_of_machine(m_system);
    // NVIDIA's runners end in their driver and their number of GPUs, as linux-amd64-gpu-l4-earliest-1 does.
    const auto words = words_in(m_system);
    for (std::size_t i = 0; i + 1 < words.size(); ++i) {
      if ((words[i] != "latest" && words[i] != "earliest") || parse_integer(words[i + 1]).value_or(0) < 1)
        continue;
      if (m_given[row_key::driver].empty()) m_given[row_key::driver] = words[i];
      if (m_given[row_key::gpu_count].empty()) m_given[row_key::gpu_count] = words[i + 1];
    }
    if (gpu.empty()) m_result.assumptions.emplace_back("names no GPU model: set GPU in its rows");
    set(row_key::gpu, gpu);
    for (const char* key : {row_key::gpu_count, row_key::driver, row_key::driver_mode})
      set(key, m_given[key]);
    if (m_result.entry.os == Os::windows && !gpu.empty() && m_given[row_key::driver_mode].empty())
      set(row_key::driver_mode, assume("no driver mode", gpu.starts_with("rtx") ? "WDDM" : "TCC"));
  }

  /// A torch is built for no newer series than the one that became the default after it.
  void limit_torch_variant() {
    const auto& row = m_result.entry.row;
    const auto torch = Version::parse(row.get(row_key::torch_ver));
    const auto cuda = CudaVersion::parse(row.get(row_key::cuda_ver));
    if (!torch || !cuda || !row.get(row_key::torch_cuda).empty()) return;
    const auto& defaults = PackageFacts::built_in().torch_defaults;
    for (std::size_t i = 1; i < defaults.size(); ++i) {
      const auto next = CudaVersion::parse(series_of_variant(defaults[i].variant));
      if (defaults[i - 1].torch.contains(*torch) && next && next->major == cuda->major &&
          next->minor < cuda->minor)
        set(row_key::torch_cuda, assume("no variant of torch " + torch->to_string(), defaults[i].variant));
    }
  }

  void read_own_keys() {
    for (const auto& [key, value] : m_job.matrix) {
      // One that is handed on as `python-version: ${{ matrix.snake }}` has had its say.
      const auto repeats_it = [&](const auto& pair) {
        return pair.second == value && !meaning_of_key(pair.first).empty();
      };
      if (!meaning_of_key(key).empty() || std::ranges::any_of(m_job.settings, repeats_it)) continue;
      set(own_key_for(key), value);
      if (!value.empty()) m_result.own_keys.push_back(own_key_for(key));
    }
  }

  void set(const std::string& key, const std::string& value) {
    if (value.empty()) return;
    const auto text = rules::usual_spelling(key, value);
    const auto fault = rules::is_known_row_key(key) ? rules::value_fault(key, text) : std::nullopt;
    if (fault && m_result.left_out.empty()) m_result.left_out = fault->message;
    m_result.entry.row.set(key, text);
  }

  const WorkflowJob& m_job;
  const AssumedVersions& m_assumed;
  std::map<std::string, std::string> m_given;  ///< By meaning.
  std::string m_system;
  std::string m_values;  ///< These two are all that may hint at a device or a toolkit.
  std::string m_keys;
  JobRow m_result;
};

}  // namespace

std::vector<std::string> words_in(const std::string& text) {
  auto plain = to_lower(text);
  std::ranges::replace_if(plain, [](unsigned char c) { return std::isalnum(c) == 0; }, ' ');
  auto words = split(plain, ' ');
  std::erase(words, "");
  return words;
}

std::string meaning_of_key(const std::string& key) {
  static const std::vector<std::pair<std::string, std::vector<std::string>>> k_spellings{
      {row_key::py_ver, {"python", "py", "pyver", "cpython"}},
      {row_key::cuda_ver, {"cuda", "cu", "ctk", "cudatoolkit", "toolkit", "cudaver", "desiredcuda"}},
      {row_key::torch_ver, {"torch", "pytorch", "torchspec"}},
      {row_key::torch_cuda,
       {"torchcuda", "torchindex", "torchindexurl", "pypiindex", "indexurl", "torchvariant"}},
      {row_key::gpu, {"gpu", "gputype", "gpuname", "gpumodel"}},
      {row_key::gpu_count, {"gpucount", "numgpus"}},
      {row_key::driver, {"driver"}},
      {row_key::driver_mode, {"drivermode"}},
      {row_key::local_ctk, {"localctk"}},
      {row_key::flavor, {"flavor"}},
      {row_key::mode, {"mode"}},
      {row_key::arch, {"arch", "architecture", "cpuarch"}},
      {"os", {"os", "platform", "hostplatform", "runson", "runner", "runnerlabel"}}};
  // Of a nested map, both cuda.version and config.cuda.
  for (const auto& name : {key, key.substr(key.rfind('.') + 1)}) {
    auto words = words_in(name);
    // Without its last word this is a GPU's architecture.
    if (join(words, "") == "gpuarchversion") return row_key::cuda_ver;
    std::erase_if(words,
                  [](const auto& word) { return word == "version" || word == "versions" || word == "ver"; });
    const auto joined = replace_all(join(words, ""), "version", "");
    for (const auto& [meaning, spellings] : k_spellings) {
      if (std::ranges::count(spellings, joined) > 0) return meaning;
    }
  }
  return "";
}

bool is_gpu_machine(const std::string& labels) {
  return has_word_like(labels, {"gpu*", "cuda*"}) || !gpu_of_machine(labels).empty();
}

JobRow row_of_job(const WorkflowJob& job, const AssumedVersions& assumed) {
  return JobReader(job, assumed).read();
}

}  // namespace cumatrix::upkeep
