"""The chapters show the Lean model as it is in its source. None of this needs Lean."""

import re
from importlib import import_module

import pytest
from attrs import fields_dict

import trajspec
from tests.tools.include_lean import LEAN, declarations, shown_in, up_to_date
from trajspec_conformance.manager.laws import LAWS
from trajspec_conformance.spec_text import chapters, rule_texts

ALL_BUT_DEVIATIONS = [name for name, section in rule_texts().items() if "```text\nbreaks:" not in section.text]
# Without its prefix, this id would be that of the rule export.consumes-session.
NAMED_OTHERWISE = {"theorem.export-consumes-session": "export_leaves_the_rest"}

PYTHON_MODULES = {
    "Values": ("state", "inputs"),
    "Intake": ("intake", "inputs"),
    "Matching": ("matching",),
    "Rewrite": ("rewrite",),
    "Drift": ("drift",),
    "Export": ("export",),
    "Export/Paths": ("paths",),
    "Export/Samples": ("samples", "inputs"),
    "Export/Fates": ("fates",),
}
MODEL_FILES = {LEAN / f"Trajspec/{name}.lean": name for name in (*PYTHON_MODULES, "Operations")}
MODEL = {one.name: one for one in declarations() if one.file in MODEL_FILES}

# The text says what these do, in fewer words than their definitions take.
TOLD_IN_WORDS = {"Token", "assistant", "first_that", "channel_names", "Flags.written_over"}
# The theorem of its rule gives the whole result.
TOLD_IN_WORDS |= {"cut"}

MAIN_NAMES = """
    TurnRecord Generation Node Merge Session Manager TreeEntry threshold session_of has_session turn_count drop_session
    tree Call store record_turn Mount descend attach merge_rewrite Drift classify Export get_trajectory Turn Path Run
    paths owns runs live BaseSample ExportRequest Sample flags sample_of cut trains Fate before_the_cut fates
"""


def theorem_of(rule):
    name = re.sub("[.-]", "_", rule.removeprefix("theorem."))
    return NAMED_OTHERWISE.get(rule, f"{name}_holds" if rule in LAWS else name)


@pytest.mark.parametrize("chapter", chapters())
def test_the_lean_blocks_are_those_of_the_source(chapter):
    assert chapters()[chapter] == up_to_date(chapters()[chapter]), "run: python -m tests.tools.include_lean"


@pytest.mark.parametrize("rule", ALL_BUT_DEVIATIONS)
def test_a_section_shows_the_theorem_of_its_name_and_sentence(rule):
    section = rule_texts()[rule]
    sentences = {one.name: one.sentence for one in shown_in(section.text) if one.is_theorem}
    assert sentences.get(theorem_of(rule)) == section.sentence


def test_every_definition_of_the_model_is_shown_or_told_in_words():
    shown = {one.name for chapter in chapters().values() for one in shown_in(chapter)}
    assert MODEL.keys() - shown == TOLD_IN_WORDS


@pytest.mark.parametrize("name", MAIN_NAMES.split())
def test_a_main_name_is_in_the_python_module_of_its_chapter(name):
    modules = PYTHON_MODULES[MODEL_FILES[MODEL[name].file]]
    assert any(hasattr(import_module(f"trajspec.{module}"), name) for module in modules)


@pytest.mark.parametrize("name", ["TurnRecord", "Call", "BaseSample", "ExportRequest", "Node", "TreeEntry", "Manager"])
def test_a_record_has_no_field_that_python_lacks(name):
    fields = set(re.findall(r"^  (\w+) :", MODEL[name].text, re.MULTILINE))
    assert fields and fields <= fields_dict(getattr(trajspec, name)).keys()
