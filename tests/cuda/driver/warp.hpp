#pragma once

#include <optional>
#include <vector>

#include "kernel_abi.hpp"

namespace test_driver {

/// The _sync functions of one block, as PTX defines them from sm_70 on: a call waits for each thread of its
/// mask that has not exited to make the same call with the same mask, anywhere in the program.
class Warps {
 public:
  struct Call {
    WarpCall kind;
    unsigned mask;
    unsigned long value;
    unsigned lane;
  };

  void start_block(unsigned threads);
  void enter(unsigned thread, const Call& call);
  void exit(unsigned thread);
  [[nodiscard]] bool is_waiting(unsigned thread) const { return threads_[thread].call.has_value(); }
  [[nodiscard]] unsigned long result(unsigned thread) const { return threads_[thread].result; }

 private:
  struct Thread {
    bool has_exited = false;
    std::optional<Call> call;
    unsigned long result = 0;
  };

  void try_to_complete(unsigned thread);

  std::vector<Thread> threads_;
  bool has_calls_ = false;
};

/// Link::convert.
unsigned convert_as_ptx(const char* instruction, unsigned from);

}  // namespace test_driver
