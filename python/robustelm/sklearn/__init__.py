"""Estimators for scikit-learn. Needs the ``sklearn`` extra."""

from robustelm._extras import needs_extra

with needs_extra("sklearn"):
    from sklearn.utils.validation import validate_data as _  # noqa: F401 (new in 1.6)

from robustelm.sklearn._classifier import RobustELMClassifier
from robustelm.sklearn._denoised import DenoisedRegressor
from robustelm.sklearn._features import RandomFeatures
from robustelm.sklearn._regressor import RobustELMRegressor

__all__ = ["DenoisedRegressor", "RandomFeatures", "RobustELMClassifier", "RobustELMRegressor"]

for _name in __all__:
    globals()[_name].__module__ = __name__
