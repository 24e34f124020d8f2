#pragma once

// Between the core and the adapter, which is compiled against the user's torch. Only plain data and functions
// cross, since the two may have different compilers and standard libraries.

#include <cstdint>

#include "record/switchboard.h"

extern "C" {

// Of `attach`.
constexpr unsigned kOpscopeShapes = 1;
constexpr unsigned kOpscopeFlops = 2;
constexpr unsigned kOpscopeAllThreads = 4;

/// Inputs are zigzag varints: `tag | count << 4`, then the values named here.
enum OpscopeInputTag : std::uint8_t {
  kOpscopeOther,
  /// The dtype, `count` sizes, then as many strides.
  kOpscopeTensor,
  /// The dtype and `count` sizes.
  kOpscopeUnstridedTensor,
  /// `count` inputs.
  kOpscopeTensorList,
  /// One value each. A double is given by its bits.
  kOpscopeInteger,
  kOpscopeDouble,
  kOpscopeBoolean,
  /// A scalar with no plain value.
  kOpscopeScalar,
  /// `count` inputs.
  kOpscopeScalarList,
};

struct OpscopeCore {
  const opscope::record::Switchboard* switchboard;
  /// An argument of the call that begins next.
  void (*add_detail)(unsigned slot, const char* key, const char* value, bool is_json);
};

struct OpscopeAdapter {
  /// Returns a handle for `detach`, which must be called on the same thread unless all threads are watched.
  std::uint64_t (*attach)(unsigned slot, unsigned options);
  /// Sends operators to a marker API instead of a session.
  std::uint64_t (*attach_markers)(void (*push)(const char*), void (*pop)());
  void (*detach)(std::uint64_t handle);
  /// Compiled code reports its kernels only while PyTorch has a profiler state, and allocations go to the
  /// thread's. These take those places and give them back.
  void (*hold_state)(bool shapes, bool memory);
  void (*release_state)();
  const char* (*dtype_name)(int dtype);
};

using OpscopeConnect = const OpscopeAdapter* (*)(OpscopeCore);
}
