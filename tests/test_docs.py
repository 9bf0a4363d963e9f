"""The manual's examples and the docstrings' examples run, and the manual's links and lists hold.

A page's `sh` and `python` blocks run in order, in a folder that holds small simulated inputs. A
`toml` block whose first line is `# NAME` is saved there under that name. A comment on the line
before a block, which readers do not see, changes what is done with it:

    <!-- not run: REASON -->          `offing` commands are only parsed, and Python only compiled
    <!-- may exit with N: REASON -->  its commands may end with that status as well as with 0
"""

import doctest
import functools
import inspect
import json
import re
import shlex
import shutil
import socket
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.main import get_command
from typer.testing import CliRunner

import offing
from offing.cli.app import app
from offing.io.regions import NAMED_REGIONS

ROOT = Path(__file__).parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
}
BLOCK = re.compile(
    r"^(?:<!-- (?P<mark>[^\n]*) -->\n)?```(?P<language>\w+)\n(?P<code>.*?)^```", re.S | re.M
)
PAGES_WITH_EXAMPLES = [
    page for page, text in PAGES.items() if re.search(r"^```(sh|python)$", text, re.M)
]

# The days that the mock services hold. They take the place of the years that the pages ask for.
MOCK_PERIOD = ["--start", "2020-02-01", "--end", "2020-04-10"]
MOCK_PATHS = {"oisst": "/erddap", "noaa-sla": "/erddap", "depth": "/erddap", "weather": ""}


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    """Fail an example that would download from anywhere but the mock services."""
    look_up = socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        if host != "127.0.0.1":
            pytest.fail(f"An example tried to reach {host}. Mark it as not run.")
        return look_up(host, *arguments, **options)

    monkeypatch.setenv("NO_PROXY", "*")
    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """A folder of simulated files, under the names that the pages use."""
    folder = tmp_path_factory.mktemp("inputs")
    sea = offing.simulate_sea(days=200, shape=(6, 8))
    # The pages' sites are in the Gulf of Maine.
    grid = {"lat": np.linspace(42.5, 44, 6), "lon": np.linspace(-71, -68.9, 8)}
    sst, sla = sea.sst.assign_coords(grid), sea.sla.assign_coords(grid)
    sst.to_netcdf(folder / "sst.nc")
    sla.to_netcdf(folder / "sla.nc")

    (folder / "archive").mkdir()
    offing.simulate_sea(shape=(2, 3)).sst.to_netcdf(folder / "archive/sst.nc")

    salinity = (30 + sst / 10).rename("so").drop_attrs(deep=False).assign_attrs(units="1e-3")
    salinity.to_netcdf(folder / "glorys.nc")

    flat = sla[0].drop_vars("time").drop_attrs(deep=False).fillna(0) * 0
    (flat + 0.5).rename("mdt").assign_attrs(units="m").to_netcdf(folder / "mdt.nc")
    (flat - 1000).rename("elevation").assign_attrs(units="m").to_netcdf(folder / "etopo.nc")

    persistence = sst[-60:].rename(time="issued").expand_dims(lead=[1, 2, 3, 4, 5], axis=1)
    persistence.to_netcdf(folder / "mine.nc")

    dates, point = pd.Index(sst["time"].values, name="date"), sst.values[:, -1, -1]
    pd.DataFrame({"Water Temp (°C)": point}, dates).to_csv(folder / "logger.csv")
    air = point + np.random.default_rng(0).standard_normal(point.size)
    pd.DataFrame({"air_temperature": air}, dates).to_csv(folder / "station.csv")
    ring = [[-70.2, 42.7], [-69.2, 42.7], [-69.2, 43.6], [-70.2, 42.7]]
    (folder / "reserve.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    return folder


def shell_commands(code):
    """Split a shell block into commands, each a list of words without any `> file`."""
    for line in code.replace("\\\n", " ").splitlines():
        for command in line.split("&&"):
            if words := shlex.split(command, comments=True):
                yield words[: words.index(">")] if ">" in words else words


def mock_options(product, services):
    """The options that send `offing fetch` to the mock services, and never to a real host."""
    assert product in MOCK_PATHS, f"No mock serves {product}. Mark the block as not run."
    servers = ["--server", services.url + MOCK_PATHS[product], "--ncei", f"{services.url}/ncei"]
    return [*servers, "--pause", "0", *MOCK_PERIOD]


def parse(arguments):
    """Check a command's arguments with the program's own parser, without running it."""
    command = get_command(app)
    context = command.make_context("offing", list(arguments))
    while hasattr(command, "commands"):
        name, *arguments = arguments
        command = command.commands[name]
        context = command.make_context(name, list(arguments), parent=context)


def run_shell_block(code, mark, services):
    statuses = [0, *map(int, re.findall(r"^may exit with (\d+):", mark))]
    for program, *arguments in shell_commands(code):
        if mark.startswith("not run:"):
            if program == "offing" and arguments[0] == "run":  # which reads its settings at once
                Path(arguments[1]).mkdir(exist_ok=True)
                Path(arguments[1], "offing.toml").touch()
            if program == "offing":
                parse(arguments)
            continue
        assert program == "offing", f"Cannot run {program}. Mark the block as not run."
        if arguments[0] == "fetch":
            arguments += mock_options(arguments[1], services)
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code in statuses, f"offing {shlex.join(arguments)}\n{result.output}"


@pytest.mark.parametrize("page", PAGES_WITH_EXAMPLES)
def test_the_examples_of_a_page_run(page, inputs, services, tmp_path, monkeypatch):
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    variables = {"__name__": "__main__"}
    for block in BLOCK.finditer(PAGES[page]):
        code, mark = block["code"], block["mark"] or ""
        if block["language"] == "sh":
            run_shell_block(code, mark, services)
        elif block["language"] == "python":
            compiled = compile(code, page, "exec")
            if not mark.startswith("not run:"):
                exec(compiled, variables)
        elif block["language"] == "toml" and (name := re.match(r"# (\S+)\n", code)):
            Path(name[1]).write_text(code, "utf-8")


def all_commands(command, name="offing"):
    """Yield the full name and the object of a command, and of every command under it."""
    yield name, command
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from all_commands(subcommand, f"{name} {word}")


def test_the_reference_lists_every_command():
    page = PAGES["docs/reference/commands.md"]
    for name, command in all_commands(get_command(app)):
        assert hasattr(command, "commands") or f"`{name}`" in page


def test_the_reference_lists_every_public_name():
    page = PAGES["docs/reference/python.md"]
    assert [name for name in offing.__all__ if f"`{name}`" not in page] == ["__version__"]


def test_every_option_that_the_manual_names_exists():
    options = {"--help"}
    for _, command in all_commands(get_command(app)):
        for parameter in command.params:
            options.update(parameter.opts, parameter.secondary_opts)
    for page, text in PAGES.items():
        inline_code = " ".join(re.findall(r"`([^`]+)`", BLOCK.sub("", text)))
        assert set(re.findall(r"(?<!\S)--[a-z-]+", inline_code)) <= options, page


def test_the_manual_lists_the_named_regions():
    page = PAGES["docs/reference/inputs.md"]
    assert all(f"| `{name}` | {box} |" in page for name, box in NAMED_REGIONS.items())


def test_the_readme_links_to_every_page():
    unlisted = {page for page in PAGES if f"]({page})" not in PAGES["README.md"]}
    assert unlisted == {"README.md", "docs/index.md"}


def anchors(path):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", path.read_text("utf-8")).lower(), re.M)
    return [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_every_link_leads_somewhere():
    broken = []
    for page in [ROOT / "CHANGELOG.md", *(ROOT / name for name in PAGES)]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


def public_objects():
    """Every public function and class, each class's public methods, and `offing.figures`."""
    objects = {}
    for name in offing.__all__:
        public = getattr(offing, name)
        if callable(public):
            objects[name] = public
        if inspect.isclass(public) or inspect.ismodule(public):
            home = public.__name__ if inspect.ismodule(public) else "offing."
            for member_name, member in inspect.getmembers(public, inspect.isroutine):
                defined_here = (getattr(member, "__module__", None) or "").startswith(home)
                is_attribute = isinstance(member, functools.cached_property)
                if defined_here and not is_attribute and not member_name.startswith("_"):
                    objects[f"{name}.{member_name}"] = member
    return objects


PUBLIC = public_objects()


@pytest.mark.parametrize("name", PUBLIC)
def test_the_examples_of_a_docstring_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    docstring = inspect.getdoc(PUBLIC[name]) or ""
    examples = doctest.DocTestParser().get_doctest(
        docstring, {"__name__": "__main__"}, name, name, 0
    )
    runner = doctest.DocTestRunner(
        verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    )
    failures = []
    runner.run(examples, out=failures.append)
    assert not failures, "".join(failures)


def sections(docstring):
    """Split a NumPy-style docstring into its sections, by title."""
    _, *parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", docstring, flags=re.M)
    return dict(zip(parts[::2], parts[1::2], strict=True))


@pytest.mark.parametrize("name", PUBLIC)
def test_a_docstring_gives_the_parameters_the_result_and_an_example(name):
    public = PUBLIC[name]
    parts = sections(inspect.getdoc(public) or "")
    is_method = "." in public.__qualname__
    if is_method and not parts:
        return  # only Offing calls it, and docs/conf.py leaves it out of the reference
    assert is_method or ">>>" in parts.get("Examples", "")  # a method may share its class's example
    if inspect.isclass(public) and "Parameters" not in parts:
        return  # users do not construct it, and the reference shows no signature
    signature = inspect.signature(public)
    entries = re.findall(r"^[^\s:][^:\n]*", parts.get("Parameters", ""), re.M)
    assert set(signature.parameters) - {"self"} <= set(re.findall(r"\w+", " ".join(entries)))
    if not inspect.isclass(public) and signature.return_annotation not in (None, "None"):
        assert "Returns" in parts
