// Input: a project's page, as JSON or HTML.
#include "index/page.hpp"

#include "fuzz.hpp"
#include "index/http.hpp"

using namespace cumatrix;

void fuzz(std::string_view input) {
  const std::string url = "http://127.0.0.1/simple/lib/";
  std::string body(input);
  try {
    const Listing listing("lib", input.starts_with('{') ? index::parse_json_page(body, "lib", url)
                                                        : index::parse_html_page(body, "lib", url));
    for (const auto& file : listing.files()) {
      require(file.sha256.empty() || file.sha256.size() == 64, "a hash is whole or absent");
    }
  } catch (const index::BadResponse&) {
    return;
  }
}
