#include <libxml/HTMLparser.h>
#include <libxml/parserInternals.h>

#include <algorithm>
#include <memory>
#include <new>
#include <optional>

#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/name.hpp"
#include "index/address.hpp"
#include "index/http.hpp"
#include "index/page.hpp"

namespace cumatrix::index {
namespace {

std::string_view view_of(const xmlChar* text) {
  return text ? reinterpret_cast<const char*>(text) : "";
}

/// An attribute without a value is there, and empty.
std::optional<std::string_view> attribute(const xmlChar** attributes, std::string_view name) {
  for (; attributes && attributes[0]; attributes += 2) {
    if (view_of(attributes[0]) == name) {
      return view_of(attributes[1]);
    }
  }
  return std::nullopt;
}

std::string sha256_in(std::string_view text) {
  const auto start = text.find("sha256=");
  return start == std::string_view::npos ? std::string() : checked_sha256(text.substr(start + 7, 64));
}

/// Gathers what libxml2's events say.
struct HtmlPage {
  std::string file_prefix;  ///< "name-"
  std::vector<DistributionFile> files;
  std::optional<std::string> base;
  std::optional<std::string> api_version;
  std::string headings;  ///< The text of <title> and <h1>, each ended by a newline.
  bool in_heading = false;
  bool has_form = false;

  void open(std::string_view tag, const xmlChar** attributes) {
    if (tag == "a") {
      add_link(attributes);
    } else if (tag == "base" && !base) {
      base = attribute(attributes, "href");
    } else if (tag == "meta" && attribute(attributes, "name") == "pypi:repository-version") {
      api_version = attribute(attributes, "content");
    }
    has_form |= tag == "form" || tag == "input";
    in_heading |= tag == "title" || tag == "h1";
  }

  void close(std::string_view tag) {
    if (tag == "title" || tag == "h1") {
      headings += '\n';
      in_heading = false;
    }
  }

  void add_link(const xmlChar** attributes) {
    const std::string_view link = trim(attribute(attributes, "href").value_or(""));
    const std::string_view path = link.substr(0, link.find_first_of("#?"));
    DistributionFile file{.filename = percent_decode(path.substr(path.rfind('/') + 1)),
                          .url = std::string(link)};
    if (!is_distribution(file.filename)) {
      return;
    }
    file.sha256 = sha256_in(link.substr(std::min(link.find('#'), link.size())));
    file.requires_python = attribute(attributes, "data-requires-python").value_or("");
    file.upload_time = parse_timestamp(attribute(attributes, "data-upload-time").value_or(""));
    if (const auto reason = attribute(attributes, "data-yanked")) {
      file.yanked = true;
      file.yanked_reason = *reason;
    }
    auto sidecar = attribute(attributes, "data-core-metadata");
    sidecar = sidecar ? sidecar : attribute(attributes, "data-dist-info-metadata");
    file.has_sidecar = sidecar && *sidecar != "false";
    file.sidecar_sha256 = sha256_in(sidecar.value_or(""));
    files.push_back(std::move(file));
  }

  bool is_distribution(std::string_view filename) const {
    const auto suffixes = {".whl", ".tar.gz", ".zip", ".tar.bz2", ".tgz", ".egg", ".exe"};
    return std::any_of(suffixes.begin(), suffixes.end(),
                       [&](const char* end) { return filename.ends_with(end); }) &&
           normalize_name(filename).starts_with(file_prefix);
  }

  /// With no files, only its own word tells an empty project from a login or error page.
  bool claims_to_be(std::string_view project) const {
    const auto names_it = [&](const std::string& line) {
      std::string heading = normalize_name(trim(line));
      if (heading.starts_with("index of ") && heading.ends_with('/')) {
        heading.pop_back();
      }
      const std::string name(project);
      return heading == name || heading.ends_with("links for " + name) ||
             (heading.starts_with("index of ") && heading.ends_with('/' + name));
    };
    const std::vector<std::string> lines = split(headings, '\n');
    return !has_form && (api_version || std::any_of(lines.begin(), lines.end(), names_it));
  }
};

/// HTML parsers forgive a page that stops early, and the newest files are at its end.
bool is_cut_off(std::string_view body) {
  constexpr auto npos = std::string_view::npos;
  constexpr std::size_t window = 64 << 10;
  const std::string head = to_lower(body.substr(0, window));
  const std::string tail = to_lower(body.substr(body.size() - std::min(body.size(), window)));
  if (tail.rfind("</html>") != npos || tail.rfind("</body>") != npos) {
    return false;
  }
  if (head.find("<html") != npos || head.find("<body") != npos) {
    return true;
  }
  // Bare links have no end mark, so the most that we can ask is that the last one is whole.
  const auto last_link = tail.rfind("<a ");
  return !trim(tail).ends_with('>') || (last_link != npos && tail.find("</a>", last_link) == npos);
}

void read_events(std::string_view body, HtmlPage& page) {
  xmlInitParser();
  const std::unique_ptr<htmlParserCtxt, void (*)(htmlParserCtxtPtr)> parser(
      htmlCreateMemoryParserCtxt(body.data(), static_cast<int>(body.size())), htmlFreeParserCtxt);
  if (!parser) {
    throw std::bad_alloc();
  }
  *parser->sax = {};
  parser->sax->startElement = [](void* self, const xmlChar* tag, const xmlChar** attributes) {
    static_cast<HtmlPage*>(self)->open(view_of(tag), attributes);
  };
  parser->sax->endElement = [](void* self, const xmlChar* tag) {
    static_cast<HtmlPage*>(self)->close(view_of(tag));
  };
  parser->sax->characters = [](void* self, const xmlChar* text, int size) {
    if (auto& target = *static_cast<HtmlPage*>(self); target.in_heading) {
      target.headings.append(reinterpret_cast<const char*>(text), static_cast<std::size_t>(size));
    }
  };
  parser->userData = &page;
  htmlCtxtUseOptions(parser.get(), HTML_PARSE_RECOVER | HTML_PARSE_NOERROR | HTML_PARSE_NOWARNING |
                                       HTML_PARSE_NONET | HTML_PARSE_IGNORE_ENC | XML_PARSE_HUGE);
  xmlSwitchEncoding(parser.get(), XML_CHAR_ENCODING_UTF8);
  htmlParseDocument(parser.get());
}

}  // namespace

std::vector<DistributionFile> parse_html_page(std::string_view body, std::string_view project,
                                              const std::string& url) {
  HtmlPage page{.file_prefix = std::string(project) + '-'};
  // libxml2 stops at a NUL without saying so.
  if (!body.empty() && body.find('\0') == std::string_view::npos) {
    read_events(body, page);
  }
  check_api_version(page.api_version.value_or("1.0"));
  if (page.files.empty() && !page.claims_to_be(project)) {
    throw BadResponse("sent something else than the project's page, such as a login page");
  }
  if (is_cut_off(body)) {
    throw BadResponse("sent a page that was cut off");
  }
  const auto base = page.base && !page.base->empty() ? Address::parse(*page.base, url) : std::nullopt;
  LinkResolver links(base ? base->url : url);
  for (DistributionFile& file : page.files) {
    file.url = links.resolve(file.url);
  }
  return std::move(page.files);
}

}  // namespace cumatrix::index
