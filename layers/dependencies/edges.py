"""Which chunk waits for which. Each chunk is an id and the frame numbers that it holds."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

Chunks = Sequence[tuple[int, list[int]]]


def frame_by_frame(waiting: Chunks, upstream: Chunks) -> Iterator[tuple[int, int]]:
    """Exactly the chunks that hold the same frame numbers."""
    holder = {number: chunk_id for chunk_id, numbers in upstream for number in numbers}
    for chunk_id, numbers in waiting:
        for on_id in {holder[number] for number in numbers if number in holder}:
            yield chunk_id, on_id


def previous_frame(waiting: Chunks, upstream: Chunks) -> Iterator[tuple[int, int]]:
    """The last chunk, in numeric order, that starts before the waiting one does."""
    ordered = sorted((min(numbers), chunk_id) for chunk_id, numbers in upstream)
    starts = [start for start, _ in ordered]
    for chunk_id, numbers in waiting:
        if earlier := bisect_left(starts, min(numbers)):
            yield chunk_id, ordered[earlier - 1][1]
