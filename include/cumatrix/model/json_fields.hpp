#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/base/json.hpp"
#include "cumatrix/base/time.hpp"
#include "cumatrix/model/hardware.hpp"
#include "cumatrix/model/row.hpp"

// One list of a type's fields serves both to write and to read it, so the two cannot drift apart:
//
//   void fields(Fields& f, Package& p) { f.always("name", p.name); f.if_set("index", p.index); }
//   EnumNames<Status> names(Of<Status>) { return {{Status::ready, "ready"}, ...}; }
//
// Declare both in cumatrix::json, before use; the Fields argument brings them into reach.
namespace cumatrix::json {

template <class Enum>
using EnumNames = std::vector<std::pair<Enum, std::string_view>>;

class Fields;
/// The argument that lets names() be found for an enum of another namespace.
template <class Enum>
struct Of {};

template <class T>
Json write(const T& value);
template <class T>
void read(const Json& json, T& value);

class Fields {
public:
  explicit Fields(Json* out) : m_out(out) {}
  explicit Fields(const Json* in) : m_in(in) {}

  bool reading() const { return m_in != nullptr; }
  bool has(const char* key) const { return m_in->contains(key); }

  /// Always written, and needed when reading.
  template <class T>
  void always(const char* key, T& value) {
    if (reading()) {
      read(m_in->at(key), value);
    } else {
      (*m_out)[key] = write(value);
    }
  }

  /// Written unless it is `usual`; left as it is when absent.
  template <class T>
  void if_set(const char* key, T& value, const T& usual = {}) {
    if (reading() ? has(key) : !(value == usual)) always(key, value);
  }

private:
  Json* m_out = nullptr;
  const Json* m_in = nullptr;
};

EnumNames<Os> names(Of<Os>);
EnumNames<Arch> names(Of<Arch>);
void fields(Fields& f, Location& location);
void fields(Fields& f, Declared& declared);

template <class T, template <class...> class Template>
inline constexpr bool k_is = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool k_is<Template<Arguments...>, Template> = true;

template <class T>
Json write(const T& value) {
  if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string> || std::is_same_v<T, Json>) {
    return value;
  } else if constexpr (std::is_enum_v<T>) {
    const auto all = names(Of<T>{});
    return std::find_if(all.begin(), all.end(), [&](const auto& name) { return name.first == value; })
        ->second;
  } else if constexpr (std::is_same_v<T, Date>) {
    return format_date(value);
  } else if constexpr (k_is<T, std::optional>) {
    return value ? write(*value) : Json();
  } else if constexpr (std::is_same_v<T, KeyValues> || k_is<T, std::map>) {
    Json json = Json::object();
    for (const auto& [key, item] : value) json[key] = write(item);
    return json;
  } else if constexpr (k_is<T, std::vector>) {
    Json json = Json::array();
    for (const auto& item : value) json.push_back(write(item));
    return json;
  } else {
    Json json = Json::object();
    // An ordered object copies its values, to any depth, whenever it grows.
    json.get_ref<Json::object_t&>().reserve(std::min<std::size_t>(sizeof(T) / 24 + 1, 32));
    Fields out(&json);
    fields(out, const_cast<T&>(value));
    return json;
  }
}

template <class T>
void read(const Json& json, T& value) {
  if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string> || std::is_same_v<T, Json>) {
    value = json.get<T>();
  } else if constexpr (std::is_enum_v<T>) {
    const auto text = json.get<std::string>();
    const auto all = names(Of<T>{});
    const auto found =
        std::find_if(all.begin(), all.end(), [&](const auto& name) { return name.second == text; });
    if (found == all.end()) throw std::invalid_argument(fmt::format("unknown value '{}'", text));
    value = found->first;
  } else if constexpr (std::is_same_v<T, Date>) {
    const auto date = parse_date(json.get<std::string>());
    if (!date) throw std::invalid_argument(fmt::format("{} is not a date", dump(json)));
    value = *date;
  } else if constexpr (k_is<T, std::optional>) {
    value.reset();
    if (!json.is_null()) read(json, value.emplace());
  } else if constexpr (std::is_same_v<T, KeyValues>) {
    value.clear();
    for (const auto& [key, item] : json.get_ref<const Json::object_t&>()) {
      value.emplace_back(key, item.template get<std::string>());
    }
  } else if constexpr (k_is<T, std::map>) {
    for (const auto& [key, item] : json.get_ref<const Json::object_t&>()) read(item, value[key]);
  } else if constexpr (k_is<T, std::vector>) {
    value.clear();
    for (const auto& item : json.get_ref<const Json::array_t&>()) read(item, value.emplace_back());
  } else {
    Fields in(&json);
    fields(in, value);
  }
}

/// Parses a document whose "schema" is at most `schema`. Throws InputError, calling it a `what`.
Json parse_document(std::string_view text, const std::string& file, std::string_view what, int schema);

/// Reads a whole document into a T. Throws InputError.
template <class T>
T read_document(std::string_view text, const std::string& file, std::string_view what, int schema) {
  const Json document = parse_document(text, file, what, schema);
  try {
    T value;
    read(document, value);
    return value;
  } catch (const std::exception& error) {
    // The library's messages start with a tag in brackets that means nothing to a user.
    std::string_view reason = error.what();
    if (reason.starts_with("[json")) reason.remove_prefix(reason.find("] ") + 2);
    throw InputError({file}, fmt::format("not a valid {}: {}", what, reason));
  }
}

}  // namespace cumatrix::json
