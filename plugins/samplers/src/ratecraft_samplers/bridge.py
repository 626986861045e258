"""A library's sampler as a component."""

from typing import ClassVar, Literal

import numpy as np

from ratecraft.sampling import Posterior, Sampler, State


class Emcee(Sampler):
    """The ensemble sampler of the `emcee` library. Each walker is a chain."""

    name: ClassVar[str] = "emcee"

    move: Literal["stretch", "differential"] = "stretch"
    """emcee's `StretchMove` or its `DEMove`."""

    def begin(self, posterior: Posterior) -> State:
        """An ensemble needs more walkers than twice the parameters."""
        points = posterior.starts(max(self.chains, 2 * posterior.size + 2))
        return {"points": points, "log_density": posterior.log_density(points)}

    def step(self, posterior: Posterior, state: State) -> None:
        import emcee

        move = emcee.moves.StretchMove() if self.move == "stretch" else emcee.moves.DEMove()
        model = emcee.model.Model(
            log_prob_fn=None,
            compute_log_prob_fn=lambda points: (posterior.log_density(points), None),
            map_fn=map,
            random=np.random.RandomState(posterior.rng.bit_generator),
        )
        moved, _ = move.propose(model, emcee.State(state["points"], state["log_density"]))
        state |= {"points": moved.coords, "log_density": moved.log_prob}
