#include "cumatrix/base/hash.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#ifdef _WIN32
#include <windows.h>
// It needs windows.h first.
#include <bcrypt.h>
#else
// The EVP interface would load providers and read openssl.cnf, and could fail.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>
#endif

#include "cumatrix/base/diagnostic.hpp"

namespace cumatrix {

using Digest = std::array<unsigned char, 32>;

#ifdef _WIN32
struct Sha256::State {
  BCRYPT_HASH_HANDLE hash = nullptr;

  State() {
    static const BCRYPT_ALG_HANDLE algorithm = [] {
      BCRYPT_ALG_HANDLE handle = nullptr;
      check(BCryptOpenAlgorithmProvider(&handle, BCRYPT_SHA256_ALGORITHM, nullptr, 0));
      return handle;
    }();
    check(BCryptCreateHash(algorithm, &hash, nullptr, 0, nullptr, 0, 0));
  }
  ~State() { BCryptDestroyHash(hash); }

  void update(std::string_view bytes) {
    for (std::string_view piece; !bytes.empty(); bytes.remove_prefix(piece.size())) {
      piece = bytes.substr(0, 1 << 30);
      check(BCryptHashData(hash, PUCHAR(piece.data()), ULONG(piece.size()), 0));
    }
  }
  void finish(Digest& digest) { check(BCryptFinishHash(hash, digest.data(), ULONG(digest.size()), 0)); }

  static void check(NTSTATUS status) {
    if (status < 0) throw SystemError(fmt::format("SHA-256 failed with status {:#x}", ULONG(status)));
  }
};
#else
struct Sha256::State {
  SHA256_CTX context{};

  State() { SHA256_Init(&context); }
  void update(std::string_view bytes) { SHA256_Update(&context, bytes.data(), bytes.size()); }
  void finish(Digest& digest) { SHA256_Final(digest.data(), &context); }
};
#endif

Sha256::Sha256() : m_state(std::make_unique<State>()) {}
Sha256::~Sha256() = default;

void Sha256::update(std::string_view bytes) {
  m_state->update(bytes);
}

std::string Sha256::finish() {
  Digest digest{};
  m_state->finish(digest);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string sha256(std::string_view bytes) {
  Sha256 hash;
  hash.update(bytes);
  return hash.finish();
}

std::string sha256_of_file(const Path& path) {
  Sha256 hash;
  read_file_in_pieces(path, [&](std::string_view piece) { hash.update(piece); });
  return hash.finish();
}

}  // namespace cumatrix
