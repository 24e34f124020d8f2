"""What a recording is asked to record."""

from __future__ import annotations

import dataclasses
from typing import Literal

from torch.profiler import ProfilerActivity

from . import vendors

Source = Literal["native", "bridge"]


def is_native(activity: ProfilerActivity, source: Source | None) -> bool:
    vendor = vendors.vendor_of(activity)
    return source == "native" or (source is None and vendor is not None and vendor.is_proven)


@dataclasses.dataclass(frozen=True)
class Settings:
    activities: frozenset[ProfilerActivity]
    #: Asked for, but not on this machine.
    missing: tuple[str, ...] = ()
    record_shapes: bool = False
    profile_memory: bool = False
    with_stack: bool = False
    with_flops: bool = False
    with_modules: bool = False
    #: Otherwise the starting thread, and the threads that PyTorch runs its work on.
    all_threads: bool = False
    #: Of device work. None is each vendor's default.
    source: Source | None = None

    def describe_missing(self) -> str:
        rest = ", ".join(sorted(activity.name for activity in self.activities)) or "nothing"
        return f"{' and '.join(self.missing)} activity is not available on this machine; recording {rest}."

    @property
    def has_cpu(self) -> bool:
        return ProfilerActivity.CPU in self.activities

    @property
    def devices(self) -> frozenset[ProfilerActivity]:
        return self.activities - {ProfilerActivity.CPU}

    @property
    def native_devices(self) -> frozenset[ProfilerActivity]:
        return frozenset(activity for activity in self.devices if is_native(activity, self.source))
