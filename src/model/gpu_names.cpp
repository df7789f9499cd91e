// What a row's label, or the name that a driver gives, says about a GPU.

#include <algorithm>
#include <set>

#include "cumatrix/base/text.hpp"
#include "cumatrix/model/hardware.hpp"

namespace cumatrix {
namespace {

constexpr std::string_view k_digits = "0123456789";

/// What drivers call the forms of a model that runners' labels do not tell apart. An L40S is no L40.
const std::map<std::string, std::string> k_variants{
    {"v100s", "v100"}, {"v100d", "v100"}, {"v100x", "v100"},  {"v100dx", "v100"}, {"t4g", "t4"},
    {"a100d", "a100"}, {"a100x", "a100"}, {"a100dx", "a100"}, {"h100l", "h100"},  {"h100xm", "h100"}};

/// Within a group, each word is another form of a model.
const std::vector<std::vector<std::string>> k_forms{{"16gb", "32gb", "40gb", "80gb"}, {"pcie", "sxm", "nvl"}};

std::vector<std::string> gpu_words(std::string_view text) {
  std::string plain = to_lower(text);
  std::ranges::replace_if(
      plain, [](char c) { return std::string_view("-_./").find(c) != std::string_view::npos; }, ' ');
  return split(plain, ' ');
}

/// The model in "2xa100", "a100x2", "rtxa6000" and "rtx2080ti".
std::string without_affixes(std::string word) {
  if (const auto x = word.find_first_not_of(k_digits); x > 0 && x < word.size() && word[x] == 'x')
    word.erase(0, x + 1);
  if (const auto x = word.find_last_not_of(k_digits);
      x < word.size() - 1 && word[x] == 'x' && word.find_first_of(k_digits) < x)
    word.erase(x);
  if (word.starts_with("rtxa")) word.erase(0, 3);
  if (word.starts_with("rtx") && word.ends_with("ti")) word.erase(word.size() - 2);
  return word;
}

/// The 120 of "sm_120" or the 90 of "sm90a"; 0 for any other label.
int capability_named(const std::string& label) {
  std::string word = join(gpu_words(label), "");
  if (word.ends_with('a')) word.pop_back();
  const auto sm = word.starts_with("sm") ? parse_integer(word.substr(2)).value_or(0) : 0;
  return sm >= 30 && sm <= 999 ? static_cast<int>(sm) : 0;
}

std::set<std::string> forms_in(std::string_view text, const std::vector<std::string>& group) {
  std::set<std::string> found;
  for (auto word : gpu_words(text)) {
    if (glob_match("sxm?", word)) word.pop_back();
    if (word == "hbm3") word = "sxm";  // As in "H100 80GB HBM3".
    if (std::ranges::count(group, word) > 0) found.insert(word);
  }
  return found;
}

}  // namespace

bool names_gpu_model(std::string_view label, std::string_view model) {
  const auto parts = gpu_words(model);
  auto words = gpu_words(label);
  for (auto& word : words) {
    if (to_lower(model).find(word) != std::string::npos) continue;
    word = without_affixes(word);
    if (k_variants.contains(word)) word = k_variants.at(word);
  }
  const auto is_named = [&](const std::string& part) {
    for (auto first = words.begin(); first != words.end(); ++first) {
      std::string run;
      for (auto word = first; word != words.end() && run.size() < part.size(); ++word) run += *word;
      if (run == part) return true;
    }
    return false;
  };
  return is_named(join(parts, "")) || std::all_of(parts.begin(), parts.end(), is_named);
}

std::string partition_in_name(std::string_view name) {
  const auto slice = name.find(" MIG ");
  const auto card = name.substr(0, slice);
  // A vGPU's profile is its memory and its series, as in "NVIDIA L4-6Q".
  const auto profile = card.substr(std::min(card.rfind('-'), card.size()));
  const auto series = std::min(profile.find_first_not_of(k_digits, 1), profile.size());
  const std::set<std::string_view> all_series{"A", "B", "C", "CME", "Q"};
  if (card.starts_with("GRID ") || (series > 1 && all_series.contains(profile.substr(series)))) return "vgpu";
  return slice == std::string_view::npos ? "" : "mig";
}

std::vector<std::string> HardwareFacts::models_in(const std::string& label) const {
  if (label.empty()) return {};
  for (const std::string& whole : {label, "rtx" + label}) {
    if (gpus.contains(whole)) return {whole};
  }
  std::vector<std::string> models;
  const std::string letters = join(gpu_words(label), "");
  for (const auto& [model, sm] : gpus) {
    // This is asked for each cell, and most models fall at their first part.
    if (letters.find(model.substr(0, model.find_first_of(" -_./"))) == std::string::npos) continue;
    if (names_gpu_model(label, model)) models.push_back(model);
  }
  return models;
}

int HardwareFacts::capability_of(const std::string& label) const {
  std::set<int> found;
  for (const auto& model : models_in(label)) found.insert(gpus.at(model));
  if (found.empty()) return capability_named(label);
  return found.size() == 1 ? *found.begin() : 0;
}

bool Declared::takes_gpu(std::string_view name) const {
  if (gpu_models.empty()) return true;
  const auto agree_on = [&](const std::vector<std::string>& group) {
    const auto wanted = forms_in(gpu, group);
    const auto found = forms_in(name, group);
    return wanted.empty() || found.empty() ||
           std::ranges::any_of(wanted, [&](const auto& form) { return found.contains(form); });
  };
  return std::ranges::any_of(gpu_models, [&](const auto& model) { return names_gpu_model(name, model); }) &&
         std::ranges::all_of(k_forms, agree_on);
}

}  // namespace cumatrix
