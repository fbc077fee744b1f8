from sklearn.utils.estimator_checks import parametrize_with_checks

from instbench.models.blend import Blend


@parametrize_with_checks([Blend(trees=5)])
def test_follows_the_estimator_contract(estimator, check):
    check(estimator)
