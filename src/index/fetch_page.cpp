#include <algorithm>

#include <curl/curl.h>

#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/name.hpp"
#include "index/fetch.hpp"
#include "index/page.hpp"

namespace cumatrix::index {
namespace {

constexpr long long k_longest_lifetime = 600;

std::chrono::seconds lifetime_of(const Response& response) {
  long long lifetime = 0;
  for (const std::string& piece : split(to_lower(response.header("cache-control")), ',')) {
    const std::string_view directive = trim(piece);
    if (directive == "no-cache" || directive == "no-store") {
      return {};
    }
    if (directive.starts_with("max-age=")) {
      lifetime = std::max(parse_integer(directive.substr(8)).value_or(0), 0LL);
    }
  }
  const long long age = std::max(parse_integer(response.header("age")).value_or(0), 0LL);
  return std::chrono::seconds(std::clamp(lifetime - age, 0LL, k_longest_lifetime));
}

std::string condition_of(const Response& response) {
  if (const std::string tag = response.header("etag"); !tag.empty()) {
    return "If-None-Match: " + tag;
  }
  // A page could change again within the second of its last change, and seem unchanged for good.
  const std::string modified = response.header("last-modified");
  const auto time = curl_getdate(modified.c_str(), nullptr);
  const bool settled = time > 0 && time + 1 < curl_getdate(response.header("date").c_str(), nullptr);
  return settled ? "If-Modified-Since: " + modified : "";
}

std::vector<DistributionFile> files_of(Response& response, std::string_view project) {
  const std::string header = to_lower(response.header("content-type"));
  const std::string_view type = trim(std::string_view(header).substr(0, header.find(';')));
  if (type.ends_with("json")) {
    return parse_json_page(response.body, project, response.url);
  }
  if (type.ends_with("html")) {
    return parse_html_page(response.body, project, response.url);
  }
  throw BadResponse("sent a page whose Content-Type is neither JSON nor HTML");
}

/// Mirrors redirect to each other's pages, but so does a proxy to its login, which knows of no project.
void require_page_of(std::string_view project, const Response& response) {
  const auto parts = split(response.url.substr(0, response.url.find('?')), '/');
  const auto last = std::find_if(parts.rbegin(), parts.rend(), [](const std::string& part) {
    return !part.empty() && part != "index.html";
  });
  if (last == parts.rend() || normalize_name(*last) != normalize_name(project))
    throw BadResponse("redirected to something else than the project's page, such as a login page");
}

FetchedPage page_of(Response& response, const PageQuery& query) {
  FetchedPage page{.stamp = {.fetched = now()}};
  if (response.status == 200) {
    page.files =
        query.is_manifest ? parse_manifest(response.body, response.url) : files_of(response, query.project);
    if (page.files.empty()) require_page_of(query.project, response);
    page.stamp.lifetime = lifetime_of(response);
    page.stamp.condition = condition_of(response);
  } else if (response.status == 304 && !query.condition.empty()) {
    page.kind = FetchedPage::Kind::unchanged;
    page.stamp.lifetime = lifetime_of(response);
    page.stamp.condition = query.condition;
  } else if (std::find(query.missing.begin(), query.missing.end(), response.status) != query.missing.end()) {
    require_page_of(query.project, response);
    page.kind = FetchedPage::Kind::absent;
  } else {
    throw BadResponse::of_status(response.status);
  }
  return page;
}

}  // namespace

void fetch_page(Http& http, const Address& index, const PageQuery& query,
                std::function<void(FetchedPage)> on_page, OnFailure on_failure) {
  Request request{
      .url = query.url,
      .index = index,
      // max-age=0 makes caches on the way ask the origin too.
      .headers = {"Accept: application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, "
                  "text/html;q=0.01",
                  "Cache-Control: max-age=0"},
      .limit = k_page_limit,
      .compressed = true,
      .on_response =
          [query, on_page = std::move(on_page)](Response& response) { on_page(page_of(response, query)); },
      .on_failure = std::move(on_failure),
  };
  if (!query.condition.empty()) {
    request.headers.push_back(query.condition);
  }
  if (query.is_manifest) request.headers.front() = "Accept: */*";
  http.get(std::move(request));
}

}  // namespace cumatrix::index
