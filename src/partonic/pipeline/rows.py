"""The rows that generative models read: chunk by chunk, or all in memory."""

from collections.abc import Sequence

import numpy as np

from partonic.errors import InputError
from partonic.events import Source
from partonic.generative.reading import Reading
from partonic.generative.sample import Sample
from partonic.numeric import Floats
from partonic.pipeline.selecting import selected
from partonic.runner import Runner
from partonic.selection.pairs import Pairs

MAX_NUMBERS = 100_000_000


def table(pairs: Pairs, names: Sequence[str]) -> Floats:
    columns = pairs.observables | pairs.truth
    return np.reshape([columns[name] for name in names], (len(names), len(pairs))).T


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
        part = Sample(table(pairs, values), table(pairs, given), pairs.weight, pairs.event).merged()
        parts.append((part.values, part.given, part.weight, part.event))
        numbers += part.values.size + part.given.size + 2 * len(part)
        if numbers > MAX_NUMBERS:
            raise InputError(
                f"{sources[0].origin.name}: the rows hold over {MAX_NUMBERS:,} numbers, the limit "
                "for training. Give fewer events"
            )
    values_, given_, weight, event = map(np.concatenate, zip(*parts, strict=True))
    return Sample(values_, given_, weight, np.unique(event, return_inverse=True)[1])
