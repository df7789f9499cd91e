#pragma once

#include <curl/curl.h>

// A distribution's libcurl brings some thirty libraries, and loading them takes a quarter of a plan that the
// cache answers. So where the build names the library's file, it is opened at the first call: in this
// namespace, the objects below hide the functions of the same names.
#ifdef CUMATRIX_CURL_FILE

#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/base/library.hpp"

namespace cumatrix::index {

inline void* curl_symbol(const std::string& name) {
  static const SharedLibrary library(CUMATRIX_CURL_FILE);
  if (void* symbol = library.symbol(name)) return symbol;
  throw SystemError(CUMATRIX_CURL_FILE " is too old: it has no " + name);
}

template <class Function>
class CurlFunction {
public:
  explicit constexpr CurlFunction(const char* name) noexcept : m_name(name) {}

  operator Function*() {
    if (!m_function) m_function = reinterpret_cast<Function*>(curl_symbol(m_name));
    return m_function;
  }

private:
  const char* m_name;
  Function* m_function = nullptr;
};

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is the name that is declared.
#define CUMATRIX_OPENED_LATE(name) inline auto name = CurlFunction<decltype(::name)>(#name)
CUMATRIX_OPENED_LATE(curl_easy_cleanup);
CUMATRIX_OPENED_LATE(curl_easy_getinfo);
CUMATRIX_OPENED_LATE(curl_easy_init);
CUMATRIX_OPENED_LATE(curl_easy_setopt);
CUMATRIX_OPENED_LATE(curl_easy_strerror);
CUMATRIX_OPENED_LATE(curl_easy_unescape);
CUMATRIX_OPENED_LATE(curl_free);
CUMATRIX_OPENED_LATE(curl_getdate);
CUMATRIX_OPENED_LATE(curl_global_init);
CUMATRIX_OPENED_LATE(curl_multi_add_handle);
CUMATRIX_OPENED_LATE(curl_multi_cleanup);
CUMATRIX_OPENED_LATE(curl_multi_info_read);
CUMATRIX_OPENED_LATE(curl_multi_init);
CUMATRIX_OPENED_LATE(curl_multi_perform);
CUMATRIX_OPENED_LATE(curl_multi_poll);
CUMATRIX_OPENED_LATE(curl_multi_remove_handle);
CUMATRIX_OPENED_LATE(curl_multi_setopt);
CUMATRIX_OPENED_LATE(curl_slist_append);
CUMATRIX_OPENED_LATE(curl_slist_free_all);
CUMATRIX_OPENED_LATE(curl_url);
CUMATRIX_OPENED_LATE(curl_url_cleanup);
CUMATRIX_OPENED_LATE(curl_url_get);
CUMATRIX_OPENED_LATE(curl_url_set);
#undef CUMATRIX_OPENED_LATE

}  // namespace cumatrix::index

#endif
