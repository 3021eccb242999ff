import Trajspec.Lifecycle
/-! # Chapter 9: two situations that several rules speak of -/
namespace Trajspec.Lifecycle

/-- No rule refuses the request. -/
abbrev Gateway.admits (gateway : Gateway) (request : Arrive) : Prop :=
  gateway.flight request.id = none ∧ (gateway.session request.sid).has_begun_to_close = false ∧
    gateway.is_at_cap request.sid = false

/-- The closer is waiting, and no request of its session is in flight. -/
abbrev Gateway.is_ready_for (gateway : Gateway) (closer : Close) : Prop :=
  (gateway.session closer.sid).closer = some closer ∧ gateway.flights_of closer.sid = []

end Trajspec.Lifecycle
