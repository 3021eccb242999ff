"""Folders as training runs leave them. Each file is read once, or is named."""

import gzip
import os

import pytest

from tests.audit.recorded import Manager, send
from tests.audit.support import CLEAN, DATA, FIRST, answered, audit, export, run, sample, turn
from trajspec_conformance import record
from trajspec_conformance.audit import run as auditing
from trajspec_conformance.trace.encoding import as_json_lines

WHOLE = answered(FIRST, CLEAN, export())
SESSION = as_json_lines(WHOLE).encode()


def figures(path):
    status, text, report = audit(path)
    assert report, text
    return status, report["totals"]["sessions"], report["totals"]["trained"], report["totals"]["unjudged"]


@pytest.mark.parametrize(
    "name", ["b.JSONL", "b.ndjson", "b.jsonl.1", "b.jsonl-20270101", "b.jsonl.2.gz", ".hidden/b.jsonl"]
)
def test_a_trace_under_another_name(tmp_path, name):
    (tmp_path / ".hidden").mkdir()
    (tmp_path / "a.jsonl").write_bytes(SESSION)
    (tmp_path / name).write_bytes(gzip.compress(SESSION) if name.endswith("gz") else SESSION)
    assert figures(tmp_path) == (0, 2, 6, 0)


def test_links_are_followed_and_count_once(tmp_path):
    for folder in ("run", "elsewhere"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "x.jsonl").write_bytes(SESSION)
    for name, target in (("rank-1", "../elsewhere"), ("latest", "../elsewhere"), ("loop", "."), ("y.jsonl", "x.jsonl")):
        (tmp_path / "run" / name).symlink_to(target)
    (tmp_path / "run" / "z.jsonl").hardlink_to(tmp_path / "run" / "x.jsonl")
    assert figures(tmp_path / "run") == (0, 2, 6, 0)


def test_what_is_not_read_is_named(tmp_path):
    (tmp_path / "a.jsonl").write_bytes(SESSION)
    (tmp_path / "b.json").write_bytes(SESSION)
    (tmp_path / "rank-1").symlink_to("unmounted")
    for command in ("audit", "replay"):
        status, text, _ = run(command, tmp_path)
        assert status == 0 and f"{tmp_path}/b.json, {tmp_path}/rank-1" in text
    (tmp_path / "c.jsonl.zst").write_bytes(b"\x28\xb5\x2f\xfd")
    assert run("audit", tmp_path).status == 2


OTHER = as_json_lines(answered(FIRST, export())).encode()


@pytest.mark.parametrize(
    ("plain", "packed", "trained"),
    [
        (SESSION, gzip.compress(SESSION), 3),
        (SESSION * 2, gzip.compress(SESSION), 6),
        (SESSION, gzip.compress(SESSION * 2), 6),
        (SESSION * 2, gzip.compress(SESSION * 2)[:-30], 6),
        (SESSION, gzip.compress(OTHER), 5),
    ],
    ids=["a copy", "the plain file has grown", "the plain file was cut", "still being packed", "another run"],
)
def test_a_file_beside_its_compressed_twin(tmp_path, plain, packed, trained):
    (tmp_path / "x.jsonl").write_bytes(plain)
    (tmp_path / "x.jsonl.gz").write_bytes(packed)
    assert figures(tmp_path)[2] == trained


@pytest.mark.parametrize(
    "names",
    [["a.jsonl", "b.jsonl", "c.jsonl"], ["x.jsonl.10", "x.jsonl.9", "x.jsonl"], ["c.jsonl", "b.jsonl", "a.jsonl"]],
)
@pytest.mark.parametrize("is_compact", [False, True])
def test_a_session_spread_over_files(tmp_path, names, is_compact):
    lines = SESSION.splitlines(keepends=True)
    if is_compact:
        manager = record(Manager(), path := tmp_path / "whole.jsonl")
        for line in WHOLE:
            send(manager, line)
        lines = path.read_bytes().splitlines(keepends=True)[1:]
        path.unlink()
    for name, line in zip(names, lines, strict=True):
        (tmp_path / name).write_bytes(line)
    assert figures(tmp_path) == (0, 1, 3, 0)


@pytest.mark.parametrize("later", ["x.jsonl", "y.jsonl"])
def test_an_empty_export_in_the_next_file_is_a_loss(tmp_path, later):
    (tmp_path / "x.jsonl.1").write_text(as_json_lines([FIRST]))
    (tmp_path / later).write_text(as_json_lines([export(expect={"samples": []})]))
    assert figures(tmp_path) == (1, 1, 0, 0)


def test_a_rotated_file_keeps_its_threshold(tmp_path):
    (tmp_path / "x.jsonl.1").write_text(as_json_lines([{"op": "reset", "fork_threshold_tokens": 0}]))
    (tmp_path / "x.jsonl").write_bytes(SESSION)
    assert audit(tmp_path).report["sessions"][0]["threshold"] == 0


def test_a_report_is_no_more_open_than_the_folder_of_its_recording(tmp_path):
    (tmp_path / "private").mkdir(0o700)
    (tmp_path / "private" / "x.jsonl").write_bytes(SESSION)
    (tmp_path / "private" / "x.jsonl").chmod(0o644)
    run("audit", tmp_path / "private", "--html", tmp_path / "page.html")
    assert (tmp_path / "page.html").stat().st_mode & 0o777 == 0o600


def test_another_ranks_session_of_the_same_id_excuses_nothing(tmp_path):
    (tmp_path / "a.jsonl").write_text(as_json_lines([turn("u1", "a1", [1, 2], [10, 12])]))
    (tmp_path / "b.jsonl").write_text(as_json_lines([CLEAN, export(sample([1, 2, 10, 11, 3, 20], [1, 1, 0, 1]))]))
    (tmp_path / "c.jsonl").write_bytes(SESSION)
    assert figures(tmp_path) == (1, 3, 4, 2)


def test_workers_give_the_same_report(monkeypatch):
    alone = audit(DATA / "sessions", "--what-if", "0")
    monkeypatch.setattr(auditing, "BATCH_BYTES", 1)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2})
    assert audit(DATA / "sessions", "--what-if", "0") == alone


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644])
def test_a_report_is_no_more_open_than_its_recording(tmp_path, mode):
    for name, its_mode in (("a.jsonl", 0o644), ("b.jsonl", mode)):
        (tmp_path / name).write_bytes(SESSION)
        (tmp_path / name).chmod(its_mode)
    (page := tmp_path / "page.html").write_text("not a report")
    page.chmod(0o644)
    before = os.umask(0o022)
    run("audit", tmp_path, "--html", page, "--json", report := tmp_path / "report.json")
    os.umask(before)
    assert page.stat().st_mode & 0o777 == report.stat().st_mode & 0o777 == mode
