#pragma once

#include <set>
#include <string>
#include <vector>

#include "cumatrix/upkeep/edits.hpp"

namespace cumatrix::upkeep {

/// Edits the matrix file, keeps track of what its blocks should then hold, and can check that they do:
/// anchors and unusual layouts make an edit reach further, or less far, than its line suggests.
class MatrixEdits {
public:
  MatrixEdits(const config::Project& project, FileEdits& file);

  /// Each of these returns how many values or items it touched.
  std::size_t move(const std::string& key, const std::string& from, const std::string& to);
  /// Adds a copy of each row, value of an axis and exclude that has `from`, where there is none yet.
  std::size_t copy(const std::string& key, const std::string& from, const std::string& to);
  std::size_t drop(const std::string& key, const std::string& value);
  /// In one block, and there only where `beside` holds, if the block has such an item.
  void change(std::size_t block, const std::pair<std::string, std::string>& beside, const std::string& key,
              const std::string& from, const std::string& to);
  /// Makes move(), copy() and drop() pass over this block.
  void spare(std::size_t block) { m_spared.insert(block); }
  /// Adds excludes to a block that is a product. Call it last.
  void exclude(std::size_t block, const std::vector<KeyValues>& selectors);

  /// The excludes that copy() could not copy, for the way they are written.
  const std::vector<Location>& passed_over() const { return m_passed_over; }

  /// Throws InputError unless the edited file holds just what was intended.
  void verify(const config::Project& edited) const;

private:
  /// A block's axes, each with its values; a plain row is one axis with one value.
  struct Shape {
    Location origin;
    std::string tier;
    std::vector<std::vector<Row>> axes;

    bool operator==(const Shape& other) const { return tier == other.tier && axes == other.axes; }
  };
  static std::vector<Shape> shapes_of(const config::Project& project);
  static void drop_from(std::vector<Shape>& shapes, const std::string& key, const std::string& value);

  /// The spared blocks that an alias gives the copy all the same.
  std::set<std::size_t> spared_in_vain(const std::string& key, const std::string& from) const;

  const config::Project& m_project;
  FileEdits& m_file;
  std::vector<Shape> m_intended;
  std::set<std::size_t> m_spared;
  std::pair<std::string, std::string> m_copied;  ///< The key and value that copy() added.
  std::size_t m_intended_copies = 0;
  std::vector<Location> m_passed_over;
};

/// Where a document spells a scalar. Throws InputError if it cannot be edited in place.
config::Span editable_span(const config::Document& document, const config::Node& scalar);

}  // namespace cumatrix::upkeep
