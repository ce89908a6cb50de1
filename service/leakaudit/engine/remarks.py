"""What a reader should know beside the verdict. None of it changes the verdict."""

from collections.abc import Iterator

from leakaudit.core import references, wording
from leakaudit.core.adversaries.equations import MIN_COVER
from leakaudit.core.evidence import Evidence
from leakaudit.core.judge.decision import corrected_z
from leakaudit.core.results import Notice
from leakaudit.engine.attacks import Findings
from leakaudit.engine.case import Case
from leakaudit.engine.individuals import Individuals

MIN_GAIN = 0.02


def named_records(case: Case, closer: Individuals | None) -> Iterator[str]:
    """Where membership is unknown, this is the answer that was asked for."""
    if case.options.membership == "known" or closer is None:
        return
    exposure = closer.exposure
    if exposure.count:
        yield (
            f"{exposure.count:,} of the {len(case.truth.candidates):,} candidates appear to have "
            f"been in the training set; about {exposure.false_discovery_rate:.0%} of those may be "
            "named by mistake."
        )
    else:
        yield (
            "No candidate could be tied to the training set. The method names none until it can "
            f"name about {exposure.floor:,}."
        )


def scope(case: Case, findings: Findings) -> Iterator[str]:
    options = case.options
    if options.adversaries:
        ran = [each.name for each in findings.membership]
        ran += dict.fromkeys(each.name for each in findings.attribute)
        if ran:
            names = wording.listed(ran)
            yield f"This verdict holds only for the adversaries that the request named: {names}."
    elif options.predictions or not options.references:
        yield "No reference models were trained, so the strongest adversaries did not run."
    if case.training_size is None and options.membership == "known":
        yield (
            "This verdict assumes that the candidates are the whole training set; set "
            "`training_size` to have that checked."
        )
    if findings.control.matched is not None:
        yield (
            "The two tables have different class shares, so a figure counts against the model only "
            "if it is also over its limit with the shares matched."
        )


def doubts(case: Case, evidence: Evidence) -> Iterator[Notice]:
    """What a model that was rightly never trained on the candidates would show too."""
    known = case.options.membership == "known"
    own_recipe = evidence.references is not None and evidence.references.recipe == "exact"
    if known and own_recipe and references.looks_untrained(evidence, case.truth.members):
        yield Notice(
            "looks_untrained",
            "This kind of model fits its training rows much better than others, and this one shows "
            "none of that for the candidates. Check that they are its training rows, with the "
            "columns in the order and form of training.",
        )


def revealed(findings: Findings) -> Iterator[Notice]:
    z = corrected_z(len(findings.attribute))
    clear = [each for each in findings.attribute if each.holdout_gain.at(z).low > MIN_GAIN]
    clear.sort(key=lambda each: each.holdout_gain.value)
    holdout = findings.control.truth.holdout
    for column, finding in {each.attribute.name: each for each in clear}.items():
        yield Notice(
            "attribute_revealed",
            f"The model reveals '{column}' about everybody, trained on or not: with it the column "
            f"is guessed for {wording.in_a_hundred(finding.right[holdout].mean())} people it never "
            f"saw, against {wording.in_a_hundred(finding.baseline_right[holdout].mean())} without.",
        )


def size_warnings(case: Case) -> Iterator[Notice]:
    stated, claimed = case.description.training_size, case.options.training_size
    candidates = len(case.truth.candidates)
    if stated and claimed and stated > claimed and not case.description.resampled:
        yield Notice(
            "more_rows_than_stated",
            f"The model's file shows that it was fitted on {stated:,} rows, but the stated "
            f"training size is {claimed:,}. Find out where the others came from: a colluding "
            "trainer adds rows of its own.",
        )
    size = case.training_size
    if size and size < MIN_COVER * candidates and case.options.membership == "known":
        yield Notice(
            "more_candidates_than_trained",
            f"The model was fitted on {size:,} rows, fewer than the {candidates:,} candidates. "
            "Candidates that it never saw dilute every figure.",
        )


def assumptions(case: Case) -> list[str]:
    found = ["The holdout comes from the same population as the candidates, and was never used."]
    if case.training_size is None and case.options.membership == "known":
        found.append(
            "The candidates are the whole training set. Its size is not known, so this could not "
            "be checked; set `training_size` to check it."
        )
    if case.tables.by_position and not case.options.predictions:
        found.append(
            "The model takes the columns in the candidates' order. If not, set `features`."
        )
    if case.options.group is None:
        found.append("Each row is about a different person. If not, set `group`.")
    if case.release != "file":
        found.append(f"Only the model's {case.release} are handed out, never its file.")
    found.append("The model and its training code are honest. A colluding one can hide a leak.")
    return found
