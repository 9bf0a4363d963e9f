import re
from pathlib import Path

import pytest

import offing
from offing.io.regions import NAMED_REGIONS

ROOT = Path(__file__).parents[1]
EXAMPLES = {
    f"{page.name}-{number}": code
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S))
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(EXAMPLES[name], names)
    assert "offing" in names


def test_the_manual_lists_the_named_regions():
    page = (ROOT / "docs/data.md").read_text("utf-8")
    assert all(f"| `{name}` | {box} |" in page for name, box in NAMED_REGIONS.items())


def test_the_reference_has_every_public_name():
    page = (ROOT / "docs/python.md").read_text("utf-8")
    assert [name for name in offing.__all__ if f"`{name}" not in page] == ["__version__"]


def test_every_link_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", own).replace(" ", "-") for own in headings]
