"""The losses of the event GAN (arXiv:1907.03764), which with conditions is the fully conditional
GAN (arXiv:1912.00477), and of the subtraction GAN (arXiv:1912.08824).

Player 0 is the generator. A batch's rows hold whitened values, and then their conditions.
"""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from partonic.generative.networks import Perceptron, Weights
from partonic.generative.space import from_log_polar
from partonic.generative.training import Batches, Objective, built

PENALTY = 1e-3
"""λ_D"""
# Multiples of a resonance's width. They start wider still, so that a far peak is felt.
KERNEL_WIDTHS = (1.0, 8.0)
FIRST_WIDENING = 4.0
ONE_HOT = 0.1
NORMALISATION = 10.0
KERNELS: dict[str, Callable[[jax.Array], jax.Array]] = {
    "breit-wigner": lambda squared: 1 / (1 + 4 * squared),
    "gaussian": lambda squared: jnp.exp(-squared / 2),
}


def discriminator_loss(
    logit: Callable[[jax.Array], jax.Array], true: jax.Array, generated: jax.Array, shares: Any
) -> jax.Array:
    """Cross entropy + (λ_D / 2) [⟨(1 − D)² |∇f|²⟩_true + ⟨D² |∇f|²⟩_generated], D = sigmoid(f).

    `shares` weight the generated rows, and add up to 1.
    """

    def losses(rows: jax.Array, sign: int) -> Any:
        logits, gradients = jax.vmap(jax.value_and_grad(logit))(rows)
        penalty = jax.nn.sigmoid(-sign * logits) ** 2 * jnp.sum(gradients**2, axis=1)
        return jax.nn.softplus(-sign * logits) + PENALTY / 2 * penalty

    return jnp.mean(losses(true, 1)) + jnp.sum(shares * losses(generated, -1))


def generator_loss(
    logit: Callable[[jax.Array], jax.Array], generated: jax.Array, shares: Any
) -> jax.Array:
    """−⟨log D⟩"""
    return jnp.sum(shares * jax.nn.softplus(-jax.vmap(logit)(generated)))


def mmd_squared(true: jax.Array, generated: jax.Array, widths: Any, kernel: str) -> jax.Array:
    """⟨k(t, t′)⟩ + ⟨k(g, g′)⟩ − 2 ⟨k(t, g)⟩, for the sum k of the kernels of these widths."""

    def mean(first: jax.Array, second: jax.Array) -> jax.Array:
        squared = (first[:, jnp.newaxis] - second) ** 2
        return jnp.mean(sum(KERNELS[kernel](squared / width**2) for width in widths))

    return mean(true, true) + mean(generated, generated) - 2 * mean(true, generated)


def _affine(rows: jax.Array, matrix: Any) -> Any:
    return rows @ matrix[:-1] + matrix[-1]


class View(eqx.Module):
    """What a discriminator sees of a row: an azimuth only by its cosine and sine."""

    to_azimuths: Any
    columns: tuple[int, ...] = eqx.field(static=True)

    def logit(self, shape: Perceptron, weights: Weights) -> Callable[[jax.Array], jax.Array]:
        network = built(shape, weights)

        def logit(row: jax.Array) -> Any:
            others = row[np.setdiff1d(np.arange(len(row)), np.array(self.columns, int))]
            azimuths = _affine(row, self.to_azimuths)
            return network(jnp.concatenate([others, jnp.cos(azimuths), jnp.sin(azimuths)]))[0]

        return logit


class Peaks(eqx.Module):
    """Resonances whose masses are among a row's values."""

    restoring: Any
    """From a row to those values."""
    widths: Any
    kernel: str = eqx.field(static=True, kw_only=True)

    def _masses(self, rows: jax.Array) -> Any:
        return _affine(rows, self.restoring).T

    def discrepancy(self, true: jax.Array, generated: jax.Array, done: Any) -> Any:
        widening = FIRST_WIDENING ** jnp.maximum(1 - 2 * done, 0)
        peaks = zip(self._masses(true), self._masses(generated), self.widths, strict=True)
        return sum(
            mmd_squared(one, other, [k * widening * width for k in KERNEL_WIDTHS], self.kernel)
            for one, other, width in peaks
        )


class Resonances(Peaks):
    """Their masses follow from the particles' log pT, η and φ, which `restoring` gives."""

    masses: Any
    members: Any
    """Per resonance, 1 for each of its particles."""

    def _masses(self, rows: jax.Array) -> Any:
        momenta = from_log_polar(_affine(rows, self.restoring).reshape(len(rows), -1, 3), jnp)
        energies = jnp.sqrt(jnp.sum(momenta**2, axis=-1) + self.masses**2)
        squared = (energies @ self.members.T) ** 2 - jnp.sum((self.members @ momenta) ** 2, axis=-1)
        return jnp.sqrt(jnp.maximum(squared, 1e-6)).T


class EventGame(Objective):
    generator: Perceptron = eqx.field(static=True)
    discriminator: Perceptron = eqx.field(static=True)
    view: View
    resonances: Peaks | None
    mmd: Any
    """λ_G"""

    def loss(self, player: int, weights: Any, batches: Batches, key: Any, done: Any) -> jax.Array:
        true, size = batches[0], self.generator.outputs
        conditions = true[:, size:]
        noise = jax.random.normal(key, (len(true), self.generator.inputs - conditions.shape[1]))
        values = jax.vmap(built(self.generator, weights[0]))(jnp.hstack([noise, conditions]))
        generated = jnp.hstack([values, conditions])
        logit = self.view.logit(self.discriminator, weights[1])
        if player == 1:
            return discriminator_loss(logit, true, generated, 1 / len(true))
        loss = generator_loss(logit, generated, 1 / len(true))
        if self.resonances:
            loss += self.mmd * self.resonances.discrepancy(true, generated, done)
        return loss


class SubtractionGame(Objective):
    """The generator's last output is the logit of c_S, the class of the subtracted sample.

    Player 1 compares all generated rows with the base sample, and player 2 those weighted by c_S
    with the subtracted one.
    """

    generator: Perceptron = eqx.field(static=True)
    discriminator: Perceptron = eqx.field(static=True)
    view: View
    subtracted_share: Any
    """σ_S / σ_B"""

    def loss(self, player: int, weights: Any, batches: Batches, key: Any, done: Any) -> jax.Array:
        noise = jax.random.normal(key, (len(batches[0]), self.generator.inputs))
        outputs = jax.vmap(built(self.generator, weights[0]))(noise)
        generated, subtracted = outputs[:, :-1], jax.nn.sigmoid(outputs[:, -1])
        shares = (1 / len(noise), subtracted / subtracted.sum())
        logits = [self.view.logit(self.discriminator, item) for item in weights[1:]]
        if player:
            which = player - 1
            return discriminator_loss(logits[which], batches[which], generated, shares[which])
        fooling = [generator_loss(f, generated, s) for f, s in zip(logits, shares, strict=True)]
        one_hot = jnp.mean(jnp.minimum(subtracted, 1 - subtracted) ** 2)
        normalisation = (subtracted.mean() - self.subtracted_share) ** 2
        return fooling[0] + fooling[1] + ONE_HOT * one_hot + NORMALISATION * normalisation  # type: ignore[no-any-return]
