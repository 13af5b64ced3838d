"""Run a command in this process, where it shares its kernels with other tests."""

import json
import shlex

import pytest
from typer.testing import CliRunner

from bayesjax._cli import app


def invoke(line, status=0):
    done = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done


def run(line, status=0):
    """What is printed, in one line: results on standard output, or a message on standard error."""
    done = invoke(line, status)
    assert not (done.stdout if status else done.stderr)
    return " ".join(done.output.split())


def as_json(line, status=0):
    return json.loads(invoke(f"{line} --json", status).stdout, parse_constant=pytest.fail)
