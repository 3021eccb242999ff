import html
import json
import os
import re
import shutil
import subprocess

import pytest

from tests.audit.support import FIRST, REALIGNING, REWRITING, answered, audit, export

HOSTILE = "</noscript></script><img src=x onerror='document.title=1'>\"[bold]\x1b[2J\u202e\ud800{{7*7}}"


def hostile_session():
    reply = {"role": "assistant", "content": HOSTILE, HOSTILE: 1}
    return [line | {"sid": HOSTILE} for line in answered(FIRST | {"response_message": reply}, REWRITING, export())]


def in_chromium(page, script):
    """What the body of a function returns, run once the page has loaded."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    probe = (
        f"<script>(async () => {{ {script} }})().then(it => document.body.textContent = JSON.stringify(it))</script>"
    )
    page.write_text(page.read_text() + probe)
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={page.parent / 'profile'}"]
    flags += ["--virtual-time-budget=5000", "--dump-dom", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    shown = subprocess.run([chromium, *flags, page.as_uri()], capture_output=True, text=True, timeout=120, check=True)
    return json.loads(html.unescape(re.search("<body>(.*)</body>", shown.stdout, re.DOTALL)[1]))


def test_text_stays_text_in_the_terminal():
    text = audit(hostile_session()).text
    assert "[bold]" in text
    assert not set(text) & set("\x1b\u202e\ud800")


def test_a_strip_shows_each_lost_output_where_it_stood(tmp_path):
    audit(answered(FIRST, REALIGNING, export(), FIRST, export(max_sample_tokens=3)), "--html", tmp_path / "page.html")
    strips = re.findall('class="bar strip">(.*)', (tmp_path / "page.html").read_text())
    assert [re.findall('title="(.*?)"', strip) for strip in strips] == [
        ["context: 0–2", "realign: 2–4", "context: 4–5", "trained: 5–6"],
        ["context: 0–2", "trained: 2–3", "cut: 3–4"],
    ]


def test_the_page_says_which_sessions_were_not_judged(tmp_path):
    others = [FIRST | {"sid": "eval"}, {"op": "drop_session", "sid": "eval"}, FIRST | {"sid": "killed"}]
    for options, label in (((), "unjudged"), (["--forecast"], "forecast")):
        audit([*answered(FIRST, export()), *others], "--html", tmp_path / "page.html", *options)
        labels = re.findall(r"<summary><span>(\w+) .*?<small>(.*?)</small>", (tmp_path / "page.html").read_text())
        assert sorted(labels) == [("eval", "dropped"), ("killed", label)]


def test_a_thousand_sessions_in_a_browser(tmp_path):
    others = [
        line | {"sid": f"run-{number}"} for number in range(999) for line in answered(FIRST, REALIGNING, export())
    ]
    assert audit([*hostile_session(), *others], "--html", tmp_path / "page.html").status == 0
    seen = in_chromium(
        tmp_path / "page.html",
        """
        const all = selector => [...document.querySelectorAll(selector)];
        const builtAtFirst = all(".body").length, filter = all("input")[0];
        filter.value = "RUN-998";
        filter.dispatchEvent(new Event("input"));
        const visible = all("details").filter(one => one.offsetHeight);
        visible[0].querySelector("summary").click();
        await new Promise(done => visible[0].addEventListener("toggle", done));
        const stretches = [...visible[0].querySelectorAll(".strip i")];
        const colours = new Set(stretches.map(one => getComputedStyle(one).backgroundColor));
        return {
          counts: [all("details").length, builtAtFirst, visible.length, colours.size, all("[src], [href]").length],
          diff: [...visible[0].querySelectorAll("del, ins")].map(one => one.textContent.trim()),
          title: document.title,
          hostile: all(".body")[0].textContent,
        };
        """,
    )
    assert (seen["counts"], seen["diff"], seen["title"]) == ([1000, 1, 1, 3, 0], ["11", "12 3"], "trajspec audit")
    assert "</noscript></script><img src=x" in seen["hostile"] and "{{7*7}}" in seen["hostile"]
