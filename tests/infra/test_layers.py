import json
import re
import zipfile

LAMBDA_LIMIT = 250 * 2**20
# Where Python 3.13 is installed, the layers also hold bytecode, which is never this much larger than its source.
BYTECODE_PER_SOURCE = 1.5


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
    assert "python/snowdock/wiring.py" in files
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
