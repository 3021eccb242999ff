"""The state of a gateway: a manager, the phase of each session, and the requests in flight."""

from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum

from attrs import evolve, field, frozen

from trajspec.frozen import FrozenMap, JsonObject
from trajspec.inputs import Call
from trajspec.lifecycle.events import Arrive, Close, Effect
from trajspec.state import Manager
from trajspec.tokens import Tokens


class Phase(StrEnum):
    NEW = "new"
    OPEN = "open"
    CLOSING = "closing"
    CLOSED = "closed"


@frozen
class GatewaySession:
    phase: Phase = Phase.NEW
    sampling_defaults: JsonObject = field(factory=JsonObject)
    max_context_tokens: int = 0
    admitted: int = 0
    closer: Close | None = None  # Set while it is closing.


@frozen
class Flight:
    """An admitted request. It is generating until it has a `call`, and is being delivered from then on."""

    request: Arrive
    call: Call | None = None
    client_gone: bool = False


def _sessions(sessions: Mapping[str, GatewaySession]) -> FrozenMap[GatewaySession]:
    return FrozenMap(sessions)


def _flights(flights: Mapping[str, Flight]) -> FrozenMap[Flight]:
    return FrozenMap(flights)


@frozen
class Gateway:
    decode: Callable[[Tokens], str]
    manager: Manager = field(factory=Manager)
    max_turns_per_sid: int | None = None
    handler_cancellation: bool = True
    sessions: FrozenMap[GatewaySession] = field(factory=dict, converter=_sessions)
    flights: FrozenMap[Flight] = field(factory=dict, converter=_flights)

    def session(self, sid: str) -> GatewaySession:
        return self.sessions.get(sid) or GatewaySession()

    def flights_of(self, sid: str) -> list[Flight]:
        return [flight for flight in self.flights.values() if flight.request.sid == sid]

    def with_session(self, sid: str, session: GatewaySession) -> "Gateway":
        return evolve(self, sessions=self.sessions | {sid: session})

    def with_flight(self, flight: Flight) -> "Gateway":
        return evolve(self, flights=self.flights | {flight.request.id: flight})

    def without(self, *flights: Flight) -> "Gateway":
        return evolve(self, flights={key: one for key, one in self.flights.items() if one not in flights})


def _rules(rules: Iterable[str]) -> frozenset[str]:
    return frozenset(rules)


@frozen
class Step:
    """The next state, what the outside sees, and the rules applied: the lifecycle's and the manager's."""

    gateway: Gateway
    effects: tuple[Effect, ...] = ()
    rules: frozenset[str] = field(default=(), converter=_rules)
