import Trajspec.Lifecycle.State
/-! # Chapter 9: a request's way through the gateway. Admitted, generated, delivered, and only then recorded -/
namespace Trajspec.Lifecycle

/-! ## What the backend is asked -/

def DEFAULT_SAMPLING : JsonObject := [
  ("max_new_tokens", .number 4096),
  ("no_stop_trim", .bool true),
  ("skip_special_tokens", .bool false),
  ("spaces_between_special_tokens", .bool false)]

def overridden (defaults given : JsonObject) : JsonObject :=
  given.foldr (fun (key, value) params => params.with_key key value) defaults

def limit_in (params : JsonObject) : Option Rat :=
  match params.field "max_new_tokens" with
  | .number limit => some limit
  | _ => none

/-- The limit on new tokens, whatever the budget. -/
def token_limit (session : GatewaySession) (request : Arrive) : Rat :=
  let of_session := (limit_in session.sampling_defaults).getD 4096
  match limit_in request.sampling with
  | some of_request => min of_session of_request
  | none => of_session

def sampling_params (session : GatewaySession) (request : Arrive) : JsonObject :=
  let limit := token_limit session request
  let room : Nat := session.max_context_tokens - request.prompt_ids.length
  let least := if session.max_context_tokens = 0 then limit else min limit room
  let defaults := overridden DEFAULT_SAMPLING session.sampling_defaults
  (overridden defaults request.sampling).with_key "max_new_tokens" (.number least)

def routing_key (request : Arrive) : Option String :=
  if request.sid = "default" then none else some request.sid

/-! ## Arrival -/

def EMPTY_REPLY : Message := [("content", .string ""), ("role", assistant)]

def call_of (request : Arrive) (turn : TurnRecord) (reply : Message) : Call where
  turn := turn
  prompt_messages := request.messages
  response_message := some reply
  metadata := some [("sid", .string request.sid)]

def GatewaySession.has_begun_to_close (session : GatewaySession) : Bool :=
  session.phase = .closing ∨ session.phase = .closed

def Gateway.is_at_cap (gateway : Gateway) (sid : String) : Bool :=
  gateway.max_turns_per_sid.any fun cap => (gateway.session sid).admitted ≥ cap

def fills_budget (session : GatewaySession) (request : Arrive) : Bool :=
  0 < session.max_context_tokens ∧ session.max_context_tokens ≤ request.prompt_ids.length

def Gateway.count_in (gateway : Gateway) (request : Arrive) : Gateway :=
  let session := gateway.session request.sid
  gateway.with_session request.sid { session with phase := .open, admitted := session.admitted + 1 }

def arrive (gateway : Gateway) (request : Arrive) : Step :=
  let session := gateway.session request.sid
  if session.has_begun_to_close then { gateway, effects := [.Respond request.id (some 503) none] }
  else if gateway.is_at_cap request.sid then { gateway, effects := [.Respond request.id (some 429) none] }
  else if fills_budget session request then
    let turn := { prompt_ids := request.prompt_ids, output_ids := [], finish_reason := "length" }
    { gateway := (gateway.count_in request).with_flight { request, call := call_of request turn EMPTY_REPLY } }
  else
    let start := .StartGeneration request.id request.prompt_ids (sampling_params session request) (routing_key request)
    { gateway := (gateway.count_in request).with_flight { request }, effects := [start] }

/-! ## In flight -/

def turn_of (request : Arrive) (answer : Generate) : TurnRecord where
  prompt_ids := request.prompt_ids
  output_ids := answer.output_ids
  output_log_probs := answer.output_log_probs
  finish_reason := answer.finish_reason

def generate (gateway : Gateway) (flight : Flight) (answer : Generate) : Step :=
  let call := call_of flight.request (turn_of flight.request answer) answer.reply
  { gateway := gateway.with_flight { flight with call } }

def abort_if_generating (flight : Flight) : List Effect :=
  if flight.call = none then [.Abort flight.request.id] else []

def respond_unless_gone (flight : Flight) (status : Option Nat) : List Effect :=
  if flight.client_gone then [] else [.Respond flight.request.id status none]

def give_up (flight : Flight) (status : Option Nat) : List Effect :=
  abort_if_generating flight ++ respond_unless_gone flight status

def fail (gateway : Gateway) (flight : Flight) (how : Failure) : Step where
  gateway := gateway.without [flight]
  effects :=
    match how with
    | .error => respond_unless_gone flight (some 500)
    | .lost => give_up flight (some 500)
    | .silent => give_up flight (some 504)

/-- A call that the manager rejects cannot be delivered. -/
def deliver (gateway : Gateway) (flight : Flight) (call : Call) : Step :=
  if flight.client_gone then { gateway := gateway.without [flight] }
  else
    match record_turn gateway.manager flight.request.sid call with
    | none => { gateway }
    | some manager =>
      { gateway := (gateway.without [flight]).with_manager manager
        effects := [.Respond flight.request.id (some 200) (some call)] }

def disconnect (gateway : Gateway) (flight : Flight) : Step :=
  if gateway.handler_cancellation then { gateway := gateway.without [flight], effects := abort_if_generating flight }
  else { gateway := gateway.with_flight { flight with client_gone := true } }

end Trajspec.Lifecycle
