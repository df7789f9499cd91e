#include "cumatrix/config/yaml.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "cumatrix/base/text.hpp"
#include "cumatrix/config/project.hpp"

namespace cumatrix::config {
namespace {

std::string flow_form(const Node& node) {
  std::vector<std::string> parts;
  for (const Node& item : node.items()) parts.push_back(flow_form(item));
  for (const Entry& entry : node.entries()) parts.push_back(entry.key.text + ": " + flow_form(entry.value));
  if (node.is_list()) return '[' + join(parts, ", ") + ']';
  if (node.is_map()) return '{' + join(parts, ", ") + '}';
  return node.is_null() ? "~" : node.text;
}

/// The tree, or the error.
std::string parsed(const std::string& text) {
  try {
    return flow_form(parse_yaml("f.yml", text).root);
  } catch (const InputError& error) {
    return error.what();
  }
}

std::string utf16(std::string_view ascii, bool big_endian) {
  std::string bytes = big_endian ? "\xfe\xff" : "\xff\xfe";
  for (const char c : ascii) bytes += big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  return bytes;
}

TEST(Yaml, KeepsScalarsAsText) {
  EXPECT_EQ(parsed("a: 3.10\nb: [010, no, 1e3]\nc:\n"), "{a: 3.10, b: [010, no, 1e3], c: ~}");
  EXPECT_EQ(parsed("# nothing\n"), "~");
  EXPECT_EQ(parsed("---\na: 1\n---\n"), "{a: 1}");
  EXPECT_EQ(parsed("%YAML 1.2\n---\na: !!str 1\n...\n"), "{a: 1}");
}

TEST(Yaml, MergesInPlaceAndTheMapsOwnKeysWin) {
  EXPECT_EQ(parsed("- &x {a: 1, b: 1}\n- &y {b: 2, c: 2}\n- {z: 0, <<: [*x, *y], a: 3}\n"),
            "[{a: 1, b: 1}, {b: 2, c: 2}, {z: 0, b: 1, c: 2, a: 3}]");
}

TEST(Yaml, TakesTabsAndBracketsWhereTheyAreText) {
  EXPECT_EQ(parsed("{\n\t\"a\": [\n\t\t1\n\t]\n}\n"), "{a: [1]}");
  EXPECT_EQ(parsed("run: |\n  if [[ x\n  \ttab\nb:\t'[[' # {{\n"), "{run: if [[ x\n\ttab\n, b: [[}");
}

TEST(Yaml, TakesQuotedTextOfSeveralLines) {
  EXPECT_EQ(parsed("- {a: 'x\n\n    # y', b: it's}\n- \"c \\\"\n  d\"\n"), "[{a: x\n# y, b: it's}, c \" d]");
}

TEST(Yaml, TakesValidTextThatLooksLikeATypo) {
  const std::string brackets(100, '[');
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"a: “x” y\n", "{a: “x” y}"},
      {"a: x:\u00a0y\n", "{a: x:\u00a0y}"},
      {"# c\ra: 1\rb: 2\r", "{a: 1, b: 2}"},
      {"a: >2-\n   x\n", "{a:  x}"},
      {"a: [x\n  y]\nb: '" + brackets + "'\n", "{a: [x y], b: " + brackets + "}"},
      {"a:\n  'x\n  y'\n", "{a: x y}"},
      {"a: [\n  'x\n  y', z\n  'w]\n", "{a: [x y, z 'w]}"},
      {"a:\n  the\n  '90s\nb: 1\n", "{a: the '90s, b: 1}"},
      {"- a: |\n    " + brackets + "\n  b: x\n    " + brackets,
       "[{a: " + brackets + "\n, b: x " + brackets + "}]"}};
  for (const auto& [text, tree] : cases) EXPECT_EQ(parsed(text), tree) << text;
}

TEST(Yaml, LeavesAnotherToolsHabitsAlone) {
  const auto document = parse_yaml("f.yml", "a: 'x\ny'\nb: ! z\nc: ‘w’\n", Owner::another_tool);
  EXPECT_EQ(flow_form(document.root), "{a: x y, b: z, c: ‘w’}");
}

TEST(Yaml, AHintExplainsAFaultOnItsLine) {
  const auto said = [](const std::string& rules) -> std::string {
    try {
      const auto warnings = parse_project({}, {}, {"r.yml", rules}).warnings;
      return warnings.empty() ? "" : warnings[0].to_string();
    } catch (const InputError& error) {
      return error.diagnostics()[0].to_string();
    }
  };
  const std::string curly = ": a value here starts with a curly quote\n  fix: type a straight one";
  EXPECT_EQ(said("resolution: ‘lowest’\n"), "r.yml:1: error" + curly);
  EXPECT_EQ(said("name: “Quick” tests\n"), "r.yml:1: warning" + curly);
  EXPECT_EQ(said("env:\n\u00a0\u00a0A: 1\n"),
            "r.yml:2: error: this line is indented with a no-break space\n  fix: indent with spaces");
  EXPECT_EQ(said("name: a:\u00a0b\n"), "");
}

TEST(Yaml, ReadsUtf16) {
  for (const bool big_endian : {false, true}) {
    EXPECT_EQ(parsed(utf16("a: 1\r\nb: '2'\r\n", big_endian)), "{a: 1, b: 2}");
    EXPECT_EQ(parsed(utf16("a: 1\nb: '2\nc: 3\n", big_endian)),
              "f.yml:2: error: the ' here is never closed\n  fix: add the closing quote");
    const auto document = parse_yaml("f.yml", utf16("a: 1\n", big_endian));
    EXPECT_FALSE(document.span_of(*document.root.find("a")));
  }
}

TEST(Yaml, FindsEachScalarsBytes) {
  const std::string text =
      "\xef\xbb\xbf# \xe2\x80\x94\r\na: [1.0, '2.0', &x \"3.0\", *x, !!str 4.0, \"\\x35\"]\r\n";
  const auto document = parse_yaml("f.yml", text);
  std::vector<std::size_t> offsets;
  for (const Node& item : document.root.find("A")->items()) {
    offsets.push_back(document.span_of(item).value_or(Span{}).offset);
  }
  EXPECT_EQ(offsets, (std::vector<std::size_t>{text.find("1.0"), text.find("2.0"), text.find("3.0"),
                                               text.find("3.0"), text.find("4.0"), 0}));
}

TEST(Yaml, AnAliasHasItsOwnLine) {
  const auto document = parse_yaml("f.yml", "- &x {a: 1}\n\n- *x\n");
  EXPECT_EQ(document.root.items()[1].line, 3);
  EXPECT_TRUE(document.root.items()[1].aliased);
}

TEST(Yaml, NamesTheTypo) {
  const std::string second =
      "error: a second YAML document starts here\n"
      "  fix: remove the `---` or stray comma, or indent this line like those above it";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"a:\n\tb: 1\n", "f.yml:2: error: this line is indented with a tab\n  fix: indent with spaces"},
      {"a: 1\nb: 2\na: 3\n",
       "f.yml:3: error: the key 'a' is repeated; it is first on line 1\n  fix: keep one of them"},
      {"a: \"1\nb: 2\n", "f.yml:1: error: the \" here is never closed\n  fix: add the closing quote"},
      {"a: '1\nb: '2'\n", "f.yml:1: error: the ' here is never closed\n  fix: add the closing quote"},
      {"- {a: 1\n- {a: 2}\n", "f.yml:1: error: the { here is never closed\n  fix: add the closing }"},
      {"a: {b: >=13}\n",
       "f.yml:1: error: a value that starts with > needs quotes\n  fix: write it as in '>=13'"},
      {"a: {b: * }\n", "f.yml:1: error: a value that starts with * needs quotes\n  fix: write it as '*'"},
      {"a: [b[c]]\n",
       "f.yml:1: error: a value with [ in it needs quotes here\n  fix: put the whole value in quotes"},
      {"a: !=1\n",
       "f.yml:1: error: YAML reads !=1 as a tag\n  fix: put a value that starts with ! in quotes"},
      {"a: caf\xe9\n", "f.yml:1: error: this value is not UTF-8 text\n  fix: save the file as UTF-8"},
      {"a: 1\n<<<<<<< HEAD\nb: 2\n", "f.yml:2: error: a merge conflict starts here\n  fix: resolve it"},
      {"a:\xc2\xa0x\nb: 1\n",
       "f.yml:1: error: a no-break space follows a colon here\n  fix: type a plain space"},
      {"```yaml\na: 1\n```\n", "f.yml:1: error: this is a Markdown fence\n  fix: remove it"},
      {"- {a: 'x}\n- {a: y'}\n", "f.yml:1: error: the ' here is never closed\n  fix: add the closing quote"},
      {"a: 'x\n  y\n", "f.yml:1: error: the ' here is never closed\n  fix: add the closing quote"},
      {"a: {os}-x\n",
       "f.yml:1: error: a value that starts with a placeholder needs quotes\n  fix: put the whole value in "
       "quotes"},
      {"- {a: 1},\n- {a: 2}\n", "f.yml:1: error: this comma is outside any brackets\n  fix: remove it"},
      {"x:\n  - {a: 1}\n  -{a: 2}\n", "f.yml:3: error: this - has no space after it\n  fix: add one"},
      {"&a [*a]\n", "f.yml:1: error: this alias stands inside its own anchor\n  fix: break the cycle"},
      {"<<: 1\n", "f.yml:1: error: `<<` merges a map or a list of maps\n  fix: write `<<: *name`"},
      {"a: 1\n---\nb: 2\n", "f.yml:2: " + second},
      {"  a: 1\nb: 2\n", "f.yml:2: " + second},
      {"{a: 1},\n", "f.yml:1: " + second}};
  for (const auto& [text, message] : cases) EXPECT_EQ(parsed(text), message) << text;
}

TEST(Yaml, BoundsNesting) {
  const std::string message =
      "f.yml:1: error: lists and maps are nested more than 64 deep\n"
      "  fix: look for brackets that are never closed";
  const std::string deepest = std::string(64, '[') + std::string(64, ']');
  EXPECT_EQ(parsed(deepest), deepest);
  EXPECT_EQ(parsed(std::string(1 << 20, '[')), message);
  EXPECT_EQ(parsed(replace_all(std::string(1000, '-'), "-", "- ") + "x"), message);
  std::string chain = "[&a0 []";
  for (int i = 0; i < 70; ++i) chain += fmt::format(", &a{} [*a{}]", i + 1, i);
  EXPECT_EQ(parsed(chain + "]"), message);
}

TEST(Yaml, BoundsAliasesWithoutExpandingThem) {
  for (const auto& seed : {std::string("x"), std::string(1 << 16, 'x')}) {
    std::string text = "[&a0 " + seed;
    for (int i = 0; i < 30; ++i) text += fmt::format(", &a{0} [*a{1}, *a{1}]", i + 1, i);
    EXPECT_EQ(parsed(text + "]"),
              "f.yml:1: error: the file, with its aliases expanded, holds more than 3000000 values or 32 MB "
              "of text\n"
              "  fix: use fewer aliases of aliases, or a `matrix` block in place of many rows");
  }
}

}  // namespace
}  // namespace cumatrix::config
