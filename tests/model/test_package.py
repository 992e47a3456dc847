import os

import pytest

import robustelm as relm
from tests.helpers import run_python


def test_every_public_name_is_found_and_pickles_by_that_name():
    assert set(relm.__all__) <= set(dir(relm))
    assert {getattr(relm, name).__module__ for name in relm.__all__} == {"robustelm"}
    with pytest.raises(AttributeError, match="no attribute 'fitt'"):
        relm.fitt  # noqa: B018


def test_a_class_has_its_public_name_however_it_was_imported():
    code = """
        import importlib, robustelm
        for name, home in robustelm._HOMES.items():
            found = getattr(importlib.import_module(f"robustelm.{home}"), name)
            if isinstance(found, type) and found.__module__ != "robustelm":
                print(name)
    """
    assert run_python(code) == ""


def test_serving_does_not_import_the_code_that_fits():
    code = "import sys, robustelm; robustelm.load; print('robustelm._fitting' in sys.modules)"
    assert run_python(code) == "False"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_during_a_first_import_does_not_hang():
    code = """
        import os, signal, sys, threading, time, robustelm
        inside = threading.Event()

        def hold_up(event, arguments):
            if event == "import" and arguments[0] == "robustelm._model.model":
                inside.set(), time.sleep(0.2)

        sys.addaudithook(hold_up)
        threading.Thread(target=lambda: robustelm.fit).start()
        assert inside.wait(30)
        if os.fork() == 0:
            signal.alarm(20), robustelm.fit, robustelm.Stream, os._exit(0)
        print(os.wait()[1])
    """
    assert run_python(code) == "0"
