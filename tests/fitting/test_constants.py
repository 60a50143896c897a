"""Every tuning constant of the fitter has a test that fails without it."""

import ast
from pathlib import Path

import sigbook.fitting

DISPLAY = {"plots", "summary"}
EXEMPT = {
    # Labels for rows and cases.
    "best": {"NO_TAIL", "LOWER_TAIL", "UPPER_TAIL"},
    "controls": {"NONE"},
    "curve_problem": {"OFFSET"},
    "intervals": {"SIDES"},
    "scatter": {"EVEN", "GROWS", "FALLS", "PEAKS", "KINDS"},
    "steps": {"JUMP", "THROUGH", "FALLING", "RISING"},
    # Facts.
    "robust": {"QUARTILE"},
    "units": {"SECONDS_IN_A_DAY"},
    # The size of a cache, which is fixed on import, before `needs` could change it.
    "grid": {"GRIDS_KEPT"},
    # A second start for groups. No data are known that need it.
    "sharing": {"GENTLE"},
}


def constants(source):
    """The names in capitals to which a module assigns anything that has a number in it."""
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.Assign | ast.AnnAssign):
            nodes = list(ast.walk(statement))
            if any(isinstance(node, ast.Constant) and type(node.value) in (int, float) for node in nodes):
                names = (node for node in nodes if isinstance(node, ast.Name))
                yield from (
                    name.id for name in names if isinstance(name.ctx, ast.Store) and name.id.isupper()
                )


def needed(source):
    """The (module, constant) that each `needs` in a test file names."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "needs":
            module = ast.unparse(node.args[0]).split(".")[-1]
            yield from ((module, keyword.arg) for keyword in node.keywords)


def test_every_tuning_constant_is_needed_by_a_test():
    tests, modules = (
        Path(__file__).parents[1].rglob("test_*.py"),
        Path(sigbook.fitting.__file__).parent.glob("*.py"),
    )
    tested = {pair for path in tests for pair in needed(path.read_text(encoding="utf-8"))}
    found = {
        (path.stem, name)
        for path in modules
        if path.stem not in DISPLAY
        for name in constants(path.read_text(encoding="utf-8"))
    }
    exempt = {(module, name) for module, names in EXEMPT.items() for name in names}
    assert sorted(found - tested - exempt) == [], "Give each a test with @needs, or delete it."
    assert exempt <= found, "An exemption has outlived its constant."
