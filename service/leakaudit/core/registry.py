"""Every adversary, in the order of a report."""

from leakaudit.core.adversaries import (
    attribute_oracle,
    boundary,
    bounded_loss,
    colluding,
    confidence,
    fused,
    general,
    imputed,
    learned,
    lira,
    multi_query_reduction,
    quantile,
    rmia,
    robust,
    threshold,
    threshold_retrained,
    threshold_train_only,
    uniform_reduction,
)
from leakaudit.core.adversary import AttributeAdversary, MembershipAdversary

ADVERSARIES: tuple[MembershipAdversary | AttributeAdversary, ...] = (
    bounded_loss.ADVERSARY,
    threshold.ADVERSARY,
    threshold_train_only.ADVERSARY,
    threshold_retrained.ADVERSARY,
    confidence.ADVERSARY,
    robust.ADVERSARY,
    boundary.ADVERSARY,
    colluding.ADVERSARY,
    attribute_oracle.ADVERSARY,
    lira.ADVERSARY,
    rmia.ADVERSARY,
    quantile.ADVERSARY,
    learned.ADVERSARY,
    fused.ADVERSARY,
    general.ADVERSARY,
    imputed.ADVERSARY,
    uniform_reduction.ADVERSARY,
    multi_query_reduction.ADVERSARY,
)
