"""Every adversary, in the order of a report. Each is the `ADVERSARY` of the module named."""

from importlib import import_module

from leakaudit.core.adversary import AttributeAdversary, MembershipAdversary

_MODULES = (
    "bounded_loss",
    "threshold",
    "threshold_train_only",
    "threshold_retrained",
    "confidence",
    "robust",
    "boundary",
    "colluding",
    "attribute_oracle",
    "lira",
    "rmia",
    "quantile",
    "learned",
    "equations",
    "stored_rows",
    "fused",
    "general",
    "imputed",
    "attribute_equations",
    "uniform_reduction",
    "multi_query_reduction",
)
ADVERSARIES: tuple[MembershipAdversary | AttributeAdversary, ...] = tuple(
    import_module(f"leakaudit.core.adversaries.{name}").ADVERSARY for name in _MODULES
)
