"""Where the networks run: on a GPU if JAX has one, and otherwise on two cores at once."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import jax
from jax.sharding import Mesh, PartitionSpec
from platformdirs import user_cache_dir

# XLA runs operations this small on one core, so each batch is cut in two, for two CPU "devices".
CPU_PARTS = 2

CPU_OPTIONS = {
    "xla_cpu_prefer_vector_width": 512,  # bits: use AVX-512 where the processor has it
    # By default XLA aborts if one half waits 40 s for the other, as when a laptop sleeps.
    "xla_cpu_collective_call_terminate_timeout_seconds": 30 * 86_400,
}

AXIS = "part"

# The cache of compiled networks has at most this size, and takes those that compile this slowly.
CACHE_BYTES, CACHED_SECONDS = 200_000_000, 0.1

# Two threads that reached the devices in different orders would wait for each other for ever.
_launching = threading.Lock()

# This fails if the caller has already used JAX. The parts then run in turn, with the same result.
with suppress(RuntimeError):
    _devices = max(CPU_PARTS, jax.config.values["jax_num_cpu_devices"])
    jax.config.update("jax_num_cpu_devices", _devices)

# Compiled networks are kept between runs, unless the caller has chosen a folder for JAX already.
# With a limit on its size, JAX also locks the folder, so that two runs can share it.
if jax.config.values["jax_compilation_cache_dir"] is None:
    with suppress(OSError):  # without a writable folder, each run compiles anew
        _folder = user_cache_dir("offing", appauthor=False, ensure_exists=True)
        jax.config.update("jax_compilation_cache_dir", _folder)
        jax.config.update("jax_compilation_cache_max_size", CACHE_BYTES)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", CACHED_SECONDS)


@cache
def parts() -> int:
    """The number of parts into which each batch is cut."""
    return CPU_PARTS if jax.default_backend() == "cpu" else 1


def nth_device(number: int) -> Any:
    """A device for each of several networks that train at once. They share if there are too few."""
    return jax.devices()[number % parts()]


def compile_in_parts(function: Callable[..., Any], *, shared_result: bool) -> Callable[..., Any]:
    """Compile `function(state, data)`, where data is (step, part, ...) and parts run side by side.

    The result is the same on all devices if `shared_result`, and otherwise (step, part, ...) too.
    """
    whole, split = PartitionSpec(), PartitionSpec(None, AXIS)
    sharded = jax.shard_map(
        function,
        mesh=Mesh(jax.devices()[: parts()], AXIS),
        in_specs=(whole, split),
        out_specs=whole if shared_result else split,
        check_vma=False,
    )
    compiled = jax.jit(sharded, compiler_options=CPU_OPTIONS if parts() > 1 else None)

    def one_thread_at_a_time(*arguments: Any) -> Any:
        with _launching:
            return compiled(*arguments)

    return one_thread_at_a_time
