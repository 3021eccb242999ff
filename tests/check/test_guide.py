"""The guide shows the files in `examples/` as they are, and its commands do what it says."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.conftest import ROOT

DOCS = ROOT / "conformance" / "docs"
GUIDE = (DOCS / "guide.md").read_text()
COMMANDS = re.findall(r"^trajspec (.+?) +# exits (\d)$", GUIDE, re.MULTILINE)


@pytest.fixture(autouse=True)
def in_examples(tmp_path):
    shutil.copytree(DOCS / "examples", tmp_path, dirs_exist_ok=True)


def test_the_guide_shows_each_example_whole():
    examples = [path for path in (DOCS / "examples").iterdir() if path.is_file()]
    assert [path.name for path in examples if path.read_text() not in GUIDE] == []
    assert len(COMMANDS) == 4


@pytest.mark.parametrize(
    ("command", "status"),
    [pytest.param(*pair, marks=[] if "fail-fast" in pair[0] else pytest.mark.slow) for pair in COMMANDS],
)
def test_command(run_trajspec, command, status):
    if "node" in command and not shutil.which("node"):
        pytest.skip("needs Node.js")
    result = run_trajspec(*shlex.split(command))
    assert result.returncode == int(status), result.stdout + result.stderr


@pytest.mark.slow
def test_the_ci_job_passes_and_writes_the_report_that_it_uploads(run_trajspec, tmp_path):
    (command,) = re.findall(r"^ +- run: trajspec (.+)$", GUIDE, re.MULTILINE)
    assert run_trajspec(*shlex.split(command)).returncode == 0
    assert 'failures="0"' in (tmp_path / "report.xml").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(("waivers", "status"), [(', waivers="waivers.toml"', 0), ("", 1)])
def test_the_machine_with_a_users_rule(tmp_path, waivers, status):
    module = tmp_path / "test_my_agents.py"
    module.write_text(module.read_text().replace(', waivers="waivers.toml"', waivers))
    (tmp_path / "conftest.py").write_text(
        "from hypothesis import Phase, settings\n"
        "settings.register_profile('short', max_examples=15, phases=[Phase.generate])\n"
        "settings.load_profile('short')"
    )
    command = [sys.executable, "-m", "pytest", "-q", "--hypothesis-seed=0", module]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == status and ("export.whole-reward" in result.stdout) == bool(status), result.stdout


@pytest.mark.parametrize(("waivers", "status"), [(', waivers="waivers.toml"', 0), (", in_process=True", 1)])
def test_a_users_repository_gets_a_test_for_each_case(tmp_path, waivers, status):
    module = tmp_path / "test_my_fork.py"
    module.write_text(module.read_text().replace(', waivers="waivers.toml"', waivers))
    command = [sys.executable, "-m", "pytest", "-q", "-k", "reward or threshold", module]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == status, result.stdout
    assert re.search(r"\d+ failed, \d+ passed" if status else r"\d+ passed.*\d+ xfailed", result.stdout)
    assert ("export.whole-reward" in result.stdout) == bool(status)
