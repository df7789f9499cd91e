#include "index/page.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cctype>

#include "cumatrix/base/text.hpp"
#include "index/http.hpp"

namespace cumatrix::index {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

const std::string k_page_url = "https://index.test/simple/my-lib/";
const std::string k_hash(64, 'a');

std::vector<DistributionFile> from_html(std::string_view body) {
  return parse_html_page(body, "my-lib", k_page_url);
}

std::vector<DistributionFile> from_json(std::string body) {
  return parse_json_page(body, "my-lib", k_page_url);
}

template <class Parse>
std::string refusal(Parse parse, const std::string& body) {
  try {
    parse(body);
  } catch (const BadResponse& fault) {
    return fault.what();
  }
  return "accepted";
}

TEST(LinkResolver, MakesEveryKindOfLinkAbsolute) {
  LinkResolver links(k_page_url + "?token=secret");
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"a.whl#sha256=1", "https://index.test/simple/my-lib/a.whl"},
      {"a.whl?until=12:00", "https://index.test/simple/my-lib/a.whl?until=12:00"},
      {"./a.whl", "https://index.test/simple/my-lib/a.whl"},
      {"../../files/ab/a%2Bcu1.whl", "https://index.test/files/ab/a%2Bcu1.whl"},
      {"../../../../a.whl", "https://index.test/a.whl"},
      {"../.store/a.whl", "https://index.test/simple/.store/a.whl"},
      {"/whl/a.whl?sig=a:b", "https://index.test/whl/a.whl?sig=a:b"},
      {"//files.test/a.whl", "https://files.test/a.whl"},
      {"http://me:secret@files.test:81/a/a.whl", "http://files.test:81/a/a.whl"},
      {"file:///a.whl", ""},
      {"ftp://files.test/a.whl", ""},
  };
  for (const auto& [link, url] : cases) {
    EXPECT_EQ(links.resolve(link), url) << link;
  }
}

TEST(CheckedSha256, TakesOnlyHexDigits) {
  for (int code = 0; code < 256; ++code) {
    const std::string text = k_hash.substr(1) + static_cast<char>(code);
    EXPECT_EQ(checked_sha256(text), std::isxdigit(code) ? to_lower(text) : "") << code;
  }
  EXPECT_EQ(checked_sha256("abc"), "");
}

TEST(Address, TakesCredentialsOut) {
  const auto address = Address::parse("HTTPS://me%40x:p%2Fw+@Index.test/simple#part");
  ASSERT_TRUE(address);
  EXPECT_EQ(address->url, "https://Index.test/simple");
  EXPECT_EQ(address->origin, "https://index.test:443");
  EXPECT_EQ(address->credentials->user, "me@x");
  EXPECT_EQ(address->credentials->password, "p/w+");
  EXPECT_EQ(Address::parse("https://me@x:p@w@index.test/a@b")->credentials->password, "p@w");
  EXPECT_FALSE(Address::parse("index.test/simple"));
}

TEST(JsonPage, ReadsEveryField) {
  const auto files = from_json(R"({"meta": {"api-version": "1.9"}, "name": "My_Lib", "files": [
    {"filename": "my_lib-1.0-py3-none-any.whl", "url": "a.whl", "hashes": {"sha256": ")" +
                               std::string(64, 'A') + R"("},
     "requires-python": ">=3.9", "yanked": "broken", "size": 7, "upload-time": "1970-01-01T00:01:00.5Z",
     "core-metadata": {"sha256": ")" +
                               k_hash + R"("}, "dist-info-metadata": true, "new": 1},
    {"filename": "my_lib-2.0.tar.gz", "url": "/b", "hashes": {}, "requires-python": null, "yanked": false,
     "core-metadata": false}]})");
  EXPECT_THAT(files,
              ElementsAre(DistributionFile{.filename = "my_lib-1.0-py3-none-any.whl",
                                           .url = k_page_url + "a.whl",
                                           .sha256 = k_hash,
                                           .size = 7,
                                           .requires_python = ">=3.9",
                                           .yanked = true,
                                           .yanked_reason = "broken",
                                           .has_sidecar = true,
                                           .sidecar_sha256 = k_hash,
                                           .upload_time = Timestamp(std::chrono::seconds(60))},
                          DistributionFile{.filename = "my_lib-2.0.tar.gz", .url = "https://index.test/b"}));
}

TEST(JsonPage, RefusesWhatIsNotTheWholePage) {
  EXPECT_THAT(from_json(R"({"files": []})"), IsEmpty());
  EXPECT_EQ(refusal(from_json, R"({"files": [)"), "sent a page that is not valid JSON");
  EXPECT_EQ(refusal(from_json, R"({"error": "log in"})"), "sent something else than the project's page");
  EXPECT_EQ(refusal(from_json, "[]"), "sent something else than the project's page");
  EXPECT_EQ(refusal(from_json, R"({"name": "other", "files": []})"),
            "sent something else than the project's page");
  EXPECT_EQ(refusal(from_json, R"({"files": [{"filename": "a"}]})"),
            "listed a file without a name or an address");
  EXPECT_EQ(refusal(from_json, R"({"meta": {"api-version": "2.0"}, "files": []})"),
            "speaks version 2 of the Simple API, and cumatrix version 1");
}

TEST(HtmlPage, ReadsLinksAsIndexesWriteThem) {
  const auto files = from_html(R"(<HTML><base href="/whl/"><body><a href="../">up</a>
    <A HREF='my_lib-1.0%2Bcu1-py3-none-any.whl?x=1&amp;y=2#sha256=)" +
                               k_hash + R"(' data-yanked
       data-requires-python="&gt;=3.9" data-dist-info-metadata="true">text is ignored</A><br/>
    <a href=My.Lib-2.0.tar.gz#egg=x data-yanked="défaut" data-core-metadata="sha256=)" +
                               k_hash + R"(">b</a>
    </body></HTML><!--TIMESTAMP 1-->)");
  EXPECT_THAT(
      files,
      ElementsAre(DistributionFile{.filename = "my_lib-1.0+cu1-py3-none-any.whl",
                                   .url = "https://index.test/whl/my_lib-1.0%2Bcu1-py3-none-any.whl?x=1&y=2",
                                   .sha256 = k_hash,
                                   .requires_python = ">=3.9",
                                   .yanked = true,
                                   .has_sidecar = true},
                  DistributionFile{.filename = "My.Lib-2.0.tar.gz",
                                   .url = "https://index.test/whl/My.Lib-2.0.tar.gz",
                                   .yanked = true,
                                   .yanked_reason = "défaut",
                                   .has_sidecar = true,
                                   .sidecar_sha256 = k_hash}));
}

TEST(HtmlPage, KeepsTheLinksAfterBytesThatAreNotUtf8) {
  EXPECT_EQ(
      from_html("<html>caf\xe9 \xff<a href='my_lib-1.zip'>\xe9</a><a href='my_lib-2.zip'></a></html>").size(),
      2U);
}

TEST(HtmlPage, NoPrefixOfAPageLosesAFile) {
  const std::string page =
      "<!DOCTYPE html><html><head><title>Links for my-lib</title></head><body>\n"
      "<a href=\"my_lib-1.0.tar.gz\">1</a><br>\n<a href=\"my_lib-2.0.tar.gz\">2</a><br>\n</body></html>";
  for (std::size_t size = 0; size < page.find("</body>"); ++size) {
    EXPECT_NE(refusal(from_html, page.substr(0, size)), "accepted") << size;
  }
  EXPECT_EQ(from_html(page).size(), 2U);
}

TEST(HtmlPage, BareLinksMustEndWithAWholeOne) {
  const std::string first = "<a href=\"my_lib-1.0.tar.gz\">1</a>\n";
  EXPECT_EQ(from_html(first).size(), 1U);
  EXPECT_EQ(refusal(from_html, first + "<a href=\"my_l"), "sent a page that was cut off");
  EXPECT_EQ(refusal(from_html, first + "<a href=\"my_lib-2.0.tar.gz\">"), "sent a page that was cut off");
}

TEST(HtmlPage, TellsAnEmptyProjectFromALoginPage) {
  for (const char* body :
       {"<title>My_Lib</title>", "<h1>root/dev: links for my-lib</h1>", "<h1>Index of /simple/my-lib/</h1>",
        "<meta name='pypi:repository-version' content='1.0'>"}) {
    EXPECT_THAT(from_html(std::string("<html>") + body + "</html>"), IsEmpty()) << body;
  }
  for (const char* body :
       {"", "<h1>Sign in to see my-lib</h1>", "<title>my-lib</title><form></form>",
        "<a href='/login?next=/simple/my-lib/'>Sign in</a><a href='other-1.0.zip'>x</a>"}) {
    EXPECT_EQ(refusal(from_html, std::string("<html>") + body + "</html>"),
              "sent something else than the project's page, such as a login page")
        << body;
  }
}

}  // namespace
}  // namespace cumatrix::index
