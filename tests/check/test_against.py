"""`--against`: any difference that a caller can see is a finding, and no other."""

import json
import shlex
import subprocess

import pytest

from trajspec_conformance.check.differences import differences
from trajspec_conformance.trace.answers import Answer, Row, Seen

MANAGER = """
import uuid
from tests.faults import catalogue
from tests.faults.wrappers import Variant, samples

def edit(row, request):
    return {EDIT}

adapter = Variant(*catalogue.never_realigns.wrappers, samples(edit))
"""
GATEWAY = """
from tests.lifecycle import catalogue, sound_gateway

class Adapter(sound_gateway.Adapter):
    def serve(self, site, **options):
        self.gateway_type = catalogue.{NAME}
        return super().serve(site, **options)
"""


@pytest.fixture
def version(tmp_path):
    """Of a made-up fork, which differs from the specification on purpose."""

    def write(folder, edit="{}"):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "fork.py").write_text(MANAGER.replace("{EDIT}", edit))

    return write


@pytest.fixture
def compare(run_trajspec, tmp_path):
    def result_and_report(*arguments):
        result = run_trajspec("check", *arguments, "--fail-fast", "--json", "report.json")
        report = tmp_path / "report.json"
        return result, json.loads(report.read_text()) if report.exists() else None

    return result_and_report


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True).stdout


@pytest.mark.parametrize(
    ("edit", "rule", "shown"),
    [
        ('{"reward": row["reward"] + 1}', "unchanged.reward", "samples[0].reward was 0.0, and is now 1.0"),
        ('{"metadata": row["metadata"] | {"new": 1}}', "unchanged.metadata", "samples[0].metadata.new was"),
        ('{"other_fields": {"remove_sample": True}}', "unchanged.other_fields", "remove_sample was"),
        ('{"tokens": [*row["tokens"][:-1], 0]}', "unchanged.samples", "current tokens"),
        ("1 / 0", "unchanged.error", "ZeroDivisionError"),
    ],
)
def test_a_difference_is_shown_with_both_answers(version, compare, run_trajspec, edit, rule, shown):
    version("old"), version("new", edit)
    result, report = compare("fork:adapter", "--source", "new", "--against", "old")
    assert [(one["rule"], one["kind"]) for one in report["failures"]] == [(rule, "difference")]
    assert result.returncode == 1 and shown in result.stdout
    replay = shlex.split(result.stdout.partition("replay: trajspec ")[2].splitlines()[0])
    assert run_trajspec(*replay).returncode == 1
    version("new")
    assert run_trajspec(*replay).returncode == 0


def test_a_waiver_excuses_no_difference(version, compare, tmp_path):
    version("old")
    (tmp_path / "new").mkdir()
    (tmp_path / "new/fork.py").write_text("from tests.faults.wrappers import Variant\nadapter = Variant()")
    (tmp_path / "waivers.toml").write_text('[[waiver]]\nrule = "drift.short-reply-realigns"\nreason = "ours"')
    result, _ = compare("fork:adapter", "--source", "new", "--against", "old", "--waivers", "waivers.toml")
    assert result.returncode == 1 and "unchanged.samples" in result.stdout


@pytest.mark.slow
def test_a_fork_passes_against_itself_though_a_key_is_random(version, compare):
    for folder in ("old", "new"):
        version(
            folder, '{"metadata": row["metadata"] | {"id": uuid.uuid4().hex}} if row["metadata"]["ill_formed"] else {}'
        )
    result, report = compare("fork:adapter", "--source", "new", "--against", "old", "--without", "literals")
    assert (result.returncode, report["against"]) == (0, "old")
    assert "against old, laws and rules aside" in result.stdout and report["notes"][0].endswith(": id")


def test_a_revision_is_read_without_touching_the_work_tree(version, compare, tmp_path):
    version("package")
    git(tmp_path, "init"), git(tmp_path, "add", "."), git(tmp_path, "commit", "-m", "first")
    version("package", '{"reward": 5}')
    git(tmp_path, "add", ".")
    index, text = (tmp_path / ".git/index").read_bytes(), (tmp_path / "package/fork.py").read_text()
    result, _ = compare("fork:adapter", "--source", "package", "--against", "HEAD")
    assert result.returncode == 1 and "unchanged.reward" in result.stdout
    assert (index, text) == ((tmp_path / ".git/index").read_bytes(), (tmp_path / "package/fork.py").read_text())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["fork:adapter", "--source", "new", "--against", "nowhere"], "no such folder"),
        (["fork:adapter", "--source", "new", "--against", "empty"], "will not load"),
        (["tests.faults.catalogue:divides_reward", "--against", "empty"], "none of the code that runs comes from"),
        (["fork:adapter", "--source", "new", "--against", "."], "will not load"),
        (["today:adapter", "--against", "new"], "today.py"),
        (["--command", "trajspec serve reference", "--against", "empty"], "names no file there"),
    ],
    ids=str,
)
def test_the_same_code_is_never_compared_with_itself_by_mistake(version, compare, tmp_path, arguments, cause):
    version("new")
    (tmp_path / "empty").mkdir()
    (tmp_path / "today.py").write_text("from fork import adapter")
    result, _ = compare(*arguments)
    assert result.returncode == 2 and cause in result.stderr


def test_from_pytest(version, run_pytest):
    version("old"), version("new", '{"reward": 5}')
    result = run_pytest("'fork:adapter', source='new', against='old'", "-x")
    assert result.returncode == 1 and "unchanged.reward (difference)" in result.stdout


@pytest.mark.slow
@pytest.mark.parametrize(("name", "status"), [("DoesNotWait", 0), ("SoundGateway", 1)])
def test_gateways(compare, tmp_path, name, status):
    for folder, which in (("old", "DoesNotWait"), ("new", name)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "fork.py").write_text(GATEWAY.replace("{NAME}", which))
    assert compare("fork:Adapter", "--source", "new", "--against", "old")[0].returncode == status


def test_what_is_not_a_difference():
    def answer(events, error):
        row = Row(tokens=(), loss_mask=(1,), rollout_log_probs=(float("nan"),))
        return Answer(samples=(row,), seen=tuple(Seen("reply", name) for name in events), error=error)

    assert list(differences(answer("ab", "KeyError: 1 (a.py:3)"), answer("ba", "KeyError: 2 (a.py:4)"))) == []
    assert [one.path for one in differences(answer("a", "KeyError: 1"), answer("a", "TypeError: 1"))] == [("error",)]
