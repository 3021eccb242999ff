import Trajspec.Lifecycle.Events
/-! # Chapter 9: the state of a gateway. A manager, the phase of each session, and the requests in flight -/
namespace Trajspec.Lifecycle

inductive Phase where
  | new
  | open
  | closing
  | closed
  deriving DecidableEq

structure GatewaySession where
  phase : Phase := .new
  sampling_defaults : JsonObject := []
  max_context_tokens : Nat := 0  -- Its budget. 0 means none.
  admitted : Nat := 0  -- A count of requests.
  closer : Option Close := none  -- While it is closing, the finish or drop that closed it.

/-- An admitted request. -/
structure Flight where
  request : Arrive
  call : Option Call := none  -- It is generating until it has one, and delivering from then on.
  client_gone : Bool := false
  deriving DecidableEq

structure Gateway where
  decode : List Token → String
  manager : Manager := {}
  max_turns_per_sid : Option Nat := none  -- The turn cap.
  handler_cancellation : Bool := true  -- Whether it cancels the handler of a client that goes.
  sessions : Map GatewaySession := []
  flights : List Flight := []  -- In the order of their arrival.

/-- The next state, and what the outside sees. -/
structure Step where
  gateway : Gateway
  effects : List Effect := []

/-- The session, or a new one. -/
def Gateway.session (gateway : Gateway) (sid : String) : GatewaySession :=
  (gateway.sessions.lookup sid).getD {}

def Gateway.flight (gateway : Gateway) (id : String) : Option Flight :=
  gateway.flights.find? (·.request.id = id)

def Gateway.flights_of (gateway : Gateway) (sid : String) : List Flight :=
  gateway.flights.filter (·.request.sid = sid)

def Gateway.with_manager (gateway : Gateway) (manager : Manager) : Gateway :=
  { gateway with manager }

def Gateway.with_session (gateway : Gateway) (sid : String) (session : GatewaySession) : Gateway :=
  { gateway with sessions := gateway.sessions.with_key sid session }

/-- It takes the place of the flight that has its id, or else comes last. -/
def Gateway.with_flight (gateway : Gateway) (flight : Flight) : Gateway :=
  let replaced := gateway.flights.map fun old => if old.request.id = flight.request.id then flight else old
  { gateway with flights := if gateway.flight flight.request.id = none then gateway.flights ++ [flight] else replaced }

def Gateway.without (gateway : Gateway) (flights : List Flight) : Gateway :=
  { gateway with flights := gateway.flights.filter (· ∉ flights) }

end Trajspec.Lifecycle
