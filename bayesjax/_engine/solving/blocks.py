"""How many rows are computed at once.

Blocks keep memory flat, and come in a few fixed sizes, so that a new batch size compiles nothing.
"""

import functools

import jax

# A block on a CPU takes a few milliseconds: long enough to hide the call, and within the cache.
_CPU_OPERATIONS = 2**25
# A block of this many takes about as long as its call, so it may be mostly padding.
_SHORT_OPERATIONS = 2**23
_LARGEST_ON_CPU = 2**17
# The most numbers of one input in a block, for it to stay in the cache.
_CACHED_NUMBERS = 2**17
# Rows so cheap that a block holds this many compile in a moment, so blocks can come in many sizes.
_CHEAP_BLOCK = 2**15
_SMALLEST_CHEAP_BLOCK = 128
_SMALL_ON_ACCELERATOR, _LARGEST_ON_ACCELERATOR = 2**12, 2**24
# No operation keeps more than its result, a float64, and most keep nothing once they are fused.
_BYTES_PER_OPERATION = 8
_UNKNOWN_MEMORY = 2**33
#: Looking a row up in a table takes no more operations than this.
LOOKUP_WORK = 64


def largest_block(work: int, device: jax.Device) -> int:
    """The rows in a full block, for rows of `work` operations each."""
    if device.platform == "cpu":
        return _power_of_two(min(_CPU_OPERATIONS // work, _LARGEST_ON_CPU))
    room = _memory(device) // 4 // (_BYTES_PER_OPERATION * work)
    return _power_of_two(min(room, _LARGEST_ON_ACCELERATOR))


def block_size(rows: int, work: int, device: jax.Device, width: int = 1) -> int:
    """The size of the blocks for a batch. A short batch is padded, and a last block overlaps.

    `width` is the most numbers that one input has in a row, such as a sample's observations.
    """
    size = largest_block(work, device)
    if device.platform != "cpu":
        # With four blocks or more, the overlap adds at most a quarter.
        while size > (_SMALL_ON_ACCELERATOR if rows <= _SMALL_ON_ACCELERATOR else rows // 4):
            size //= 4
    elif size < _CHEAP_BLOCK:
        size = size if rows >= 4 * size else max(size // 8, 1)
    else:
        while size >= 4 * max(rows, _SMALLEST_CHEAP_BLOCK) or (
            rows < 2 * size and size * work > _SHORT_OPERATIONS
        ):
            size //= 4
        size = min(size, _power_of_two(_CACHED_NUMBERS // max(width, 1)))
    return size


def _power_of_two(limit: int) -> int:
    """The largest that is within the limit, and at least 1."""
    return 1 << (max(limit, 1).bit_length() - 1)


@functools.cache
def _memory(device: jax.Device) -> int:
    return (device.memory_stats() or {}).get("bytes_limit", _UNKNOWN_MEMORY)
