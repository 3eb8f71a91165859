"""A trained generative model, how it draws, and its file."""

import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.special import ndtr

from partonic.analysis.table import Positive, Table
from partonic.errors import InputError
from partonic.events.provenance import Provenance
from partonic.generative.corrections import MatchedShares
from partonic.generative.flow import Flow, features
from partonic.generative.gan import Gan
from partonic.generative.prior import DRAWS_PER_ROW, PriorResponse, UnfoldedRows
from partonic.generative.reading import Reading
from partonic.generative.residuals import Residuals
from partonic.generative.sample import Draws, Sample
from partonic.generative.settings import LearnSettings, Task
from partonic.generative.space import Space
from partonic.numeric import Bools, Floats
from partonic.reconstruct.state import Array
from partonic.write.documents import read_document, write_document
from partonic.write.outputs import PathLike

log = logging.getLogger(__name__)

FORMAT_VERSION = 3
CHUNK_ROWS = 65_536
EVENT_ROWS = (4096, 16_000)
"""The fewest and the most new events that are tried at once."""

Member = Annotated[Flow | Gan, Field(discriminator="kind")]


class Committee(Table):
    """The ensemble of flows or GANs that share the draws."""

    space: Space
    given: Space
    members: Annotated[tuple[Member, ...], Field(min_length=1)]
    residuals: Residuals | None = None
    """With these, the members give its coordinates as plain columns. Format 1 has none."""
    corrections: tuple[MatchedShares, ...] = ()
    """One for each member, if the unfolding was learned from both levels of a simulation."""

    def alone(self, position: int) -> Self:
        """Of one member."""
        one = slice(position, position + 1)
        parts = {"members": self.members[one], "corrections": self.corrections[one]}
        return self.model_copy(update=parts)

    def _noise(self, rows: int, random: np.random.Generator) -> Floats:
        # Row by row from one stream, so that the draws do not depend on the chunks.
        return random.standard_normal((rows, 1 + max(item.noise for item in self.members)))

    def _attempt(self, given: Floats, noise: Floats) -> tuple[Draws, Bools]:
        member = np.minimum(ndtr(noise[:, 0]) * len(self.members), len(self.members) - 1)
        member = member.astype(np.int64)
        values, keep = np.empty((len(given), len(self.space.names))), np.empty(len(given), bool)
        spaces, rows = (self.space, self.given), given
        if self.residuals:
            rows = self.residuals.conditions(self.space, self.given, given)
            spaces = Space.plain(values.shape[1]), Space.plain(rows.shape[1])
        for position, item in enumerate(self.members):
            of_member = member == position
            values[of_member], keep[of_member] = item.generate(
                *spaces, rows[of_member], noise[of_member, 1 : 1 + item.noise]
            )
        if self.residuals:
            values = self.residuals.values(self.space, self.given, values, given)
        if not np.isfinite(values).all():
            raise InputError("the model gives numbers that are not finite. Try another seed")
        return Draws(values, member), keep

    def events(
        self, count: int, random: np.random.Generator, mapper: Callable[..., Any] = map
    ) -> Iterator[Draws]:
        """Unweighted events in chunks. A `mapper` may work on several of them at once."""
        fewest, most = EVENT_ROWS
        while count > 0:
            sizes = (min(max(left, fewest), most) for left in range(count, 0, -most))
            noises = (self._noise(size, random) for size in sizes)
            for draws, keep in mapper(lambda noise: self._attempt(noise[:, :0], noise), noises):
                if not keep.any():
                    raise InputError("the GAN subtracts all of its events. Use the flow")
                kept = np.flatnonzero(keep)[:count]
                count -= len(kept)
                yield Draws(draws.values[kept], draws.member[kept])

    def unfold(
        self, given: Floats, draws: int, random: np.random.Generator
    ) -> Iterator[tuple[slice, Draws]]:
        """For the given rows in chunks, each row's draws one after the other."""
        step = max(CHUNK_ROWS // draws, 1)
        for start in range(0, max(len(given), 1), step):
            rows = slice(start, start + step)
            repeated = given[rows].repeat(draws, axis=0)
            yield rows, self._attempt(repeated, self._noise(len(repeated), random))[0]

    def unfolded(self, given: Floats, draws: int, random: np.random.Generator) -> Floats:
        """All the values that `unfold` gives, in memory."""
        return np.concatenate([chunk.values for _, chunk in self.unfold(given, draws, random)])

    def purity(self, given: Floats) -> Floats:
        """The members' mean."""
        purities = [item.purity(self.given, given) for item in self.corrections]
        return np.asarray(np.mean(purities, axis=0))

    def shares(self, given: Floats, drawn: Draws) -> tuple[Floats, Floats]:
        """The purity and the efficiency of each draw. `given` has a row for each."""
        purity, efficiency = np.empty((2, len(given)))
        for position, item in enumerate(self.corrections):
            of_member = drawn.member == position
            purity[of_member] = item.purity(self.given, given[of_member])
            efficiency[of_member] = item.efficiency(self.space, drawn.values[of_member])
        return purity, efficiency

    def without_fakes(
        self, measured: Sample, random: np.random.Generator
    ) -> Iterator[UnfoldedRows]:
        """What is compared to find the change of the prior, in chunks."""
        for rows, drawn in self.unfold(measured.given, DRAWS_PER_ROW, random):
            part = measured[rows]
            yield UnfoldedRows(part.weighted(part.weight * self.purity(part.given)), drawn.values)


class GenerativeModel(Table):
    """What `learn` makes and `sample` draws from."""

    format: Literal["partonic-generative"] = "partonic-generative"
    format_version: int = FORMAT_VERSION
    task: Task
    settings: LearnSettings
    reading: Reading
    provenance: Provenance
    subtracted: Provenance | None
    total: Positive
    """The sum of the weights, which a generated sample has too."""
    failures: tuple[str, ...]
    """What its report found wrong."""
    given_ranges: Array
    """The lowest and the highest value in training of each of the `given_measures`."""
    ensemble: Committee
    probes: tuple[Array, ...]
    """Some outputs of each network, which show that the code still means the same by it."""
    truth: Reading | None = None
    """The particle level, if both levels were selected. Then `reading` is the detector level."""
    prior: PriorResponse | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        expected = len(self.ensemble.members) if self.truth else 0
        if len(self.ensemble.corrections) != expected or bool(self.prior) != bool(self.truth):
            raise ValueError("its corrections do not match its particle level")
        return self

    def in_range(self, given: Floats) -> Bools:
        lower, upper = self.given_ranges
        measures = given_measures(self.ensemble.given, given)
        return np.asarray(np.all((measures >= lower) & (measures <= upper), axis=1))

    @property
    def verdict(self) -> str:
        """For a model with failures."""
        more = f", and {len(self.failures) - 1} more" if self.failures[1:] else ""
        return f"FAILED its checks on held-out events: {self.failures[0]}{more}"

    def warn_of_failures(self, name: str) -> None:
        if self.failures:
            log.warning(f"{name} {self.verdict}")

    def write(self, path: Path) -> None:
        write_document(self, path)


def given_measures(given: Space, rows: Floats) -> Floats:
    """The given columns, and what follows from particles, such as their masses."""
    return np.hstack([rows, features(given, rows)[:, len(given.columns) :]])


def probes_of(ensemble: Committee) -> tuple[Floats, ...]:
    networks = [item.network for item in ensemble.members if item.network]
    for item in ensemble.corrections:
        networks += [item.of_detected.classifier.network, item.of_true.classifier.network]
    return tuple(network.probe() for network in networks)


def read_generative(path: PathLike) -> GenerativeModel:
    with read_document(path, "generative", FORMAT_VERSION, "learn") as document:
        model = GenerativeModel.model_validate(document | {"format_version": FORMAT_VERSION})
        # One trial shows whether all the shapes fit together.
        rows = model.given_ranges[:, : len(model.ensemble.given.names)].repeat(16, axis=0)
        model.in_range(rows)
        ensemble, random = model.ensemble, np.random.default_rng(0)
        _, drawn = next(ensemble.unfold(rows, 1, random))
        if model.prior:
            ensemble.shares(rows, drawn)
            measured = Sample(rows[:, :0], rows, np.ones(len(rows)), np.arange(len(rows)))
            change = model.prior.change(ensemble.space, ensemble.without_fakes(measured, random))
            change.ratio(drawn.values)
        for stored, found in zip(model.probes, probes_of(model.ensemble), strict=True):
            if not np.allclose(stored, found, rtol=1e-2, atol=1e-2):
                raise ValueError("this installation evaluates its networks differently")
        return model
