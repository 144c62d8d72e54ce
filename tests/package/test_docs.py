"""The examples in the docstrings and in the guide give the output that they show."""

import doctest
import importlib
from pathlib import Path

import pytest

import floatmill

GUIDE = Path(__file__).resolve().parents[2] / "docs/python.md"
PUBLIC = {name: getattr(floatmill, name) for name in floatmill.__all__ if name != "__version__"}


@pytest.mark.parametrize("name", ["floatmill", *PUBLIC])
def test_docstrings(name):
    item = PUBLIC.get(name) or importlib.import_module(name)
    examples = doctest.DocTestFinder(recurse=isinstance(item, type)).find(
        item, name, module=False, globs={"floatmill": floatmill}
    )
    runner = doctest.DocTestRunner()
    for example in examples:
        runner.run(example)
    assert item.__doc__ and runner.failures == 0
    assert runner.tries > 0 or isinstance(item, type) or name == "options"


def test_the_guide():
    # A fence would be taken for a line of output.
    text = GUIDE.read_text().replace("\n```", "\n\n```")
    examples = doctest.DocTestParser().get_doctest(text, {}, GUIDE.name, str(GUIDE), 0)
    failed, tried = doctest.DocTestRunner().run(examples)
    assert failed == 0 and tried > 20
