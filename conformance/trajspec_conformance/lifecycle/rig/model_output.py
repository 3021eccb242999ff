"""What a model would sample in order to say something: the text that its own chat template gives for that message."""

from collections.abc import Sequence

from trajspec_conformance.lifecycle.tokenizer import Tokenizer
from trajspec_conformance.trace import Line
from trajspec_conformance.words import shared_length

OPENING = [{"role": "user", "content": "Hello."}]
THINK = "<think>"


def output_for(tokenizer: Tokenizer, utterance: Line, tools: Sequence[Line]) -> str:
    """Where the template has no form for reasoning or for a call, that of the schedules' template is used."""
    text, reasoning, calls = utterance.get("text", ""), utterance.get("reasoning"), utterance.get("tool_calls", ())
    said: Line = {"content": text} | ({"reasoning_content": reasoning} if reasoning else {})
    in_its_place = [{"id": f"call{at:05}", "type": "function", "function": call} for at, call in enumerate(calls)]
    prompt, output = _rendered(tokenizer, said | ({"tool_calls": in_its_place} if calls else {}), tools)
    if any(call["name"] not in output for call in calls):
        _, as_text = _rendered(Tokenizer(), {"content": text, "tool_calls": in_its_place}, ())
        prompt, output = _rendered(tokenizer, said | {"content": as_text}, tools)
    if reasoning and reasoning not in output:
        output = f"{'' if prompt.rstrip().endswith(THINK) else THINK}{reasoning}</think>{output}"
    end = tokenizer.eos_token
    return output[: output.index(end) + len(end)] if end and end in output else output.rstrip()


def _rendered(tokenizer: Tokenizer, said: Line, tools: Sequence[Line]) -> tuple[str, str]:
    """A prompt, and what the message adds to it."""
    offered = [{"type": "function", "function": tool} for tool in tools] or None
    prompt = str(tokenizer.apply_chat_template(OPENING, tools=offered, tokenize=False, add_generation_prompt=True))
    whole = str(tokenizer.apply_chat_template([*OPENING, {"role": "assistant"} | said], tools=offered, tokenize=False))
    before = str(tokenizer.apply_chat_template(OPENING, tools=offered, tokenize=False))
    header = prompt.removeprefix(before).partition(THINK)[0]
    return prompt, whole[len(prompt) if whole.startswith(prompt) else shared_length(before + header, whole) :]
