import sys
from types import ModuleType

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


def ways_into_the_core():
    """Return the package's globals that hold a build of the core, or something that one defines."""

    def is_of_the_core(value):
        home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
        return str(home).startswith("robustelm._core_")

    return [
        f"{module_name}.{name}"
        for module_name, module in list(sys.modules.items())
        if module_name.startswith("robustelm.") and not is_of_the_core(module)
        for name, value in vars(module).items()
        if is_of_the_core(value)
    ]


@pytest.fixture(params=_native.usable_isas())
def each_isa(request, monkeypatch):
    """Run the test once on each build of the core that this processor supports."""
    monkeypatch.setattr(_native, "core", _native.load_core(request.param))
    assert _native.build_info()["isa"] == request.param
    yield request.param
    # Any other way in would escape the switch, and test the default build once more.
    assert ways_into_the_core() == ["robustelm._native.core"]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except MissingDataError as error:
        pytest.skip(str(error))
