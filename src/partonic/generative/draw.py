"""Draws from a generative model: new events, or the truth behind each measured one."""

from itertools import groupby
from pathlib import Path

import awkward as ak

from partonic.analysis.loading import Config
from partonic.errors import whole_number
from partonic.generative.drawing import MAX_DRAWS, Drawing, Drawn, GenerativeLike
from partonic.parallel.runner import Runner
from partonic.pipeline.passes import DEFAULT_RUNNER, files_read
from partonic.read.drawn import RECORD_KEY
from partonic.read.formats.generator_record import TREE
from partonic.read.inputs import Inputs
from partonic.read.need import Need
from partonic.write.friend import friend_outputs, write_friend
from partonic.write.json_text import json_text
from partonic.write.outputs import PathLike, create_root, staged
from partonic.write.trees import write_tree

LEAST_QUANTILE_DRAWS = 39


def sample(
    model: GenerativeLike,
    data: Inputs | None = None,
    *,
    events: float | None = None,
    draws: int = 1,
    seed: int = 1,
    config: Config | None = None,
    allow_failed: bool = False,
    runner: Runner = DEFAULT_RUNNER,
) -> ak.Array:
    """Draw new events from a generative model, or unfold measured ones, in memory.

    Parameters
    ----------
    model
        The `model` in the result of a `learn_` function, or the path of its file.
    data
        The measured events, as for `select`. An unfolding needs them, and no other model takes
        them.
    events
        The number of new events. Every model but an unfolding needs it.
    draws
        The number of true rows that an unfolding draws for each measured row, up to 10,000.
    seed
        The random seed.
    config
        Changes to an unfolding's analysis, as for `predict`.
    allow_failed
        Whether to draw from a model that did not pass its checks.
    runner
        The `Runner` that does the work.

    Returns
    -------
    awkward.Array
        One record per row, with the learned columns, each particle's momentum and a `weight`. New
        events share the training sample's total weight, and draws share that of their measured row.
        Draws also have the given columns, `entry` and `event`. An ensemble adds `member`.

        If the unfolding was learned with `truth`, the weight also has the factor `purity` over
        `efficiency`, and `weight_prior_up` is the weight for the prior that the data suggest. The
        names of the given columns then begin with `measured_`.

    Raises
    ------
    InputError
        If the model cannot be read or did not pass its checks, the arguments do not suit its kind,
        or `data` is refused.
    """
    drawing = Drawing(model, data, config, seed, runner, allow_failed=allow_failed)
    return ak.concatenate(list(drawing.rows(events, draws)))


def write_sample(
    model: GenerativeLike,
    output: PathLike,
    data: Inputs | None = None,
    *,
    events: float | None = None,
    draws: int = 1,
    seed: int = 1,
    config: Config | None = None,
    allow_failed: bool = False,
    force: bool = False,
    runner: Runner = DEFAULT_RUNNER,
) -> Drawn:
    """Write what `sample` draws as the TTree `events`, in bounded memory.

    Parameters
    ----------
    model, data, events, draws, seed, config, allow_failed, runner
        As for `sample`.
    output
        The ROOT file to write.
    force
        Whether to replace outputs that exist.

    Returns
    -------
    Drawn
        It has the `paths`, the number of `rows` written, the number of measured rows that were
        `out_of_range` of the training, and the model's `failures`.

    Raises
    ------
    InputError
        As for `sample`, and if the output cannot be written.
    """
    drawing = Drawing(model, data, config, seed, runner, allow_failed=allow_failed)
    path = Path(output)
    with (
        staged([path], force=force, inputs=files_read(drawing.sources, config, model)) as drafts,
        create_root(drafts[path]) as directory,
    ):
        write_tree(directory, TREE, drawing.rows(events, draws))
        directory[RECORD_KEY] = drawing.sample_record()
    return drawing.drawn([path])


def write_quantiles(
    model: GenerativeLike,
    output: PathLike,
    data: Inputs,
    *,
    draws: int = 199,
    seed: int = 1,
    config: Config | None = None,
    allow_failed: bool = False,
    force: bool = False,
    runner: Runner = DEFAULT_RUNNER,
) -> Drawn:
    """Unfold measured events, and write each row's posterior quantiles as a friend tree.

    The quantiles are those at 2.5%, 16%, 50%, 84% and 97.5%. They hold for a pair that is no fake,
    and an unfolding that was learned with `truth` adds the chance of that as `Pair_purity`.

    Parameters
    ----------
    model, data, seed, config, allow_failed, runner
        As for `sample`. The model must be an unfolding.
    output
        A ROOT file or, for several inputs, a folder that gets one file for each.
    draws
        The number of draws behind each row's quantiles, from 39 to 10,000.
    force
        Whether to replace outputs that exist.

    Returns
    -------
    Drawn
        As for `write_sample`.

    Raises
    ------
    InputError
        As for `write_sample`.
    """
    whole_number("draws", draws, LEAST_QUANTILE_DRAWS, MAX_DRAWS)
    drawing = Drawing(model, data, config, seed, runner, Need.NOTHING, allow_failed=allow_failed)
    paths = friend_outputs([source.origin for source in drawing.sources], output)
    with staged(paths, force=force, inputs=files_read(drawing.sources, config, model)) as drafts:
        by_source = groupby(drawing.chunks(), lambda measured: measured.chunk.position)
        for (position, chunks), draft in zip(by_source, drafts.values(), strict=True):
            source = drawing.sources[position]
            quantiles = (drawing.quantiles(chunk, draws) for chunk in chunks)
            write_friend(draft, source.origin, quantiles, json_text(drawing.record([source])))
    return drawing.drawn(paths)
