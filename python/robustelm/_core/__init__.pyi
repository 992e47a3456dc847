"""The interface of the compiled modules, _core_baseline and its siblings."""

# ruff: noqa: F403
from robustelm._core._audit import *
from robustelm._core._auto_errors import *
from robustelm._core._cells import *
from robustelm._core._classify import *
from robustelm._core._encoding import *
from robustelm._core._explain import *
from robustelm._core._faults import *
from robustelm._core._fit import *
from robustelm._core._levels import *
from robustelm._core._memory import *
from robustelm._core._passes import *
from robustelm._core._predict import *
from robustelm._core._runtime import *
from robustelm._core._search import *
from robustelm._core._simple_errors import *
from robustelm._core._words import *
