"""Frameworks that are checked from a checkout."""

import pytest


@pytest.mark.parametrize(("name", "repository"), [("miles", "radixark/miles"), ("rllm", "rllm-org/rllm")])
def test_a_folder_without_the_package_says_what_to_check_out(run_trajspec, name, repository):
    result = run_trajspec("check", name, "--source", ".")
    assert result.returncode == 2
    assert f"pass --source with a checkout of github.com/{repository}" in result.stderr


def test_a_copy_outside_the_checkout_is_refused(run_trajspec, as_a_user, tmp_path):
    for folder in ("miles", "checkout"):
        (tmp_path / folder).mkdir()
    (tmp_path / "miles" / "__init__.py").touch()
    result = run_trajspec(
        "check", "miles", "--source", "checkout", env=as_a_user["env"] | {"PYTHONPATH": str(tmp_path)}
    )
    assert result.returncode == 2
    assert "miles is not in" in result.stderr
