import ast
import json
import re
import zipfile
from importlib.util import resolve_name
from pathlib import Path

import pytest

import snowdock

LAMBDA_LIMIT = 250 * 2**20
# Where Python 3.13 is installed, the layers also hold bytecode, which is always less than this multiple of its source.
BYTECODE_PER_SOURCE = 1.5
OPERATOR_PACKAGES = ("ops", "cli", "localstack")
FUNCTIONS_FOLDER = Path(__file__).parents[2] / "functions"


def asset(deployment, code):
    return next(deployment.folder.glob(f"asset.{code['S3Key'].removesuffix('.zip')}*"))


def sizes(path):
    if path.is_dir():
        return {file.relative_to(path).as_posix(): file.stat().st_size for file in path.rglob("*") if file.is_file()}
    with zipfile.ZipFile(path) as archive:
        return {entry.filename: entry.file_size for entry in archive.infolist()}


def layer_files(deployment):
    layers = deployment.all("AWS::Lambda::LayerVersion")
    return {name: size for layer in layers for name, size in sizes(asset(deployment, layer["Content"])).items()}


def test_layers_fit_lambda_with_or_without_bytecode(plain):
    files = layer_files(plain)
    plain_size = sum(size for name, size in files.items() if not name.endswith(".pyc"))
    bytecode = BYTECODE_PER_SOURCE * sum(size for name, size in files.items() if name.endswith(".py"))
    assert "python/snowdock/runtime/wiring.py" in files
    assert sum(files.values()) < plain_size + bytecode < LAMBDA_LIMIT


def test_native_code_is_for_python_3_13_on_x86_linux(plain):
    tags = {found[1] for name in layer_files(plain) if (found := re.search(r"\.(cpython-[\w-]+)\.so$", name))}
    assert tags == {"cpython-313-x86_64-linux-gnu"}


def test_each_function_carries_its_handler_and_the_configuration(full):
    functions = [found for found in full.all("AWS::Lambda::Function") if "FunctionName" in found]
    assert functions
    for function in functions:
        code = asset(full, function["Code"])
        assert set(sizes(code)) == {"handler.py", "snowdock.json"}
        assert json.loads((code / "snowdock.json").read_text())["bucket"] == "partner-drops"


def library_in_layer(deployment):
    layers = deployment.all("AWS::Lambda::LayerVersion")
    [layer] = [layer for layer in layers if layer["Description"] == "snowdock library"]
    return asset(deployment, layer["Content"]) / "python" / "snowdock"


def operator_imports(source, package):
    """The operator modules that the source imports at any depth, or names in a string as `import_module` would."""
    names = set()
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import():
                names.update(alias.name for alias in node.names)
            case ast.ImportFrom():
                module = resolve_name("." * node.level + (node.module or ""), package)
                names.update(f"{module}.{alias.name}" for alias in node.names)
            case ast.Constant(value=str(text)):
                names.add(text)
    return {name for name in names if re.match(rf"snowdock\.({'|'.join(OPERATOR_PACKAGES)})(\.|$)", name)}


def test_the_layer_has_the_whole_library_except_operator_code(plain):
    source, built = Path(snowdock.__file__).parent, library_in_layer(plain)
    for package in OPERATOR_PACKAGES:
        assert (source / package).is_dir()
        assert not (built / package).exists()
    modules = {path.relative_to(source) for path in source.rglob("*.py")}
    expected = {path for path in modules if path.parts[0] not in OPERATOR_PACKAGES}
    assert {path.relative_to(built) for path in built.rglob("*.py")} == expected


def test_a_deeper_folder_with_the_name_of_an_operator_package_stays_in_the_layer(tmp_path, monkeypatch):
    from snowdock_infra.layers import _library

    source = tmp_path / "source"
    for package in OPERATOR_PACKAGES:
        for folder in (source / package, source / "jobs" / package, source / "jobs" / package / "__pycache__"):
            folder.mkdir(parents=True)
            (folder / "a.py").touch()
    monkeypatch.setattr(snowdock, "__file__", str(source / "__init__.py"))
    built = _library(tmp_path / "layer", compiler=None)
    assert set(sizes(built)) == {f"python/snowdock/jobs/{package}/a.py" for package in OPERATOR_PACKAGES}


def test_no_handler_or_module_in_the_layer_imports_operator_code(plain):
    for root in (library_in_layer(plain), FUNCTIONS_FOLDER):
        paths = list(root.rglob("*.py"))
        assert paths
        for path in paths:
            package = ".".join(path.relative_to(root.parent).parent.parts)
            assert operator_imports(path.read_bytes(), package) == set(), path


@pytest.mark.parametrize(
    "statement",
    [
        "import snowdock.ops",
        "from snowdock import cli",
        "from snowdock.localstack.stack import LocalStack",
        "from ..ops import status",
        "import_module(f'snowdock.ops.{name}')",
    ],
)
def test_the_import_check_finds_each_form_of_import_inside_a_function(statement):
    assert operator_imports(f"def work(name):\n    {statement}", "snowdock.jobs")
