import Trajspec.Lifecycle.Sessions
/-! # Chapter 9: the request lifecycle, one event at a time -/
namespace Trajspec.Lifecycle

/-- None if the event is not possible: if a `guard` fails, or there is nothing to the right of a `←`. -/
def step_if_possible (gateway : Gateway) : Event → Option Step
  | .Open opening => open_session gateway opening
  | .Arrive request => do
    guard (gateway.flight request.id = none)
    arrive gateway request
  | .Generate answer => do
    let flight ← gateway.flight answer.id
    guard (flight.call = none)
    generate gateway flight answer
  | .Fail id how => do
    let flight ← gateway.flight id
    guard (flight.call = none)
    fail gateway flight how
  | .Deliver id => do
    let flight ← gateway.flight id
    let call ← flight.call
    deliver gateway flight call
  | .Disconnect id => do
    let flight ← gateway.flight id
    guard (flight.client_gone = false)
    disconnect gateway flight
  | .Close closer => close gateway closer
  | .TimeOut sid => do
    let closer ← (gateway.session sid).closer
    guard (gateway.flights_of sid ≠ [])
    time_out gateway closer
  | .EndWait sid => do
    let closer ← (gateway.session sid).closer
    guard (gateway.flights_of sid = [])
    end_wait gateway closer

/-- An event that is not possible changes nothing. -/
def step (gateway : Gateway) (event : Event) : Step :=
  (step_if_possible gateway event).getD { gateway }

end Trajspec.Lifecycle
