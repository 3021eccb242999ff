import Trajspec.Lifecycle
import Trajspec.Operations
/-! # Chapter 9: the words of the laws. What an outsider has seen, and can tell from it without a look at the state -/
namespace Trajspec.Lifecycle

/-! ## A run -/

structure GatewaySettings where
  decode : List Token → String
  fork_threshold_tokens : Option Int := none
  max_turns_per_sid : Option Nat := none
  handler_cancellation : Bool := true

/-- A fresh gateway, after these events. -/
def gateway_after (settings : GatewaySettings) (events : List Event) : Gateway :=
  let fresh := { settings with manager := { fork_threshold_tokens := settings.fork_threshold_tokens } }
  events.foldl (fun gateway event => (step gateway event).gateway) fresh

/-- What `next` brings about, after these events. -/
def effects_after (settings : GatewaySettings) (events : List Event) (next : Event) : List Effect :=
  (step (gateway_after settings events) next).effects

abbrev Transcript := List (Event × List Effect)

/-- Each event, with its effects. -/
def transcript (settings : GatewaySettings) (events : List Event) : Transcript :=
  events.mapIdx fun position event => (event, effects_after settings (events.take position) event)

def all_effects (seen : Transcript) : List Effect :=
  seen.flatMap (·.2)

/-! ## Requests -/

def arrivals (events : List Event) : List Arrive :=
  events.filterMap fun | .Arrive request => some request | _ => none

/-- The request that it is about. -/
def Effect.request_id : Effect → Option String
  | .StartGeneration id .. | .Abort id | .Respond id .. => some id
  | _ => none

/-- The client of this request gets its reply, or loses its connection. -/
def Effect.answers (id : String) : Effect → Bool
  | .Respond to .. => to = id
  | _ => false

def still_waiting (before : List Arrive) (line : Event × List Effect) : List Arrive :=
  let (event, effects) := line
  let connected :=
    match event with
    | .Arrive request => before ++ [request]
    | .Disconnect id => before.filter (·.id ≠ id)
    | _ => before
  connected.filter fun request => !effects.any (·.answers request.id)

/-- The requests that have arrived, and since then have not had a reply, nor lost or left their connection. -/
def waiting_clients (seen : Transcript) : List Arrive :=
  seen.foldl still_waiting []

/-! ## Finishes and drops -/

def closes (events : List Event) : List Close :=
  events.filterMap fun | .Close call => some call | _ => none

/-- The first finish or drop of the session. -/
def closer_of (events : List Event) (sid : String) : Option Close :=
  (closes events).find? (·.sid = sid)

def Effect.is_return_of (id : String) : Effect → Bool
  | .Return call .. => call = id
  | _ => false

/-- No two requests share an id, and no two finishes or drops do. -/
abbrev ids_are_distinct (events : List Event) : Prop :=
  ((arrivals events).map (·.id)).Nodup ∧ ((closes events).map (·.id)).Nodup

/-! ## What the manager has been asked -/

/-- That of the session's first `Open` that was not rejected. -/
def budget_given (seen : Transcript) (sid : String) : Option Nat :=
  seen.findSome? fun
    | (.Open opening, []) => if opening.sid = sid then some opening.max_context_tokens else none
    | _ => none

def session_named_in (call : Call) : Option String :=
  match call.metadata with
  | some [("sid", .string sid)] => some sid
  | _ => none

def closing_operation (closer : Close) (budget : Nat) : Operation :=
  match closer.export with
  | some request => .get_trajectory closer.sid { request with max_sample_tokens := budget }
  | none => .drop_session closer.sid

/-- A `record_turn` for a reply with status 200, and an export or a drop for the return of a closer. -/
def implied_operation (before : Transcript) : Event × List Effect → Option Operation
  | (_, [.Respond _ (some 200) (some call)]) => (session_named_in call).map (.record_turn · call)
  | (.EndWait sid, [.Return ..]) =>
    (closer_of (before.map (·.1)) sid).map (closing_operation · ((budget_given before sid).getD 0))
  | _ => none

def implied_operations (seen : Transcript) : List Operation :=
  (seen.mapIdx fun position line => (implied_operation (seen.take position) line).toList).flatten

def exports_or_drops (sid : String) : Operation → Bool
  | .get_trajectory other _ | .drop_session other => other = sid
  | _ => false

/-- The closer of the session has returned. -/
def has_ended (seen : Transcript) (sid : String) : Bool :=
  (implied_operations seen).any (exports_or_drops sid)

end Trajspec.Lifecycle
