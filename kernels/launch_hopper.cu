// targets: 90+
// Thread block clusters and dependent launches.

using u32 = unsigned int;
using u64 = unsigned long long;

namespace {

__device__ void linger(u64 duration) {
  u64 start;
  u64 now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  } while (now - start < duration);
}

__device__ void cluster_barrier() {
  asm volatile("barrier.cluster.arrive;\n\tbarrier.cluster.wait;" ::: "memory");
}

/// Where `variable` lies in the shared memory of the cluster's block of that rank.
__device__ u32 in_block(const u32* variable, u32 rank) {
  u32 address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;"
      : "=r"(address)
      : "r"(static_cast<u32>(__cvta_generic_to_shared(variable))), "r"(rank));
  return address;
}

}  // namespace

/// One thread a block. Five results each: its rank, the cluster's size, the value read from the next
/// block, the value that the previous block stored here, and at rank 0 the sum of the cluster's values.
extern "C" __global__ void exchange_in_cluster(u32* out, const u32* in, u32 blocks) {
  __shared__ u32 own;
  __shared__ u32 received;
  __shared__ u32 sum;
  u32 rank;
  u32 size;
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(size));
  const u32 block = min((blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x, blocks - 1);
  const u32 value = in[block];

  // Late writers make a missing barrier show.
  linger(rank * 2000);
  own = value;
  received = 0;
  sum = 0;
  cluster_barrier();

  const u32 next = (rank + 1) % size;
  u32 read;
  asm volatile("ld.shared::cluster.u32 %0, [%1];" : "=r"(read) : "r"(in_block(&own, next)) : "memory");
  asm volatile("st.shared::cluster.u32 [%0], %1;" ::"r"(in_block(&received, next)), "r"(value) : "memory");
  asm volatile("red.relaxed.cluster.shared::cluster.add.u32 [%0], %1;" ::"r"(in_block(&sum, 0)), "r"(value)
               : "memory");
  cluster_barrier();

  const u32 results[] = {rank, size, read, received, sum};
  for (u32 i = 0; i < 5; ++i) out[block * 5 + i] = results[i];
}

/// A link of a chain that lets the next one start at its beginning (trigger 0), after its wait (1),
/// or only by ending (2). It writes late, so a next link that does not wait reads a stale value.
extern "C" __global__ void advance_dependent(volatile u64* state, u64 term, u32 trigger) {
  if (trigger == 0) asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
  asm volatile("griddepcontrol.wait;" ::: "memory");
  if (trigger == 1) asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
  const u64 before = *state;
  linger(50000);
  *state = before * 6364136223846793005ULL + term;
}
