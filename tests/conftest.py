import pytest
from hypothesis import HealthCheck, settings

from reference.data import MissingDataError
from robustelm import _native

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=25,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(params=_native.usable_isas())
def each_isa(request, monkeypatch):
    """Run the test once on each build of the core that this processor supports."""
    monkeypatch.setattr(_native, "core", _native.load_core(request.param))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except MissingDataError as error:
        pytest.skip(str(error))
