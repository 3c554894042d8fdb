// One process on each node, with all of its GPUs: all_reduce FIRST_RANK GPUS RANKS. They meet at NCCL_COMM_ID.
#include <cuda_runtime.h>
#include <nccl.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

#define MUST(call, describe)                                            \
  if (const auto status = (call)) {                                     \
    std::fprintf(stderr, "error: %s: %s\n", #call, describe(status));   \
    std::exit(1);                                                       \
  }

const size_t COUNT = 1 << 24;
const int TIMED_ROUNDS = 5;

struct Rank {
  ncclComm_t communicator;
  int *given, *sums;
};

// Whole numbers, so that the order of the additions changes nothing.
int value(size_t place, int rank) { return static_cast<int>(place % 7) + rank; }

void all_reduce(const std::vector<Rank>& ranks) {
  MUST(ncclGroupStart(), ncclGetErrorString)
  for (size_t gpu = 0; gpu < ranks.size(); ++gpu) {
    const Rank& rank = ranks[gpu];
    MUST(cudaSetDevice(gpu), cudaGetErrorString)
    MUST(ncclAllReduce(rank.given, rank.sums, COUNT, ncclInt, ncclSum, rank.communicator, nullptr), ncclGetErrorString)
  }
  MUST(ncclGroupEnd(), ncclGetErrorString)
  for (size_t gpu = 0; gpu < ranks.size(); ++gpu) {
    MUST(cudaSetDevice(gpu), cudaGetErrorString)
    MUST(cudaDeviceSynchronize(), cudaGetErrorString)
  }
}

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const int first = std::atoi(argv[1]), gpus = std::atoi(argv[2]), everyone = std::atoi(argv[3]);
  const size_t bytes = COUNT * sizeof(int);
  std::vector<Rank> ranks(gpus);
  std::vector<int> values(COUNT);
  for (int gpu = 0; gpu < gpus; ++gpu) {
    for (size_t place = 0; place < COUNT; ++place) values[place] = value(place, first + gpu);
    MUST(cudaSetDevice(gpu), cudaGetErrorString)
    MUST(cudaMalloc(&ranks[gpu].given, bytes), cudaGetErrorString)
    MUST(cudaMalloc(&ranks[gpu].sums, bytes), cudaGetErrorString)
    MUST(cudaMemcpy(ranks[gpu].given, values.data(), bytes, cudaMemcpyHostToDevice), cudaGetErrorString)
  }

  ncclUniqueId id;
  MUST(ncclGetUniqueId(&id), ncclGetErrorString)
  MUST(ncclGroupStart(), ncclGetErrorString)
  for (int gpu = 0; gpu < gpus; ++gpu) {
    MUST(cudaSetDevice(gpu), cudaGetErrorString)
    MUST(ncclCommInitRank(&ranks[gpu].communicator, everyone, id, first + gpu), ncclGetErrorString)
  }
  MUST(ncclGroupEnd(), ncclGetErrorString)

  // The first round also makes the connections.
  all_reduce(ranks);
  const auto start = std::chrono::steady_clock::now();
  for (int round = 0; round < TIMED_ROUNDS; ++round) all_reduce(ranks);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;

  for (int gpu = 0; gpu < gpus; ++gpu) {
    MUST(cudaSetDevice(gpu), cudaGetErrorString)
    MUST(cudaMemcpy(values.data(), ranks[gpu].sums, bytes, cudaMemcpyDeviceToHost), cudaGetErrorString)
    for (size_t place = 0; place < COUNT; ++place) {
      if (values[place] != value(place, 0) * everyone + everyone * (everyone - 1) / 2) {
        std::fprintf(stderr, "error: GPU %d has a wrong sum at %zu\n", gpu, place);
        return 1;
      }
    }
  }
  for (const Rank& rank : ranks) ncclCommDestroy(rank.communicator);
  std::printf("summed correctly over %d GPUs, 64 MiB at %.1f GB/s\n", everyone, TIMED_ROUNDS * bytes / taken.count() / 1e9);
}
