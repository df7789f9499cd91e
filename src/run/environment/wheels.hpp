#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "cumatrix/packaging/metadata.hpp"
#include "cumatrix/run/run.hpp"
#include "run/cache/bytecode.hpp"
#include "run/cache/store.hpp"

namespace cumatrix::run {

/// A planned file, unpacked in the cache.
struct Wheel {
  Package package;
  std::string sha256;    ///< Of the file that was found, also where the plan has none.
  Path archive;          ///< Empty if the cache had the planned hash unpacked.
  Tree* tree = nullptr;  ///< Null if no installer would take it.
  std::string fault;     ///< Why not: "it has no RECORD".

  /// What it installs, from site-packages. Files of its .data folder that go elsewhere keep their names.
  std::vector<std::string> files() const;
  std::string dist_info() const;
  /// By its METADATA, which lacks a label that was added by renaming the file.
  std::string version() const;
  CoreMetadata metadata() const;
  /// Adds what goes into site-packages as it is, once an installer has done the rest. `bytecode` may be null.
  void place(const Path& site_packages, Tree* bytecode, Tree::Sharing sharing) const;
};

/// The wheels of one cell, and the environments that they are linked into.
class Wheels {
public:
  Wheels(const Cell& cell, const Options& options, index::Client& client, Store& store, Workspace& space)
      : m_cell(cell), m_options(options), m_client(client), m_store(store), m_space(space) {}

  /// Finds the files in the wheel folders or the cache, or downloads them, checks their hashes and unpacks
  /// them. Those that it has already cost nothing. Throws Halt if one cannot be had.
  std::vector<const Wheel*> fetch(const std::vector<Package>& packages, const Interpreter& python);
  /// Links what goes into site-packages as it is, with its bytecode. The installer has done the rest.
  void link(const Wheel& wheel, const Interpreter& python);
  /// Null if the cache has none.
  Tree* bytecode_of(const Wheel& wheel);

  /// Looks for edits of linked files, after a step that ran in the environment of `python`. Throws Halt if
  /// another run may have made one.
  void check_links(const Interpreter& python);
  /// Whether a step has edited this package through another environment since it was linked into this one.
  bool is_spoilt(const std::string& name, const Interpreter& python) const;
  /// After the last check_links(): keeps the bytecode that the steps missed, and removes the scratch folders.
  void close();

private:
  struct Link {
    const Tree* wheel;
    const Tree* bytecode;
    bool spoilt = false;
  };

  void find_or_unpack(const std::vector<Wheel*>& wheels);
  void download(const std::vector<Wheel*>& wheels);

  const Cell& m_cell;
  const Options& m_options;
  index::Client& m_client;
  Store& m_store;
  Workspace& m_space;
  std::optional<Bytecode> m_bytecode;
  std::map<std::pair<std::string, std::string>, Wheel> m_wheels;  ///< By file name and planned hash.
  std::map<Path, std::map<std::string, Link>> m_links;            ///< By site-packages, then by name.
};

}  // namespace cumatrix::run
