#pragma once

// The markers library stands alone, because NVTX and ITT load it by path into any process that inherits
// their environment variables, with or without Python.

#include <cstdint>

extern "C" {

struct OpscopeMarkerSink {
  /// A `free` range need not nest, and may end on another thread.
  void (*begin)(const char* name, std::uint32_t token, bool free);
  void (*end)(std::uint32_t token, bool free);
  void (*mark)(const char* name);
};

struct OpscopeMarkers {
  /// Takes ROCTX's ranges, if its library is loaded. NVTX and ITT come by themselves.
  void (*take_roctx)();
  /// NVTX's own calls, for sending ranges out.
  void (*nvtx_push)(const char* name);
  void (*nvtx_pop)();
};

using OpscopeConnectMarkers = const OpscopeMarkers* (*)(const OpscopeMarkerSink*);
}
