#pragma once

#include <array>
#include <chrono>
#include <map>
#include <vector>

#include "suite/launch/programs/script.hpp"

namespace cumatrix::suite {

/// What the programs of one check share: streams, the slots in each kind of memory, the board and its gates.
class ProgramBench {
public:
  ProgramBench(Context& context, const Features& features);
  ProgramBench(const ProgramBench&) = delete;
  ProgramBench& operator=(const ProgramBench&) = delete;

  Context& context() const { return m_context; }
  CUstream stream(unsigned index) const { return m_streams.at(index); }
  CUfunction kernel(bool variant) const { return m_kernels.at(variant); }
  CUdeviceptr board_address() const { return m_board.address; }
  Region slot(MemoryKind kind, std::size_t work) const;
  /// A host function's work, and what it is to be given.
  static void CUDA_CB witness(void* data);
  /// Another function with that work.
  static void CUDA_CB second_witness(void* data);
  void* data_of_witness(std::size_t work) { return &m_witnesses.at(work); }

  /// Poisons the slots and closes the script's gates, each of which gives up after `limit`.
  void prepare(const Script& script, std::chrono::nanoseconds limit);
  Marks host_view() const;
  bool gave_up() const { return board().gave_up != 0; }

  /// Opens the gates of the first `runs` runs one by one, each once it is reached and whatever does not
  /// wait for it has had time to overtake.
  void open_in_turn(std::size_t runs, Random& random);
  /// Opens them all, for a call that will block. One among `awaited` still lingers while that is made.
  void open_for_wait(std::size_t runs, const RunSet& awaited, Random& random);
  /// After a failure: leaves nothing to wait for.
  void release() noexcept;

  /// Once all is over. Throws Failure if the order or a byte is wrong.
  void judge();

private:
  struct Witness {
    ProgramBench* bench;
    std::size_t work;
    bool by_second = false;
  };

  /// Board's arrays, as the host must use them while the device does.
  template <typename Array>
  static volatile typename Array::value_type& shared(Array& array, std::size_t index) {
    return array[index];
  }
  Board& board() const { return *reinterpret_cast<Board*>(m_board.host); }
  std::vector<const Run*> closed_gates(std::size_t runs) const;
  void open(const Run& run) const;

  Context& m_context;
  std::array<Witness, k_most_works> m_witnesses{};
  Resources m_resources;
  std::array<CUstream, k_streams> m_streams{};
  std::array<CUfunction, 2> m_kernels;
  Region m_board;
  Region m_landing;  ///< Where slots on the device are read back to.
  std::map<MemoryKind, Region> m_arenas;
  bool m_launches_block;

  const Script* m_script = nullptr;
  std::vector<Bytes> m_expected;
  std::vector<const volatile std::uint8_t*> m_host_marks;
};

}  // namespace cumatrix::suite
