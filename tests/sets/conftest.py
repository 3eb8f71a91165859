import numpy as np
import pytest

from partonic.sets import kkp
from partonic.sets.qcd import PARTONS

X = np.append(np.geomspace(0.05, 0.9, 14), 1.0)
Q = np.array([1.5, 5.0, 20.0, 100.0])


class ToySets:
    """Writes small sets as plain text, without the package's writer."""

    def __init__(self, folder):
        self.folder, self.count = folder, 0
        self.rng = np.random.default_rng(0)

    def hadron(self, ids=(-211, 211), valence=(-0.4, 0.4, 0), share=0.5):
        """A share of KKP's sum, with these asymmetries between d, u, s and their antiquarks."""
        values = share * kkp.kkp("NLO", ids).table(X, Q)
        for quark, asymmetry in enumerate(valence, 1):
            values[..., PARTONS.index(quark)] *= 1 + asymmetry
            values[..., PARTONS.index(-quark)] *= 1 - asymmetry
        return values

    def shifts(self, count, parameters=8):
        """Smooth relative changes of a few percent, each with that many free parameters."""
        waves = np.cos(np.arange(parameters) * np.pi * X[:, np.newaxis])
        sizes = 0.02 * self.rng.normal(size=(count, parameters))
        return (sizes @ waves.T)[..., np.newaxis, np.newaxis]

    def members(self, kind, count, parameters=8):
        """Member 0 and that many more."""
        central, shifts = self.hadron(), self.shifts(count, parameters)
        if kind == "hessian":  # lopsided by up to a factor of two, and bent
            sides = -(2 ** self.rng.uniform(-1, 1, (count // 2, 1, 1, 1)))
            shifts[1::2] = sides * shifts[::2] + 0.1 * shifts[1::2]
        if kind == "replicas":
            shifts -= shifts.mean(axis=0)
        return [central, *(central * (1 + shifts))]

    def write(self, members, header="", **info):
        self.count += 1
        name = f"toy{self.count}"
        (folder := self.folder / name).mkdir()
        info = {"NumMembers": len(members)} | info
        lines = [f"{key}: {value}\n" for key, value in info.items() if value is not None]
        (folder / f"{name}.info").write_text("".join(lines))
        for number, values in enumerate(members):
            rows = [X, Q, PARTONS, *values.reshape(-1, len(PARTONS))]
            table = "\n".join(" ".join(f"{value:.8g}" for value in row) for row in rows)
            text = f"{header}\nFormat: lhagrid1\n---\n{table}\n---\n"
            (folder / f"{name}_{number:04d}.dat").write_text(text)
        return str(folder)


@pytest.fixture
def toys(tmp_path):
    return ToySets(tmp_path)
