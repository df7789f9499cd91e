#include "upkeep/matrix_edits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "cumatrix/base/text.hpp"
#include "cumatrix/rules/facts.hpp"
#include "upkeep/list_edits.hpp"

namespace cumatrix::upkeep {
namespace {

using config::Node;

/// A scalar that gives a key its value.
struct Site {
  const Node* scalar = nullptr;
  const Node* item = nullptr;   ///< The innermost list item that holds it: the scalar, a map, or the block.
  const Node* outer = nullptr;  ///< The list item that holds `item`.
  bool only_item = false;       ///< Of a list inside the block.
  bool in_exclude = false;
};

/// Walks the YAML, not the rows made of it, since an edit needs the text that gave each value.
void find_sites(const Node& node, const std::string& key, const std::string& value, bool under_key,
                Site around, std::vector<Site>& sites) {
  if (node.is_scalar() && under_key && rules::usual_spelling(key, trim(node.text)) == value) {
    around.scalar = &node;
    sites.push_back(around);
  }
  for (const auto& item : node.items()) {
    find_sites(item, key, value, under_key,
               {.item = &item,
                .outer = around.item,
                .only_item = node.items().size() == 1,
                .in_exclude = around.in_exclude},
               sites);
  }
  for (const auto& entry : node.entries()) {
    const auto name = replace_all(to_upper(entry.key.text), "-", "_");
    Site inside = around;
    inside.in_exclude |= name == "EXCLUDE";
    find_sites(entry.value, key, value, name == key, inside, sites);
  }
}

std::vector<Site> sites_in(const Node& block, const std::string& key, const std::string& value) {
  std::vector<Site> sites;
  find_sites(block, key, value, false, {.item = &block}, sites);
  return sites;
}

std::vector<std::vector<Row>> axes_of(const config::Block& block) {
  if (!block.product) return {{block.entry.row}};
  std::vector<std::vector<Row>> axes;
  for (const auto& axis : block.product->axes) axes.push_back(axis.values);
  return axes;
}

std::size_t count_with(const std::vector<std::vector<Row>>& axes, const std::string& key,
                       const std::string& value) {
  std::size_t count = 0;
  for (const auto& axis : axes)
    count += std::count_if(axis.begin(), axis.end(), [&](const Row& row) { return row.get(key) == value; });
  return count;
}

/// Whether a row has the value from an earlier place in the file, through `<<` or by being an alias.
bool is_inherited(const config::Block& block, const Site& site) {
  return !block.product &&
         (block.node.aliased || (!site.scalar->aliased && site.scalar->offset < block.node.offset));
}

void add_scalar_offsets(const Node& node, std::set<std::uint32_t>& offsets) {
  if (node.is_scalar()) offsets.insert(node.offset);
  for (const auto& item : node.items()) add_scalar_offsets(item, offsets);
  for (const auto& entry : node.entries()) add_scalar_offsets(entry.value, offsets);
}

/// An anchor cannot go while a row that stays still uses it.
void refuse_lost_anchors(const config::Document& document, const std::vector<const Node*>& going,
                         const std::vector<const Node*>& staying) {
  std::set<std::uint32_t> used;
  for (const auto* node : staying) add_scalar_offsets(*node, used);
  for (const auto* node : going) {
    std::set<std::uint32_t> own;
    if (!node->aliased) add_scalar_offsets(*node, own);
    if (std::any_of(own.lower_bound(node->offset), own.end(), [&](auto at) { return used.contains(at); })) {
      throw InputError(document.locate(*node), "other rows use an anchor of this one, which would go",
                       "move the anchor to a row that stays");
    }
  }
}

InputError cannot_edit(const Location& where) {
  return {where, "bump cannot edit this without changing other rows too, or at all",
          "edit it by hand; bump takes rows that start on the line of their dash, and values that no other "
          "key shares through an anchor"};
}

}  // namespace

config::Span editable_span(const config::Document& document, const Node& scalar) {
  if (const auto span = document.span_of(scalar)) return *span;
  throw InputError(document.locate(scalar), "bump edits only UTF-8 files, and values written without escapes",
                   "save the file as UTF-8, with the value on its key's line");
}

MatrixEdits::MatrixEdits(const config::Project& project, FileEdits& file)
    : m_project(project), m_file(file), m_intended(shapes_of(project)) {}

std::vector<MatrixEdits::Shape> MatrixEdits::shapes_of(const config::Project& project) {
  std::vector<Shape> shapes;
  for (const auto& block : project.matrix.blocks) {
    shapes.push_back(
        {block.entry.origin, to_string(block.entry.os) + " " + block.entry.tier, axes_of(block)});
  }
  return shapes;
}

void MatrixEdits::drop_from(std::vector<Shape>& shapes, const std::string& key, const std::string& value) {
  for (auto& shape : shapes) {
    for (auto& axis : shape.axes) std::erase_if(axis, [&](const Row& row) { return row.get(key) == value; });
  }
  std::erase_if(shapes, [](const Shape& shape) {
    return std::any_of(shape.axes.begin(), shape.axes.end(), [](const auto& axis) { return axis.empty(); });
  });
}

std::size_t MatrixEdits::move(const std::string& key, const std::string& from, const std::string& to) {
  std::size_t count = 0;
  for (std::size_t block = 0; block < m_intended.size(); ++block) {
    if (m_spared.contains(block)) continue;
    count += count_with(m_intended[block].axes, key, from);
    change(block, {}, key, from, to);
    // As in an exclude that keeps a Python to the pinned toolkit.
    for (const std::string comparison : {"==", "!="}) {
      for (const auto& site : sites_in(m_project.matrix.blocks[block].node, key, comparison + from))
        m_file.replace(editable_span(m_project.matrix_document, *site.scalar), comparison + to);
    }
  }
  return count;
}

void MatrixEdits::change(std::size_t block, const std::pair<std::string, std::string>& beside,
                         const std::string& key, const std::string& from, const std::string& to) {
  const Node& node = m_project.matrix.blocks[block].node;
  auto sites = sites_in(node, key, from);
  // A map on an axis, such as {TORCH_VER: ..., TORCH_CUDA: ...}, ties two keys together. If one holds
  // `beside`, only that map changes; otherwise the key is an axis of its own, and changes for the block.
  std::set<const Node*> items_beside;
  for (const auto& site : sites_in(node, beside.first, beside.second)) items_beside.insert(site.item);
  const auto is_beside = [&](const Site& site) { return items_beside.contains(site.item); };
  const bool narrow = std::any_of(sites.begin(), sites.end(),
                                  [&](const Site& site) { return is_beside(site) && site.item != &node; });
  for (const auto& site : sites) {
    if (!narrow || is_beside(site))
      m_file.replace(editable_span(m_project.matrix_document, *site.scalar), to);
  }
  // The same change, made to the values, is what verify() expects to read back.
  const auto original = axes_of(m_project.matrix.blocks[block]);
  auto& axes = m_intended[block].axes;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    for (std::size_t i = 0; i < axes[axis].size(); ++i) {
      const Row& was = original[axis][i];
      if (was.get(key) != from || (narrow && was.get(beside.first) != beside.second)) continue;
      axes[axis][i].set(key, to);
      if (from != to && std::count(axes[axis].begin(), axes[axis].end(), axes[axis][i]) > 1) {
        throw InputError(m_intended[block].origin, fmt::format("this block has {} {} already", key, to),
                         fmt::format("take {} or {} out of it first", from, to));
      }
    }
  }
}

void MatrixEdits::exclude(std::size_t block, const std::vector<KeyValues>& selectors) {
  std::vector<std::string> items;
  for (const auto& selector : selectors) {
    std::vector<std::string> pairs;
    for (const auto& [key, value] : selector)
      pairs.push_back(fmt::format("{}: '{}'", key, replace_all(value, "'", "''")));
    items.push_back("{ " + join(pairs, ", ") + " }");
  }
  const auto& whole = m_project.matrix.blocks[block];
  if (!add_items(m_file, whole.node, "exclude", items))
    throw InputError(whole.entry.origin, "bump cannot add to this block's excludes",
                     "add " + list_in_words(items) + " by hand");
}

std::set<std::size_t> MatrixEdits::spared_in_vain(const std::string& key, const std::string& from) const {
  std::map<std::uint32_t, std::set<std::size_t>> sharers;
  for (std::size_t block = 0; block < m_project.matrix.blocks.size(); ++block) {
    if (!m_project.matrix.blocks[block].product) continue;
    for (const auto& site : sites_in(m_project.matrix.blocks[block].node, key, from)) {
      if (!site.in_exclude) sharers[site.scalar->offset].insert(block);
    }
  }
  std::set<std::size_t> found;
  for (const auto& [offset, blocks] : sharers) {
    if (!std::ranges::includes(m_spared, blocks))
      std::ranges::set_intersection(blocks, m_spared, std::inserter(found, found.end()));
  }
  return found;
}

std::size_t MatrixEdits::copy(const std::string& key, const std::string& from, const std::string& to) {
  const auto& blocks = m_project.matrix.blocks;
  const auto& document = m_project.matrix_document;
  const auto is_plain_source = [&](std::size_t block) {
    return block < blocks.size() && blocks[block].entry.row.get(key) == from;
  };
  // A bump that was half done by hand is completed, and a second bump changes nothing.
  std::vector<Shape> existing;
  std::copy_if(m_intended.begin(), m_intended.end(), std::back_inserter(existing),
               [&](const Shape& shape) { return count_with(shape.axes, key, to) > 0; });
  const auto has_copy = [&](Shape shape) {
    if (count_with(shape.axes, key, to) > 0) return true;
    for (auto& axis : shape.axes) {
      for (auto& row : axis) {
        if (row.get(key) == from) row.set(key, to);
      }
    }
    return std::find(existing.begin(), existing.end(), shape) != existing.end();
  };
  const auto in_vain = spared_in_vain(key, from);
  std::size_t count = 0;
  std::set<config::Span> done;  // Through an alias, several blocks lead to the same text.
  for (std::size_t block = 0; block < blocks.size(); ++block) {
    m_intended_copies += count_with(m_intended[block].axes, key, to);
    if (count_with(m_intended[block].axes, key, from) == 0 || has_copy(m_intended[block])) continue;
    if (in_vain.contains(block)) {
      m_intended_copies += count_with(m_intended[block].axes, key, from);
      exclude(block, {KeyValues{{key, to}}});
    }
    if (m_spared.contains(block)) continue;
    count += count_with(m_intended[block].axes, key, from);
    // The copies of neighbouring rows stay together, so a sorted file stays sorted.
    auto last = block;
    while (is_plain_source(block) && is_plain_source(last + 1) &&
           m_intended[last + 1].tier == m_intended[block].tier)
      ++last;
    for (const auto& site : sites_in(blocks[block].node, key, from)) {
      const auto value = editable_span(document, *site.scalar);
      const auto last_start = start_of_item(m_file.original().bytes, blocks[last].node);
      if (is_inherited(blocks[block], site)) {
        if (done.insert({start_of_item(m_file.original().bytes, blocks[block].node), 0}).second &&
            !copy_merging_map(m_file, blocks[block].node, fmt::format("{}: '{}'", key, to), last_start))
          throw cannot_edit(document.locate(blocks[block].node));
        continue;
      }
      if (!done.insert(value).second) continue;
      // What was excluded for the old value is excluded for its copy. One that we cannot copy only adds rows,
      // so it is reported and stops nothing.
      if (site.in_exclude) {
        if (site.item == &blocks[block].node || !copy_node(m_file, *site.item, value, to, site.item->offset))
          m_passed_over.push_back(document.locate(*site.scalar));
        continue;
      }
      const auto after = site.item == &blocks[block].node ? last_start : site.item->offset;
      if (!copy_node(m_file, *site.item, value, to, after)) throw cannot_edit(document.locate(*site.item));
    }
  }
  // Where the copies land is not predicted: verify() counts them, and compares the rest without them.
  m_copied = {key, to};
  m_intended_copies += count;
  drop_from(m_intended, key, to);
  return count;
}

std::size_t MatrixEdits::drop(const std::string& key, const std::string& value) {
  const auto& document = m_project.matrix_document;
  std::size_t count = 0;
  std::vector<Shape> left;
  std::vector<const Node*> going, staying;
  for (std::size_t number = 0; number < m_intended.size(); ++number) {
    const auto& block = m_project.matrix.blocks[number];
    std::vector<Shape> one{m_intended[number]};
    if (!m_spared.contains(number)) drop_from(one, key, value);
    left.insert(left.end(), one.begin(), one.end());
    (one.empty() ? going : staying).push_back(&block.node);
    if (m_spared.contains(number)) continue;
    for (const auto& site : sites_in(block.node, key, value)) {
      // Taking the only value out of a list would leave an exclude, or an axis, with none: the whole goes.
      if (site.in_exclude) {
        const Node* item = site.only_item && site.item == site.scalar ? site.outer : site.item;
        if (item != &block.node) remove_item(m_file, item->offset, editable_span(document, *site.scalar));
        continue;
      }
      ++count;
      const Node& item = site.only_item ? block.node : *site.item;
      if (is_inherited(block, site)
              ? !remove_node(m_file, item)
              : !remove_item(m_file, item.offset, editable_span(document, *site.scalar)))
        throw cannot_edit(document.locate(item));
    }
  }
  refuse_lost_anchors(document, going, staying);
  m_intended = std::move(left);
  return count;
}

void MatrixEdits::verify(const config::Project& edited) const {
  const Location whole{m_project.matrix_document.file};
  auto shapes = shapes_of(edited);
  if (!m_copied.first.empty()) {
    std::size_t copies = 0;
    for (const auto& shape : shapes) copies += count_with(shape.axes, m_copied.first, m_copied.second);
    if (copies != m_intended_copies) throw cannot_edit(whole);
    drop_from(shapes, m_copied.first, m_copied.second);
  }
  const auto [intended, found] =
      std::mismatch(m_intended.begin(), m_intended.end(), shapes.begin(), shapes.end());
  if (intended != m_intended.end()) throw cannot_edit(intended->origin);
  if (found != shapes.end()) throw cannot_edit(whole);
}

}  // namespace cumatrix::upkeep
