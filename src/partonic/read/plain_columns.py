"""Opens inputs for their plain columns, where no analysis describes beams or objects."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from partonic.analysis.description import Analysis
from partonic.analysis.mapping import CARTESIAN
from partonic.errors import InputError, nearest
from partonic.events.layout import Source
from partonic.read.formats.format import Opened
from partonic.read.inputs import Inputs, Opens, as_list, open_sources, open_table
from partonic.read.mapping.derived import DerivedTable
from partonic.read.mapping.members import has_momentum, members_of, owners
from partonic.read.need import Need


def open_columns(
    inputs: Inputs, analysis: Analysis, need: Need, particles: Mapping[str, str]
) -> list[Source]:
    """`particles` gives the file's object for each, such as `muon` or `Jet[0]`."""
    inputs = as_list(inputs)
    # A Path has an `open` too.
    if any(isinstance(item, Opens) and not isinstance(item, os.PathLike) for item in inputs):
        raise InputError("a generator needs an analysis. Give one with -c")
    opener = partial(open_table, adapt=partial(_with_momenta, particles, analysis))
    return open_sources(inputs, analysis, replace(need, plain_columns=True), opener=opener)


def _with_momenta(particles: Mapping[str, str], analysis: Analysis, opened: Opened) -> Opened:
    """With each particle's px, py and pz, and without what would be held against the beams."""
    table, format = opened
    components: dict[str, str] = {}
    for name, member in particles.items():
        owner = member.partition("[")[0]
        is_mapped = f"{name}_px" in analysis.input.branches
        if not (is_mapped or has_momentum(members_of(owner, table.columns))):
            raise InputError(
                f"{table.origin.name}: has no object or collection {owner!r} with a momentum. "
                f"{nearest(owner, owners(table.columns))}"
            )
        components |= {f"{name}_{field}": f"{member}.{field}" for field in CARTESIAN}
    return Opened(DerivedTable(table, components), replace(format, beams=None, final_ids=None))
