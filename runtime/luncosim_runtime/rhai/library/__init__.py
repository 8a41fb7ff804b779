"""Rhai's standard functions. Importing a module here adds its functions to the `registry`."""

from luncosim_runtime.rhai.library import arrays, blobs, callbacks, general, maps, numbers, strings

__all__ = ["arrays", "blobs", "callbacks", "general", "maps", "numbers", "strings"]
