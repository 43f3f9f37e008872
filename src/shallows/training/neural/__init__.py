"""Fitting the deep models, which need PyTorch."""

from shallows.base.pytorch import let_idle_threads_sleep

let_idle_threads_sleep()  # Several of these modules import PyTorch as they load.
