import numpy as np
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.impute import KNNImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from sklearn.svm import SVC

from leakaudit.models.inspection import match_stored_rows
from tests.models.inspection.samples import BINARY, MEMBERS, ROWS, fit


@pytest.mark.parametrize(
    ("recipe", "rows"),
    [
        (make_pipeline(StandardScaler(), PCA(3), KNeighborsClassifier()), ROWS),
        (KNeighborsClassifier(), sparse.csr_matrix(ROWS)),
        (GaussianProcessRegressor(optimizer=None), ROWS),
        (make_pipeline(KNNImputer(), LogisticRegression()), np.where(ROWS > 2, np.nan, ROWS)),
    ],
)
def test_exactly_the_training_rows_match(recipe, rows):
    assert (match_stored_rows(fit(recipe, BINARY, rows), rows).evidence == MEMBERS).all()


def test_rounding_to_single_precision_still_matches():
    model = fit(KNeighborsClassifier(), BINARY, ROWS.astype(np.float32))
    assert (match_stored_rows(model, ROWS).evidence == MEMBERS).all()


def test_rows_that_training_transformed_differently_are_found_by_distance():
    encode = make_column_transformer((TargetEncoder(), [4]), remainder="passthrough")
    wide = np.column_stack([ROWS, np.random.default_rng(1).normal(size=(len(ROWS), 8))])
    model = fit(make_pipeline(encode, KNeighborsClassifier()), BINARY, wide)
    assert roc_auc_score(MEMBERS, match_stored_rows(model, wide).evidence) > 0.98


def test_only_support_vectors_match():
    model = fit(SVC(), BINARY)
    assert set(np.flatnonzero(match_stored_rows(model, ROWS).evidence)) == set(2 * model.support_)


def test_copies_share_the_credit():
    model = KNeighborsClassifier(1).fit([[1.0], [2.0], [2.0]], [0, 1, 1])
    rows = np.array([[1.0], [1.0], [2.0], [2.0], [3.0]])
    assert match_stored_rows(model, rows).evidence.tolist() == [0.5, 0.5, 1, 1, 0]
