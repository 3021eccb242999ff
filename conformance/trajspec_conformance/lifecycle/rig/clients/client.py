"""What the clients of the two chat APIs share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Literal

from attrs import define, field, frozen

from trajspec_conformance.trace import Line

MODEL = "scripted"
PADDING = " " * 2**21
"""More than aiohttp takes by default, and less than an agent's history can grow to."""
SOMEBODY_ELSE = {"Authorization": "Basic c29tZWJvZHk6"}
DIRECTLY: dict[str, Any] = {"trust_env": False, "follow_redirects": False, "verify": False}
"""For an SDK's HTTP client: no proxy, no other address, and no time spent loading certificates."""
ONE_ATTEMPT: dict[str, Any] = {"max_retries": 0, "timeout": None, "default_headers": {"Connection": "close"}}
"""For an SDK. Only the schedule repeats a request or gives it up, and no connection outlives its event loop."""


@frozen(kw_only=True)
class Question:
    """A request. Its messages are in the form of the client's API."""

    sid: str = "default"
    messages: Sequence[Line]
    stream: bool = False
    sampling: Line = field(factory=dict)
    tools: Sequence[Line] = ()  # Each has a `name`, and may have a `description` and `parameters`.
    spelling: Literal["plain", "second", "third", "redundant"] = "plain"
    no_limit: int = 0  # A limit on new tokens that lowers no other, for an API that insists on one.

    @property
    def spelled_messages(self) -> Sequence[Line]:
        if self.spelling != "second":
            return self.messages
        return [one | {"content": [{"type": "text", "text": one["content"]}]} for one in self.messages]


@frozen
class ToolCall:
    id: str
    name: str
    arguments: Line
    as_received: str = ""  # The text of the arguments, where the API sends them as text.


@define
class Reply:
    """As an SDK has read it."""

    status: int | None = None
    error: str | None = None
    stream: bool = False
    text: str = ""
    reasoning: str = ""
    tool_calls: list[ToolCall] = field(factory=list)
    finish_reason: object = None
    prompt_tokens: object = None
    output_tokens: object = None
    role: object = None
    other_fields: Line = field(factory=dict)  # Those of an OpenAI message that its API does not have.
    blocks: list[Line] = field(factory=list)  # The whole content, where the API sends it in blocks.

    def begin(self, response: Any) -> None:
        self.status = response.status_code
        self.stream = response.headers.get("Content-Type", "").startswith("text/event-stream")

    def as_seen(self) -> Line:
        if self.status != 200 or self.error:
            return {"status": self.status} | ({"error": self.error} if self.error else {})
        fields = ("status", "stream", "text", "finish_reason", "prompt_tokens", "output_tokens")
        calls = [{"name": call.name, "arguments": call.arguments} for call in self.tool_calls]
        return {name: getattr(self, name) for name in fields} | {"tool_calls": calls}


class Client(ABC):
    sdk: Any  # Its module.

    async def ask(self, url: str, question: Question) -> Reply:
        reply = Reply()
        try:
            await self._exchange(url, question, reply)
            if reply.role != "assistant":
                raise ValueError(f"its role is {reply.role!r}")
            for call in reply.tool_calls:
                if not (call.id and isinstance(call.name, str) and isinstance(call.arguments, dict)):
                    raise ValueError("a tool call needs an id, a name and an object of arguments")
        except Exception as error:
            if isinstance(error, self.sdk.APIStatusError) and error.status_code != 200:
                return Reply(error.status_code)
            if isinstance(error, self.sdk.APIConnectionError) or _is_of_the_transport(error):
                return Reply()
            if reply.status is None:
                raise
            return Reply(reply.status, f"the {self.sdk.__name__} SDK gets no reply from it: {error!r:.200}")
        return reply

    @abstractmethod
    def echo(self, reply: Reply, results: Sequence[str]) -> list[Line]:
        """The messages by which a history goes on: the reply as it came, and the result of each of its calls."""

    @abstractmethod
    async def _exchange(self, url: str, question: Question, reply: Reply) -> None:
        """Fills in `reply` as far as it gets."""


def _is_of_the_transport(error: Exception) -> bool:
    """In the middle of a stream the SDKs let those of their HTTP library through, which differs by version."""
    return any(kind.__name__ == "TransportError" for kind in type(error).__mro__)
