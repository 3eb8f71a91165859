"""The sums of a finished run, and the file that keeps them for an interrupted study."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from zipfile import BadZipFile

import numpy as np
from pydantic import BaseModel

from partonic.analysis.description import Analysis
from partonic.errors import InputError
from partonic.evaluation.filling import Scores
from partonic.evaluation.result import Evaluation
from partonic.events.provenance import Provenance
from partonic.histograms.sums import Sums
from partonic.numeric import Floats
from partonic.selection.cutflow import CutFlow

Arrays = dict[tuple[str, ...], Floats]
"""What a chunk gives. It adds."""


class RecordHeader(BaseModel):
    cutflow: CutFlow
    provenance: Provenance
    keys: list[tuple[str, ...]]


@dataclass(frozen=True)
class Record:
    arrays: Arrays
    cutflow: CutFlow
    provenance: Provenance

    def sums(self, *start: str) -> dict[str, Sums]:
        """Those whose key has one more part, by that part."""
        return {key[-1]: Sums(array) for key, array in self.arrays.items() if key[:-1] == start}

    def write(self, path: Path) -> None:
        header = RecordHeader(
            cutflow=self.cutflow, provenance=self.provenance, keys=list(self.arrays)
        )
        with path.open("wb") as file:
            np.savez_compressed(file, *self.arrays.values(), header=header.model_dump_json())

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                header = RecordHeader.model_validate(json.loads(str(stored["header"])))
                arrays = {key: stored[f"arr_{index}"] for index, key in enumerate(header.keys)}
        except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
            raise InputError(
                f"{path}: is damaged ({error}). Remove its folder, and that run is done again"
            ) from None
        return cls(arrays, header.cutflow, header.provenance)

    @classmethod
    def of_evaluation(cls, evaluation: Evaluation) -> Self:
        groups = {("score", *key): sums for key, sums in evaluation.scores.items()}
        arrays = {
            (*start, name): sums.moments
            for start, group in (groups | {("spectrum",): evaluation.spectra}).items()
            for name, sums in group.items()
        }
        for key, error in evaluation.statistical_errors.items():
            arrays["error", *key] = np.array(np.nan if error is None else error)
        return cls(arrays, evaluation.cutflow, evaluation.provenance)

    def as_evaluation(self, analysis: Analysis) -> Evaluation:
        """Of an independent run, in which every pair was scored."""
        scores: Scores = {
            (key[1], key[2]): self.sums(*key[:3]) for key in self.arrays if key[0] == "score"
        }
        errors: dict[tuple[str, str], float | None] = {
            (key[1], key[2]): float(error)
            for key, error in self.arrays.items()
            if key[0] == "error"
        }
        facts = self.cutflow.pairs.count, self.cutflow, self.provenance
        return Evaluation(analysis, "independent", *facts, scores, self.sums("spectrum"), errors)
