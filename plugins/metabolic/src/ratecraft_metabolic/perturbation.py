"""The perturbation step."""

from typing import Any, ClassVar

from pydantic import Field, JsonValue

from ratecraft import registry
from ratecraft.errors import InputError, listing, suggest
from ratecraft.expression import symbols
from ratecraft.parameters import EstimatedParameter
from ratecraft.result import StepResult
from ratecraft.step import Context, Step
from ratecraft.study import Study
from ratecraft_metabolic.coefficients import activity, with_activities
from ratecraft_metabolic.inference import Condition, infer, log_normal
from ratecraft_metabolic.network import Network
from ratecraft_metabolic.objective import SteadyState
from ratecraft_metabolic.perturbation_result import report
from ratecraft_metabolic.sites import Contrast

_NORMAL_NAMES = {"normal", "control", "ctrl", "wildtype", "wt", "untreated", "reference"}
_WIDEST_FOLD = 1e6
# The gradient comes with the value. Each chain must be long for R-hat to pass, so few are best.
_SAMPLING: dict[str, JsonValue] = {"sampler": "hmc", "chains": 4}


class Perturbation(Step):
    """Finds the enzymes whose activity differs between the normal condition and each other one."""

    name: ClassVar[str] = "perturbation"

    normal: str | None = Field(None, coerce_numbers_to_str=True)
    """The condition to compare with. By default the one named `normal`, `control` or the like."""
    enzymes: tuple[str, ...] | None = Field(None, min_length=1)
    """Reactions, or estimated parameters. By default the latter if rates read any, else all."""
    margin: float = Field(1.2, ge=1, allow_inf_nan=False)
    """The least fold change, up or down, that counts as a change."""
    threshold: float = Field(0.99, gt=0.5, lt=1)
    """The probability of such a change at which an enzyme is called a site."""
    level: float = Field(0.95, gt=0, lt=1)
    """Of the credible intervals."""
    prior_fold: float = Field(10, gt=1, allow_inf_nan=False)
    """The factor between a reaction's activity and the model's that is one prior deviation."""
    sample: dict[str, JsonValue] = {}
    """Options of the `sample` step, for each condition's posterior. The sampler is `hmc`."""

    @property
    def _sampling(self) -> dict[str, JsonValue]:
        return self.sample if "sampler" in self.sample else _SAMPLING | self.sample

    def check(self, context: Context) -> None:
        if not isinstance(context.assembly.objective, SteadyState):
            raise InputError("the step `perturbation` needs `objective: steady-state`")
        registry.create(Step, "sample", self._sampling)
        self._conditions(context.assembly.study)
        self._enzymes(context.assembly.study)

    def run(self, context: Context) -> StepResult:
        study = context.assembly.study
        names, enzymes = self._conditions(study), self._enzymes(study)
        study = self._estimating(study, [one for one, own in enzymes.items() if own != one])
        varied = list(enzymes.values())
        inferred: list[Condition] = []
        for name in names:
            near = inferred[0].best if inferred else None
            inferred.append(infer(context, study, name, varied, near, self._sampling))
        normal, *others = inferred
        rules: dict[str, Any] = self.model_dump(include={"margin", "threshold", "level"})
        contrasts = [Contrast(normal, one, enzymes, context.rng, **rules) for one in others]
        return report(inferred, contrasts, enzymes, rules)

    def _conditions(self, study: Study) -> list[str]:
        """The normal one first."""
        dataset = study.dataset
        names = [dataset.experiments[at].name for at in sorted({*dataset.measurements.experiment})]
        if len(names) < 2:
            raise InputError(
                "the step `perturbation` needs normal and perturbed samples, "
                "told apart by a column `condition`"
            )
        usual = [one for one in names if "".join(filter(str.isalnum, one.lower())) in _NORMAL_NAMES]
        if self.normal is None and len(usual) != 1:
            raise InputError(f"which of {listing(names)} is the normal condition? Set `normal`")
        normal = usual[0] if self.normal is None else self.normal
        if normal not in names:
            raise InputError(f"the data have no condition '{normal}'.{suggest(normal, names)}")
        return [normal, *(name for name in names if name != normal)]

    def _enzymes(self, study: Study) -> dict[str, str]:
        """Each candidate, with the parameter that stands for it."""
        reactions = {one.name: activity(one.name) for one in study.model.reactions}
        read = set(symbols(*Network(study.model, study.parameter_names).rates))
        states = {one.name for one in study.model.species}
        estimated = {
            one.name: one.name
            for one in study.parameters
            if one.name in read - states or one.name in (self.enzymes or ())
        }
        known = reactions | estimated
        for name in self.enzymes or estimated:
            if name not in known:
                raise InputError(
                    f"'{name}' in `enzymes` is neither a reaction nor listed under `parameters`."
                    + suggest(name, known)
                )
        enzymes = {name: known[name] for name in self.enzymes or estimated or reactions}
        for one in study.parameters:
            if one.name in enzymes and one.range[0] < 0:
                raise InputError(f"'{one.name}' may be negative, so it has no fold change")
        if not enzymes:
            raise InputError("the model has no reactions: list its enzymes under `parameters`")
        return enzymes

    def _estimating(self, study: Study, reactions: list[str]) -> Study:
        activities = [
            EstimatedParameter(
                name=activity(name),
                lower=1 / _WIDEST_FOLD,
                upper=_WIDEST_FOLD,
                scale="log",
                nominal=1,
                prior=log_normal(1, self.prior_fold),
            )
            for name in reactions
        ]
        model = with_activities(study.model, reactions)
        return study.replace(model=model, parameters=(*activities, *study.parameters))
