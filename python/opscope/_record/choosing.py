"""Holds what the user asks for against what this machine can record."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import Any

import torch
from torch.profiler import ProfilerActivity

from . import graph_watch, vendors
from .settings import Settings, Source, is_native


def supported_activities() -> set[ProfilerActivity]:
    """What this machine can record. `ProfilerActivity.CUDA` covers ROCm."""

    def is_present(activity: ProfilerActivity) -> bool:
        device = getattr(torch, activity.name.lower(), None)
        return device is None or bool(device.is_available())

    return {activity for activity in torch.profiler.supported_activities() if is_present(activity)}


def open_native_sources(activities: list[ProfilerActivity] | None, source: Source | None) -> None:
    """Must come before PyTorch is asked for devices: that starts HIP, and then AMD takes no more tools."""
    for vendor in vendors.VENDORS:
        is_asked = activities is None or vendor.activity in activities
        if vendor.is_built_in and is_asked and is_native(vendor.activity, source):
            tracer = vendors.open_tracer(vendor.activity)
            if vendor.activity == ProfilerActivity.CUDA and not isinstance(tracer, str):
                graph_watch.install()


def choose_settings(
    activities: Iterable[ProfilerActivity] | None, source: Source | None = None, **options: Any
) -> Settings:
    if source not in (None, "native", "bridge"):
        raise ValueError(f"source should be native or bridge, not {source!r}")
    chosen = None if activities is None else list(activities)
    open_native_sources(chosen, source)
    supported = supported_activities()
    asked = list(supported) if chosen is None else chosen
    if not asked:
        raise ValueError("activities is empty; leave it out to record all that this machine has")
    if not all(isinstance(activity, ProfilerActivity) for activity in asked):
        raise TypeError("activities takes only ProfilerActivity values")
    missing = tuple(sorted({activity.name for activity in asked if activity not in supported}))
    settings = Settings(frozenset(supported.intersection(asked)), missing, source=source, **options)
    if missing:
        warnings.warn(f"opscope: {settings.describe_missing()}", stacklevel=3)
    return settings
