"""The rank, world size and groups of this process, as PyTorch's traces give them."""

import contextlib
import os

import torch


def describe() -> dict[str, object]:
    """As much of `distributedInfo` as is known now."""
    info: dict[str, object] = {}
    rank, world_size = os.environ.get("RANK", ""), os.environ.get("WORLD_SIZE", "")
    if rank.isdecimal() and world_size.isdecimal():
        info = {"rank": int(rank), "world_size": int(world_size)}
    distributed = torch.distributed
    if distributed.is_available() and distributed.is_initialized():
        # These fail in turn while a group is being made or destroyed.
        with contextlib.suppress(LookupError, ValueError, RuntimeError):
            info["rank"] = distributed.get_rank()
            info["world_size"] = distributed.get_world_size()
            info["backend"] = str(distributed.get_backend())
            info["pg_count"] = distributed.get_pg_count()
            info["pg_config"] = distributed.distributed_c10d._get_all_pg_configs()
    return info
