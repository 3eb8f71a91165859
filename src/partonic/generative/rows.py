"""The rows that generative models read: chunk by chunk, or all in memory."""

from collections.abc import Sequence

import numpy as np

from partonic.errors import InputError
from partonic.events.layout import Source
from partonic.generative.reading import Reading
from partonic.generative.sample import Sample
from partonic.parallel.runner import Runner
from partonic.pipeline.select import selected

MAX_NUMBERS = 100_000_000


def check_size(numbers: int, name: str) -> None:
    if numbers > MAX_NUMBERS:
        raise InputError(
            f"{name}: the rows hold over {MAX_NUMBERS:,} numbers, the limit for training. Give "
            "fewer events"
        )


def read_sample(
    sources: Sequence[Source],
    reading: Reading,
    values: Sequence[str],
    given: Sequence[str],
    runner: Runner,
) -> Sample:
    parts, numbers = [], 0
    for *_, pairs in selected(sources, reading.analysis, runner, "Reading"):
        pairs = pairs.with_truth() if pairs.truth.keys() & {*values, *given} else pairs
        rows = reading.table(pairs, values), reading.table(pairs, given)
        part = Sample(*rows, pairs.weight, pairs.event).merged()
        parts.append((part.values, part.given, part.weight, part.event))
        numbers += part.values.size + part.given.size + 2 * len(part)
        check_size(numbers, sources[0].origin.name)
    values_, given_, weight, event = map(np.concatenate, zip(*parts, strict=True))
    return Sample(values_, given_, weight, np.unique(event, return_inverse=True)[1])
