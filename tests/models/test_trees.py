import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

from xlindy_dagster.errors import UsageError
from xlindy_dagster.models.model import Model, ModelPart
from xlindy_dagster.models.trees import BoostedTrees


@pytest.mark.parametrize(("classes", "leaves"), [(2, 32), (4, 16), (3, 5)])
def test_stored_trees_predict_what_scikit_learn_does(classes, leaves):
    random = np.random.default_rng(0)
    matrix = random.normal(size=(1500, 12)).astype(np.float32)
    matrix[:, :5] = matrix[:, :5] > 0
    targets = (matrix @ random.normal(size=(12, classes))).argmax(axis=1)
    matrix[random.random(matrix.shape) < 0.05] = np.nan
    fitted = HistGradientBoostingClassifier(max_iter=15, max_leaf_nodes=leaves).fit(matrix[:1000], targets[:1000])

    stored = Model().with_part("trees", ModelPart({}, BoostedTrees.from_sklearn(fitted).to_arrays("x")))
    trees = BoostedTrees.from_arrays(stored.part("trees").arrays, "x")

    assert trees.predict_proba(matrix) == pytest.approx(fitted.predict_proba(matrix), abs=1e-5)
    for count in 1, 8, 9, 17, 33, 65:
        assert (trees.raw_scores(matrix[:count]) == trees.raw_scores(matrix)[:count]).all()
    assert trees.predict_proba(matrix[:0]).shape == (0, classes)


def test_a_pickled_array_is_refused(tmp_path):
    np.savez(tmp_path / "cell_labels.npz", header=np.array([{}], object))
    with pytest.raises(UsageError, match="not part of an xlindy model"):
        Model.load(tmp_path).part("cell_labels")
