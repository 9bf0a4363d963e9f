"""The settings of the manual's site, which `make docs` builds with Sphinx.

The two reference pages on the commands and on Python end with text that is generated here, from the
program's own help and from `offing.__all__`, so that neither can go out of date.
"""

import inspect

from typer.main import get_command
from typer.testing import CliRunner

import offing
from offing.cli.app import app

project = "Offing"
release = offing.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
default_role = "literal"  # `name` in a docstring is code, as it is in Markdown
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
autodoc_typehints = "none"  # the docstrings give the types in words
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_rtype = False
toc_object_entries = False
smartquotes = False  # it would turn the two hyphens of an option into a dash

html_theme = "furo"
html_title = f"Offing {release}"
html_static_path = ["site.css"]
html_css_files = ["site.css"]
html_copy_source = False
html_show_copyright = False


def command_sections(command, words=()):
    """Yield a Markdown section with the help of each command under this one."""
    for name, subcommand in getattr(command, "commands", {}).items():
        path = [*words, name]
        if hasattr(subcommand, "commands"):
            yield from command_sections(subcommand, path)
        else:
            result = CliRunner().invoke(
                app, [*path, "--help"], prog_name="offing", catch_exceptions=False
            )
            yield f"## offing {' '.join(path)}\n\n```text\n{result.output}```"


def public_functions(module):
    """List the names of the public functions that a module defines."""
    return [
        name
        for name, function in inspect.getmembers(module, inspect.isfunction)
        if function.__module__ == module.__name__ and not name.startswith("_")
    ]


def python_sections():
    """Yield a Markdown section with the docstring of each name in `offing.__all__`."""
    for name in sorted(offing.__all__, key=str.lower):
        member = getattr(offing, name)
        if inspect.ismodule(member):
            directives = [
                f".. autofunction:: offing::{name}.{each}" for each in public_functions(member)
            ]
        elif inspect.isclass(member):
            options = "" if issubclass(member, Exception) else "\n   :members:"
            directives = [f".. autoclass:: {name}{options}"]
        elif callable(member):
            directives = [f".. autofunction:: {name}"]
        else:
            continue  # the version number
        body = "\n\n".join([".. currentmodule:: offing", *directives])
        yield f"## {name}\n\n```{{eval-rst}}\n{body}\n```"


def append_generated_sections(_, page, source):
    if page == "reference/commands":
        source[0] = "\n\n".join([source[0], *command_sections(get_command(app))])
    elif page == "reference/python":
        source[0] = "\n\n".join([source[0], *python_sections()])


def hide_internal_constructor(_, kind, name, member, options, signature, result):
    """Show no arguments for a class that users get from Offing and never build themselves."""
    if kind == "class" and signature and "Parameters\n" not in (member.__doc__ or ""):
        return "", None
    return None


def hide_internal_method(_, kind, name, member, skip, options):
    """Leave out the methods that only Offing calls, whose docstrings have no NumPy sections."""
    if inspect.isroutine(member) and "\n---" not in (inspect.getdoc(member) or ""):
        return True
    return None


def setup(sphinx):
    sphinx.connect("autodoc-skip-member", hide_internal_method)
    sphinx.connect("autodoc-process-signature", hide_internal_constructor)
    sphinx.connect("source-read", append_generated_sections)
