// Input: a zip file.
#include "cumatrix/binaries/directory.hpp"
#include "fuzz.hpp"

using namespace cumatrix::binaries;

void fuzz(std::string_view input) {
  std::optional<Directory> directory;
  try {
    directory = Directory::read(input.size(), [&](std::uint64_t offset, std::uint64_t count) {
      require(offset <= input.size() && count <= input.size() - offset, "only the file is asked for");
      return input.substr(offset, count);
    });
  } catch (const Malformed&) {
    return;
  }
  for (const auto& member : directory.value().members)
    require(member.span > 0 && member.offset + member.span <= input.size(), "a member lies within the file");
  require(Directory::parse(directory->to_string()).members == directory->members,
          "a directory is stored whole");
}
