"""Runs real ROOT, and a C++ compiler."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

MACROS = Path(__file__).parents[1] / "macros"


def needs(program):
    absent = not shutil.which(program) and not os.environ.get("CI")
    return pytest.mark.skipif(absent, reason=f"{program} is not installed")


def run(*command, folder):
    arguments = list(map(str, command))
    return subprocess.run(
        arguments, capture_output=True, text=True, cwd=folder, timeout=300, check=False
    )


def root_script(code, folder, before=""):
    """Run statements in one session, which must succeed."""
    (folder / "script.C").write_text(f"{before}\nvoid script() {{\n{code}\n}}\n")
    result = run("root", "-l", "-b", "-q", "script.C", folder=folder)
    assert result.returncode == 0, result.stderr[-3000:]
    return result


def call(macro, *arguments):
    return f"{macro}({', '.join(json.dumps(str(argument)) for argument in arguments)})"


def refusals(calls, folder, before=""):
    """Make each of the named calls in one session, giving what it threw or else ''."""
    code = "\n".join(
        f'try {{ {text}; printf("\\n@{name}=\\n"); }} '
        f'catch (const std::exception &error) {{ printf("\\n@{name}=%s\\n", error.what()); }}'
        for name, text in calls.items()
    )
    lines = root_script(code, folder, before).stdout.splitlines()
    return dict(line[1:].split("=", 1) for line in lines if line.startswith("@"))
