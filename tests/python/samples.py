"""Small synthetic traces."""


def event(category, name, start, length, pid=10, tid=10, **args):
    return {
        "ph": "X",
        "cat": category,
        "name": name,
        "pid": pid,
        "tid": tid,
        "ts": 7_000_000 + start,
        "dur": length,
        "args": args,
    }


def point(phase, name, start, pid=10, tid=10, **fields):
    return {"ph": phase, "name": name, "pid": pid, "tid": tid, "ts": 7_000_000 + start, **fields}


def every_kind_of_event():
    """Self CPU: step 100, linear 20, addmm 50, launch 10 + 10, relu 10. Device: gemm 300, relu_kernel 50."""
    return {
        "schemaVersion": 1,
        "deviceProperties": [{"id": 0, "name": "Test GPU"}],
        "distributedInfo": {"rank": 3, "world_size": 4},
        "baseTimeNanoseconds": 1_700_000_000_000_000_000,
        "traceEvents": [
            point("M", "process_name", 0, tid=0, args={"name": "python"}),
            point("M", "thread_name", 0, args={"name": "main"}),
            event("user_annotation", "ProfilerStep#4", 0, 200),
            event("python_function", "model.py(3): forward", 5, 125),
            event("cpu_op", "aten::linear", 10, 80, **{"Input Dims": [[2, 3], [4, 3]], "External id": 1}),
            event("cpu_op", "aten::addmm", 20, 60),
            point("s", "fwdbwd", 20, cat="fwdbwd", id=1),
            event("cuda_runtime", "cudaLaunchKernel", 30, 10, correlation=1),
            point(
                "i",
                "[memory]",
                50,
                cat="cpu_instant_event",
                s="t",
                args={"Bytes": 64, "Total Allocated": 64, "Device Id": 0},
            ),
            event("cpu_op", "aten::relu", 100, 20),
            point("f", "fwdbwd", 100, cat="fwdbwd", id=1, bp="e"),
            event("cuda_runtime", "cudaLaunchKernel", 105, 10, correlation=2),
            event("kernel", "gemm", 50, 300, pid=0, tid=7, device=0, stream=7, correlation=1, grid=[2, 1, 1]),
            event("kernel", "relu_kernel", 330, 50, pid=0, tid=7, device=0, stream=7, correlation=2),
            event("gpu_user_annotation", "ProfilerStep#4", 50, 330, pid=0, tid=7),
            point("C", "power", 60, args={"watts": 71.5}),
            event("made_up", "new thing", 10, 5, tid=11, nested={"a": [1, None]}),
        ],
    }


def rocprof_run():
    """In rocprofv3's layout: a ROCTX range around a launch and a copy, and a mark."""

    def record(kind, operation, correlation, start, end, **fields):
        ids = {
            "kind": kind,
            "operation": operation,
            "thread_id": 9,
            "correlation_id": {"internal": correlation, "external": 0},
        }
        return {"size": 96, **ids, "start_timestamp": 10**12 + start, "end_timestamp": 10**12 + end, **fields}

    cpu, gpu = {"handle": 50}, {"handle": 51}
    dispatch = {
        "agent_id": gpu,
        "queue_id": {"handle": 2},
        "kernel_id": 4,
        "workgroup_size": {"x": 64, "y": 1, "z": 1},
        "grid_size": {"x": 256, "y": 1, "z": 1},
    }
    process = {
        "metadata": {"pid": 9},
        # The records may come before the tables that name them.
        "buffer_records": {
            "kernel_dispatch": [record(0, 0, 2, 3000, 9000, dispatch_info=dispatch, stream_id={"handle": 5})],
            "hip_api": [record(1, 0, 2, 1000, 2000), record(1, 1, 3, 2500, 2900)],
            "marker_api": [record(2, 1, 1, 0, 5000), record(2, 0, 4, 6000, 6000)],
            "memory_copy": [
                record(
                    3,
                    0,
                    3,
                    9000,
                    9500,
                    src_agent_id=cpu,
                    dst_agent_id=gpu,
                    bytes=4096,
                    stream_id={"handle": 5},
                )
            ],
        },
        "callback_records": {"counter_collection": [{"records": []}]},
        "agents": [
            {"id": cpu, "type": 1, "gpu_index": -1},
            {"id": gpu, "type": 2, "gpu_index": 1, "product_name": "AMD Test"},
        ],
        "kernel_symbols": [{"kernel_id": 4, "formatted_kernel_name": "gemm"}],
        "strings": {
            "buffer_records": [
                {"kind": "KERNEL_DISPATCH", "operations": []},
                {"kind": "HIP_RUNTIME_API", "operations": ["hipLaunchKernel", "hipMemcpyAsync"]},
                {"kind": "MARKER_CORE_RANGE_API", "operations": ["roctxMarkA", "roctxThreadRangeA"]},
                {"kind": "MEMORY_COPY", "operations": ["MEMORY_COPY_HOST_TO_DEVICE"]},
            ],
            "marker_api": [{"key": 1, "value": "forward"}, {"key": 4, "value": "checkpoint"}],
        },
    }
    return {"rocprofiler-sdk-tool": [process]}
