"""Keywords are the command's flags, and messages name them."""

import inspect
import re
import typing
from pathlib import Path

import numpy as np
import pytest

import floatmill

FOR_FILES = {"output", "format", "compression", "stack"}
# Each function, its command, and the options of that which mean nothing to the function.
FUNCTIONS = [
    *(
        (name, name, set())
        for name in ["stats", "map", "hist", "spectrum", "fit", "inspect", "merge", "devices"]
    ),
    ("read", "map", FOR_FILES),
    *((name, "map", FOR_FILES | {"all_columns"}) for name in ("arrays", "loadtxt", "stack")),
]
OWN = {"loadtxt": {"file", "ndmin", "unpack"}, "merge": {"states", "on_error"}}


def declared(function):
    """The type of each keyword that a function's signature has."""
    parameters = dict(inspect.signature(function).parameters)
    if "options" not in parameters:
        return parameters
    unpacked = parameters.pop("options").annotation
    if isinstance(unpacked, str):
        unpacked = eval(unpacked, function.__globals__)
    return parameters | typing.get_type_hints(typing.get_args(unpacked)[0])


@pytest.mark.parametrize(("name", "subcommand", "left_out"), FUNCTIONS)
def test_every_flag_is_a_keyword(command, name, subcommand, left_out):
    flags = re.findall(r"^ +(?:-\w, )?--([a-z-]+)", command(f"{subcommand} --help"), re.MULTILINE)
    expected = {flag.replace("-", "_") for flag in flags} - {"help"} - left_out
    keywords = declared(getattr(floatmill, name)).keys() - {"paths"} - OWN.get(name, set())
    assert keywords == expected


def test_every_keyword_reaches_its_parser_and_has_that_parsers_choices():
    checked = 0
    for name in ("stats", "map", "hist", "fit", "inspect"):
        for keyword, hint in declared(getattr(floatmill, name)).items():
            if keyword == "paths":
                continue
            is_switch = hint == bool | None
            with pytest.raises(TypeError, match=f"`{keyword}` takes"):
                floatmill._native.Job(name, [(keyword, ["text"] if is_switch else True)])
            members = typing.get_args(hint)
            if len(members) == 2 and typing.get_origin(members[0]) is typing.Literal:
                with pytest.raises(ValueError, match="expected one of") as raised:
                    floatmill._native.Job(name, [(keyword, ["?"])])
                choices = str(raised.value).partition("one of ")[2].split(", ")
                assert set(choices) == set(typing.get_args(members[0]))
                checked += 1
    assert checked > 20


@pytest.mark.parametrize(
    ("line", "name", "options"),
    [
        (
            "stats testdata/sweep --fields L{L}_T{T}_*.dat --by L,T -s mean,sd --across mean,sem",
            "stats",
            {
                "fields": "L{L}_T{T}_*.dat",
                "by": ["L", "T"],
                "stats": ("mean", "sd"),
                "across": "mean,sem",
            },
        ),
        (
            "stats testdata/bearing -e 'a = -k * x' --param k=0.1 --wide --memory 64M -j 1",
            "stats",
            {"expr": {"a": "-k * x"}, "param": {"k": np.float64(0.1)}, "wide": True}
            | {"memory": "64M", "threads": np.int64(1), "where": None, "pad": False},
        ),
        ("hist testdata/bearing -c 2 --range=-1,1", "hist", {"columns": 2, "range": (-1, 1)}),
        (
            "spectrum testdata/bearing --segment 64 --by dir",
            "spectrum",
            {"segment": 64, "by": "dir"},
        ),
        ("map testdata/loggers --all-columns", "read", {}),
        ("map testdata/cells --all-columns --precision f32", "read", {"precision": "f32"}),
        (
            "fit testdata/simulation -m 'y ~ a * x + b' --start a=1 --start b=0 --bound b=:0.5",
            "fit",
            {"model": "y ~ a * x + b", "start": {"a": 1, "b": 0}, "bound": {"b": (None, 0.5)}},
        ),
    ],
)
@pytest.mark.parametrize("extension", ["csv", "parquet"])
def test_a_call_gives_the_bytes_of_the_command(command, line, name, options, extension):
    command(f"{line} -o command.{extension}")
    getattr(floatmill, name)(line.split()[1], **options).write(f"call.{extension}")
    assert Path(f"call.{extension}").read_bytes() == Path(f"command.{extension}").read_bytes()


def test_output_takes_the_rows_and_leaves_the_report(command):
    result = floatmill.stats("testdata/bearing", output=Path("out"), format="tsv", plot="p.svg")
    assert Path("out").read_text() == command("stats testdata/bearing --format tsv")
    assert result.report.files_ok == 10 and "<svg" in Path("p.svg").read_text()
    with pytest.raises(floatmill.Error, match="went to `output`"):
        result.to_pandas()


def test_a_state_is_shared_with_the_command(command):
    command("stats testdata/bearing --state s.state")
    assert floatmill.stats("testdata/bearing", state="s.state").report.files_cached == 10


def test_false_asks_for_the_opposite_of_a_switch_that_has_one(write):
    write("a.csv", "1,2\n3,4\n5,6\n")
    assert floatmill.loadtxt("a.csv", header=True).shape == (2, 2)
    with pytest.raises(floatmill.Error, match="header=True cannot be used with no_header=True"):
        floatmill.loadtxt("a.csv", header=True, no_header=True)
    write("b.csv", "a,b\n3,4\n5,6\n")
    assert floatmill.read("b.csv").columns == ["file", "a", "b"]
    assert floatmill.read("b.csv", header=False, quiet=True).columns == ["file", "c1", "c2"]


@pytest.mark.parametrize(
    ("options", "exception", "message"),
    [
        ({"skiprows": 1}, TypeError, "`skiprows`; did you mean `skip_rows`?"),
        ({"not_input": "a"}, TypeError, "unexpected keyword"),
        ({"wide": "yes"}, TypeError, "`wide` takes True or False"),
        ({"axis": ["x", "y"]}, TypeError, "`axis` takes one value"),
        ({"expr": abs}, TypeError, "`expr` takes text"),
        ({"engine": "gpu"}, floatmill.Error, 'engine="gpu" is invalid: expected one of auto, cpu'),
        ({"memory": "lots"}, floatmill.Error, 'memory="lots" is invalid: expected a size'),
        ({"skip_rows": -1}, floatmill.Error, 'skip_rows="-1" is invalid'),
        ({"threads": 0}, floatmill.Error, "`threads` must be from 1 to"),
        ({"step": 2}, floatmill.Error, "`step` needs segment=N"),
        ({"format": "csv"}, floatmill.Error, "give `output` too"),
        ({"report": ""}, floatmill.Error, "`report` needs a value"),
        ({"expr": "x +"}, floatmill.Error, "^"),
    ],
)
def test_a_bad_keyword_is_named(options, exception, message):
    with pytest.raises(exception) as raised:
        floatmill.stats("testdata/bearing", **options)
    assert message in str(raised.value) and "--" not in str(raised.value).replace("-->", "")


def test_the_keyword_that_a_message_names_can_be_pasted(write):
    write("a.txt", "1 2\n3 MM\n5 6\n7 8\n")
    with pytest.raises(floatmill.Error) as raised:
        floatmill.loadtxt("a.txt")
    [problem] = raised.value.problems
    assert (problem.file, problem.line, problem.hints[0]) == ("a.txt", 2, ("missing", "MM"))
    assert 'missing="MM"' in str(raised.value)
    assert np.isnan(floatmill.loadtxt("a.txt", missing="MM")[1, 1])


def test_an_option_that_a_message_repeats_is_one_keyword_with_a_list(write):
    paths = [write("a.csv", "1.5,2\n3.5,4\n"), write("b.csv", "north,5.5,6\nsouth,7.5,8\n")]
    with pytest.raises(floatmill.Error) as raised:
        floatmill.map(paths, "out.csv")
    assert 'choose by order with expr=["x", "y"], or' in str(raised.value)
    assert floatmill.map(paths, "out.csv", expr=["x", "y"]).files_ok == 2


@pytest.mark.parametrize(
    ("options", "error", "advice"),
    [
        ({"sep": ","}, TypeError, "`delimiter`"),
        ({"usecols": [0]}, TypeError, "start at 1"),
        ({"dtype": float}, TypeError, 'precision="f32"'),
        ({"stats": "avg"}, floatmill.Error, "Did you mean 'mean'"),
        ({"segment": 256.5}, floatmill.Error, "whole number"),
        ({"expr": {"P (W)": "x * y"}}, floatmill.Error, "only letters, digits and _"),
    ],
)
def test_habits_from_other_libraries_get_fitting_advice(options, error, advice):
    with pytest.raises(error, match=advice):
        floatmill.stats("testdata/bearing", **options)
