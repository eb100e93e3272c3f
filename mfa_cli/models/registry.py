"""The model types that a spec can name: what makes the family, and the options that it takes."""

from collections.abc import Callable

from mfa_cli.models.contract import Family
from mfa_cli.models.counts import detection, formula, perception
from mfa_cli.models.diffusion import models as diffusion
from mfa_cli.models.ez_diffusion import EzDiffusion
from mfa_cli.models.learning import models as learning
from mfa_cli.models.python import PythonOptions, python_model
from mfa_cli.models.recipe import ModelOptions

TYPES: dict[str, tuple[Callable[..., Family], type[ModelOptions]]] = {
    "sdt": (detection.Sdt, ModelOptions),
    "rating_sdt": (detection.RatingSdt, detection.RatingOptions),
    "dual_process": (detection.DualProcess, detection.RatingOptions),
    "lim": (perception.Lim, ModelOptions),
    "flmp": (perception.Flmp, ModelOptions),
    "sdt_perception": (perception.SdtPerception, ModelOptions),
    "ez_diffusion": (EzDiffusion, ModelOptions),
    "ratcliff": (diffusion.Ratcliff, ModelOptions),
    "dmc": (diffusion.Dmc, ModelOptions),
    "ssp": (diffusion.Ssp, ModelOptions),
    "bias": (learning.Bias, ModelOptions),
    "wsls": (learning.WinStayLoseShift, ModelOptions),
    "rescorla_wagner": (learning.RescorlaWagner, ModelOptions),
    "choice_kernel": (learning.ChoiceKernel, ModelOptions),
    "rw_choice_kernel": (learning.RescorlaWagnerChoiceKernel, ModelOptions),
    "formula": (formula.Formula, formula.FormulaOptions),
    "python": (python_model, PythonOptions),
}
