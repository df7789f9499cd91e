#pragma once

#include "cumatrix/upkeep/edits.hpp"

// Items of a YAML or TOML list, added and removed in the list's own style. `value` is the span of a
// scalar inside any quotes, and `start` the offset at which the item that holds it begins. Both return
// false, having changed nothing, for a form that they cannot edit.
namespace cumatrix::upkeep {

/// Adds a copy of the item, with `text` for that scalar, after the item that begins at `after`.
bool copy_item(FileEdits& file, std::size_t start, config::Span value, const std::string& text,
               std::size_t after);
bool remove_item(FileEdits& file, std::size_t start, config::Span value);

/// Where an item begins, also if it is an alias.
std::size_t start_of_item(const std::string& bytes, const config::Node& item);

/// As copy_item(), for an item of a YAML list. The copy defines none of its anchors again.
bool copy_node(FileEdits& file, const config::Node& item, config::Span value, const std::string& text,
               std::size_t after);
/// For a map that has a key through `<<`, or is an alias: the copy has `entry` to override that key.
bool copy_merging_map(FileEdits& file, const config::Node& map, const std::string& entry, std::size_t after);
/// Of an item that follows a dash.
bool remove_node(FileEdits& file, const config::Node& item);

/// Adds items, as they are to be written, to the list under `key` in a map that is itself an item. The list
/// is made if there is none.
bool add_items(FileEdits& file, const config::Node& map, const std::string& key,
               const std::vector<std::string>& items);

/// Where a scalar begins, counting its quote.
std::size_t start_of_scalar(const std::string& bytes, config::Span value);

}  // namespace cumatrix::upkeep
