"""The project's own structure: its two lists of dependencies, its layers and its docstrings."""

import ast
import re
import subprocess
import sys
import tomllib

import pytest
import yaml

import sigbook as sb
from tools.chapters import ROOT

PACKAGE = ROOT / "sigbook"
# A part may import those on earlier lines, and those before it on its own line.
LAYERS = """
    errors notes kernels inputs style report covariance curves activations losses datasets
    levenberg_marquardt descent
    fitting regression mixed
    files
    proofs teaching cli __main__
""".split()  # noqa: SIM905
CONDA_NAMES = {"matplotlib-base": "matplotlib"}


def test_conda_and_pip_install_the_same_packages():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = project["optional-dependencies"]
    for_pip = {
        "python" + project["requires-python"],
        *project["dependencies"],
        *extras["book"],
        *extras["test"],
    }
    listed = yaml.safe_load((ROOT / "environment.yml").read_text(encoding="utf-8"))["dependencies"]
    pairs = [entry.split(">=") for entry in listed if isinstance(entry, str) and entry != "pip"]
    for_conda = {f"{CONDA_NAMES.get(name, name)}>={bound}" for name, bound in pairs}
    assert for_conda == for_pip - {"sigbook[book]"}


def imports(path):
    """The full name of everything that a module imports."""
    home = path.relative_to(ROOT).parts
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = [*home[: -node.level or 0], *filter(None, (node.module or "").split("."))]
            yield from ([*base, alias.name] for alias in node.names)


def test_imports_point_one_way():
    backwards = [
        f"{path.relative_to(ROOT)} imports {'.'.join(name)}"
        for path in PACKAGE.rglob("*.py")
        for name in imports(path)
        if name[0] == "sigbook"
        and LAYERS.index(name[1]) > LAYERS.index(path.relative_to(PACKAGE).parts[0].removesuffix(".py"))
    ]
    assert not backwards


def test_proofs_need_only_sympy():
    used = {tuple(name[:2]) for path in (PACKAGE / "proofs").rglob("*.py") for name in imports(path)}
    outside = {
        name[0] for name in used - {("sigbook", "proofs"), ("sigbook", "errors")}
    } - sys.stdlib_module_names
    assert "sympy" in outside and outside <= {"sympy", "mpmath"}  # SymPy is built on mpmath


def test_the_parts_of_the_proof_kit_are_apart():
    """Each imports only what is listed, so the two witnesses share no reasoning and there is no circle."""
    shared = {"notation", "structure", "quantifiers"}
    allowed = {"notation": set(), "prover": shared, "evaluator": shared, "display": shared | {"verdict"}}
    for part, others in allowed.items():
        paths = [*(PACKAGE / "proofs" / part).glob("*.py"), *(PACKAGE / "proofs").glob(f"{part}.py")]
        used = {name[2] for path in paths for name in imports(path) if name[:2] == ["sigbook", "proofs"]}
        assert paths and used <= others | {part}


def test_nothing_that_draws_is_imported_by_a_fit():
    script = "import sys, sigbook as sb; repr(sb.fit(range(6), [0, 1, 3, 7, 9, 10])); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert not {"matplotlib", "ipywidgets", "IPython"} & set(loaded.stdout.split())


@pytest.mark.parametrize("name", sb.__all__)
def test_a_public_name_has_an_example_and_is_in_the_reference(name):
    value = getattr(sb, name)
    assert not callable(value) or ">>>" in value.__doc__
    assert re.search(rf"`(sb\.)?{name}\b", (ROOT / "docs" / "reference.md").read_text(encoding="utf-8"))
