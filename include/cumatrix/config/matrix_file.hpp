#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cumatrix/config/yaml.hpp"
#include "cumatrix/model/row.hpp"
#include "cumatrix/rules/selector.hpp"

namespace cumatrix::config {

/// One dimension of a product. Each value is part of a row: as a rule one key, but it may be several
/// that go together, keys of ENV, or none.
struct Axis {
  std::string name;
  std::vector<Row> values;  ///< Never empty.
};

struct CoverOptions {
  struct Group {
    std::vector<std::size_t> axes;  ///< Positions in Product::axes, ascending.
    std::size_t strength = 0;       ///< At most their number.
  };

  std::size_t strength = 2;  ///< At least 1; it may exceed the number of axes.
  std::vector<Group> groups;
  std::map<std::string, double> costs;  ///< By GPU, over those of the rules.
};

/// A `matrix` block.
struct Product {
  std::vector<Axis> axes;
  std::vector<rules::Selector> excludes;
  std::optional<CoverOptions> cover;
};

/// One item of a tier's list.
struct Block {
  MatrixEntry entry;                 ///< Its row is empty if it is a product.
  std::shared_ptr<Product> product;  ///< Null for a plain row.
  Node node;                         ///< As written.
};

struct MatrixFile {
  std::vector<Block> blocks;       ///< In file order.
  std::vector<std::string> tiers;  ///< Each once, empty ones too.
};

}  // namespace cumatrix::config
