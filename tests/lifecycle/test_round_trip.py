"""The profile of a gateway names what an honest client loses. The gateways and the templates are made up."""

import json

import pytest
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from tests.lifecycle.sound_gateway import Adapter, SoundGateway
from tests.lifecycle.sound_variants import ToolGateway
from tests.support import blamed, check_only
from trajspec_conformance import CannotJudge
from trajspec_conformance.adapters.registry import load_adapter
from trajspec_conformance.check.suite import PROFILE
from trajspec_conformance.lifecycle.tokenizer import CHAT_TEMPLATE
from trajspec_conformance.wire.implementation import InProcess
from trajspec_conformance.wiring import Target
from trajspec_conformance.worker import host_for

DROPS_TEXT = "the gateway drops the text before a tool call"
SORTS = "the gateway sorts or reorders the arguments of a tool call"


class DropsText(ToolGateway):
    def for_the_client(self, message):
        return super().for_the_client(message | ({"content": None} if "tool_calls" in message else {}))


class Sorts(ToolGateway):
    def spell_function(self, function):
        return function | {"arguments": json.dumps(function["arguments"], sort_keys=True)}


class DoesBoth(DropsText, Sorts):
    pass


class DropsTextInAStream(ToolGateway):
    def spell(self, call, body):
        silent = body.get("stream") and "tool_calls" in call["response_message"]
        return super().spell(
            call | {"response_message": call["response_message"] | {"content": ""}} if silent else call, body
        )


class KeepsOneCall(ToolGateway):
    def for_the_client(self, message):
        return super().for_the_client(
            message | ({"tool_calls": message["tool_calls"][:1]} if "tool_calls" in message else {})
        )


class HidesReasoning(ToolGateway):
    def for_the_client(self, message):
        return super().for_the_client({name: part for name, part in message.items() if name != "reasoning_content"})


class TrimsArguments(ToolGateway):
    def spell_function(self, function):
        arguments = {name: value.replace("  \n", "\n") for name, value in function["arguments"].items()}
        return super().spell_function(function | {"arguments": arguments})


class RecordsAnotherMessage(ToolGateway):
    def record(self, sid, call):
        super().record(sid, call | {"response_message": call["response_message"] | {"refusal": None}})


class CallsItReasoning(ToolGateway):
    async def read(self, request):
        body = await super().read(request)
        for message in (one for one in body["messages"] if "reasoning" in one):
            message["reasoning_content"] = message.pop("reasoning")
        return body

    def for_the_client(self, message):
        return {name.removesuffix("_content"): part for name, part in super().for_the_client(message).items()}


class RestoresTheDefaults(ToolGateway):
    def render(self, messages, tools):
        for call in (call for message in messages for call in message.get("tool_calls", ())):
            call["function"]["arguments"].pop("encoding", None)
        return super().render(messages, tools)


def profiled(gateway_type, tokenizer=None, **options):
    adapter = Adapter(gateway_type) if isinstance(gateway_type, type) else gateway_type
    return check_only(InProcess(host_for(adapter, tokenizer=tokenizer)), [PROFILE], **options)


def causes_in(report):
    return {loss.cause for loss in report.profile.causes}


@pytest.fixture
def model_folder(tmp_path):
    """A token for each byte, under the given chat template."""

    def saved(template):
        vocabulary = {piece: at for at, piece in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}
        tokenizer = Tokenizer(models.BPE(vocabulary, []))
        tokenizer.pre_tokenizer, tokenizer.decoder = (
            pre_tokenizers.ByteLevel(add_prefix_space=False),
            decoders.ByteLevel(),
        )
        tokenizer.save(str(tmp_path / "tokenizer.json"))
        settings = {"tokenizer_class": "PreTrainedTokenizerFast", "chat_template": template}
        (tmp_path / "tokenizer_config.json").write_text(json.dumps(settings))
        return str(tmp_path)

    return saved


@pytest.mark.parametrize(
    ("gateway_type", "causes"),
    [
        (ToolGateway, set()),
        (CallsItReasoning, set()),
        (DoesBoth, {DROPS_TEXT, SORTS}),
        (Sorts, {SORTS}),
        (DropsTextInAStream, {DROPS_TEXT}),
        (KeepsOneCall, {"the gateway drops some of the tool calls of a reply"}),
        (HidesReasoning, {"the gateway drops reasoning"}),
        (TrimsArguments, {"the gateway changes a tool call"}),
        (RecordsAnotherMessage, {"the reply comes back with the same tokens, yet is not trained"}),
    ],
)
def test_each_loss_is_named_and_none_is_judged(gateway_type, causes):
    report = profiled(gateway_type)
    assert causes_in(report) == causes and report.failures == ()
    assert sum(loss.share for loss in report.profile.causes) + report.profile.trained_share == pytest.approx(1)


def test_the_tokens_of_a_cause_are_those_of_its_turns():
    call = "<tool_call><function=write_file><parameter=path>report/days.py</parameter><parameter=content>"
    call += "def day_of(stamp):  \n    return stamp.astimezone(UTC).date()</parameter></function></tool_call>"
    (loss,) = profiled(Sorts).profile.causes
    assert loss.tokens == 2 * len(call)  # Once plain and once streamed.


@pytest.mark.parametrize(
    ("gateway_type", "most", "failures"), [(ToolGateway, 0, []), (Sorts, 0.05, ["max-loss"]), (Sorts, 0.1, [])]
)
def test_max_loss_judges_it(gateway_type, most, failures):
    assert blamed(profiled(gateway_type, max_loss=most).failures) == failures


def test_a_session_that_breaks_off_is_never_counted_as_good():
    class RefusesResults(ToolGateway):
        def render(self, messages, tools):
            assert all(message["role"] != "tool" for message in messages)
            return super().render(messages, tools)

    report = profiled(RefusesResults, max_loss=0.5)
    assert report.profile.trained_share is None and blamed(report.failures) == ["max-loss"]
    assert "part of the round trip" in report.not_judged and "status 500" in report.profile.behaviours["tool loop"]


def test_a_tool_call_that_the_client_cannot_read_fails():
    class WritesPython(ToolGateway):
        def spell_function(self, function):
            return function | {"arguments": str(function["arguments"])}

    assert blamed(profiled(WritesPython).failures) == ["reply.carries-output"]


def test_what_it_trains_has_to_have_been_sampled():
    class RecordsTheParsedText(ToolGateway):
        def record(self, sid, call):
            if "reasoning_content" in call["response_message"]:
                cut = {name: call["turn"][name][3:] for name in ("output_ids", "output_log_probs")}
                call = call | {"turn": call["turn"] | cut}
            super().record(sid, call)

    assert blamed(profiled(RecordsTheParsedText).failures) == ["faithful"]


@pytest.mark.parametrize(("gateway_type", "unparsed"), [(ToolGateway, ""), (SoundGateway, "tool calls, reasoning, ")])
def test_the_verdict_says_what_of_parsing_was_not_checked(gateway_type, unparsed):
    assert f"parsing ({unparsed}malformed output, a real model's format)" in profiled(gateway_type).not_judged


@pytest.mark.slow
def test_a_template_that_strips_earlier_reasoning(model_folder):
    report = profiled(ToolGateway, model_folder(CHAT_TEMPLATE.replace(" | as_object", "")))
    assert causes_in(report) == {"the prompt leaves out earlier reasoning"}
    assert report.profile.behaviours["reasoning"] == "trains all, 1 row"


@pytest.mark.slow
def test_a_real_model_whose_template_has_no_tool_calls():
    report = profiled(DoesBoth, "HuggingFaceTB/SmolLM2-135M-Instruct")
    assert causes_in(report) == {"the prompt leaves out a tool call", "the prompt leaves out earlier reasoning"}
    assert report.profile.behaviours["chat"] == "trains all, 1 row"
    of_agentcore = profiled(load_adapter("agentcore-openai"), "HuggingFaceTB/SmolLM2-135M-Instruct").profile
    assert (of_agentcore.trained_share, of_agentcore.behaviours["tool loop"]) == (1, "trains all, 3 rows")


@pytest.mark.slow
def test_a_tokenizer_that_cannot_serve_is_refused(model_folder):
    with pytest.raises(CannotJudge, match="no chat template"):
        profiled(ToolGateway, model_folder(None))
    with pytest.raises(CannotJudge, match="unknown tag"):
        profiled(ToolGateway, model_folder("{% fro %}"))
    with pytest.raises(CannotJudge, match="is for a gateway"):
        Target("reference", tokenizer="any").start()


@pytest.mark.slow
def test_against_shows_a_change_that_only_an_edited_echo_brings_out(run_trajspec, tmp_path):
    for folder, name in (("before", "ToolGateway"), ("after", "RestoresTheDefaults")):
        (tmp_path / folder).mkdir()
        imported = f"from tests.lifecycle.test_round_trip import Adapter, {name}\n"
        (tmp_path / folder / "mine.py").write_text(
            f"{imported}class Mine({name}):\n  def admit(s, one): super().admit(one)\nit = Adapter(Mine)"
        )
    result = run_trajspec("check", "mine:it", "--source", "after", "--against", "before")
    assert result.returncode == 1 and "FAIL unchanged.prompt" in result.stdout and "encoding>utf-8" in result.stdout
    (trace,) = (tmp_path / ".trajspec").glob("*.jsonl")
    assert (
        run_trajspec("replay", trace, "--impl", "mine:it", "--source", "after", "--against", "before").returncode == 1
    )
