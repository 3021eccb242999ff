"""The request lifecycle of a gateway in front of a manager, as a pure state machine.

There is no clock and no scheduler here: a timeout is an event like any other, and every order of events is allowed.
`step` says when each event is possible. One that is not changes nothing.
"""

from trajspec.lifecycle import events, requests, sessions
from trajspec.lifecycle.rules import Rule
from trajspec.lifecycle.state import Flight, Gateway, GatewaySession, Phase, Step

__all__ = ["Flight", "Gateway", "GatewaySession", "Phase", "Rule", "Step", "events", "step"]


def step(gateway: Gateway, event: events.Event) -> Step:
    flight = gateway.flights.get(event.id) if hasattr(event, "id") else None
    closer = gateway.session(event.sid).closer if hasattr(event, "sid") else None
    match event:
        case events.Open():
            return sessions.open_session(gateway, event)
        case events.Arrive() if not flight:
            return requests.arrive(gateway, event)
        case events.Generate() if flight and not flight.call:
            return requests.generate(gateway, flight, event)
        case events.Fail() if flight and not flight.call:
            return requests.fail(gateway, flight, event)
        case events.Deliver() if flight and flight.call:
            return requests.deliver(gateway, flight, flight.call)
        case events.Disconnect() if flight and not flight.client_gone:
            return requests.disconnect(gateway, flight)
        case events.Close():
            return sessions.close(gateway, event)
        case events.TimeOut() if closer and gateway.flights_of(event.sid):
            return sessions.time_out(gateway, closer)
        case events.EndWait() if closer and not gateway.flights_of(event.sid):
            return sessions.end_wait(gateway, closer)
    return Step(gateway)
