import Program.Requests
import Program.Answers
import Trajspec.Lifecycle
/-!
# The lifecycle's model, a step for each line

A line is a fresh `Gateway`, or an event with the number of the earlier line that it comes `after`. So runs can branch.
The answer has the effects and the whole state. Events, effects and fields are named as in the model.
-/
namespace Program
open Trajspec Lifecycle

namespace Read

def seconds : Reader Rat
  | .number value => pure value
  | _ => throw "expected a finite number"

def failure : Reader Failure
  | .string "error" => pure .error
  | .string "lost" => pure .lost
  | .string "silent" => pure .silent
  | _ => throw "expected error, lost or silent"

def event : Reader Event := fun line => do
  let id := line.field "id" string
  let sid := line.field "sid" string
  match ← line.field "kind" string with
  | "Open" => return .Open {
      sid := ← sid
      sampling_defaults := ← line.field "sampling_defaults" object
      max_context_tokens := ← line.field "max_context_tokens" nat }
  | "Arrive" => return .Arrive {
      id := ← id
      sid := ← sid
      messages := ← line.field "messages" (list object)
      prompt_ids := ← line.field "prompt_ids" (list token)
      sampling := ← line.field "sampling" object }
  | "Generate" => return .Generate {
      id := ← id
      output_ids := ← line.field "output_ids" (list token)
      output_log_probs := ← line.field "output_log_probs" (list number)
      finish_reason := ← line.field "finish_reason" string
      reply := ← line.field "reply" object }
  | "Fail" => return .Fail (← id) (← line.field "how" failure)
  | "Deliver" => .Deliver <$> id
  | "Disconnect" => .Disconnect <$> id
  | "Close" => return .Close {
      id := ← id
      sid := ← sid
      «export» := ← line.optional "export" export_request
      wait_timeout := ← line.optional "wait_timeout" seconds }
  | "TimeOut" => .TimeOut <$> sid
  | "EndWait" => .EndWait <$> sid
  | other => throw s!"kind: unknown: {other}"

/-- It decodes tokens as `[1, 2]`. -/
def gateway : Reader Gateway := fun line => do
  return {
    decode := toString
    manager := { fork_threshold_tokens := ← line.optional "fork_threshold_tokens" int }
    max_turns_per_sid := ← line.optional "max_turns_per_sid" nat
    handler_cancellation := ← line.field "handler_cancellation" bool }

end Read

namespace Write

def turn (turn : TurnRecord) : String := fields [
  ("prompt_ids", list toString turn.prompt_ids),
  ("output_ids", list toString turn.output_ids),
  ("finish_reason", string turn.finish_reason),
  ("output_log_probs", list number turn.output_log_probs),
  ("ill_formed", toString turn.ill_formed),
  ("output_mask", list toString turn.output_mask),
  ("channels", map (list json) turn.channels)]

def call (call : Call) : String := fields [
  ("turn", turn call.turn),
  ("prompt_messages", list object call.prompt_messages),
  ("response_message", or_null object call.response_message),
  ("metadata", or_null object call.metadata)]

def generation (generation : Generation) : String :=
  fields [("turn_index", toString generation.turn_index), ("turn", turn generation.turn)]

def siblings : List Node → List String
  | [] => []
  | { role, message, generation := generated, metadata, children } :: younger =>
    fields [
      ("role", json role),
      ("message", or_null object message),
      ("generation", or_null generation generated),
      ("metadata", object metadata),
      ("children", list id (siblings children))] :: siblings younger

def merge (merge : Merge) : String :=
  fields [("generation", generation merge.generation), ("by_turn", toString merge.by_turn)]

def session (session : Session) : String := fields [
  ("tree", list id (siblings [session.root])),
  ("turn_count", toString session.turn_count),
  ("merges", list merge session.merges)]

def manager (manager : Manager) : String := fields [
  ("fork_threshold_tokens", or_null toString manager.fork_threshold_tokens),
  ("sessions", map session manager.sessions)]

def base_sample (base : BaseSample) : String := fields [
  ("index", json base.index),
  ("group_index", json base.group_index),
  ("rollout_id", json base.rollout_id),
  ("prompt", json base.prompt),
  ("label", json base.label)]

def export_request (request : ExportRequest) : String := fields [
  ("base_sample", base_sample request.base_sample),
  ("reward", number request.reward),
  ("extra_metadata", or_null object request.extra_metadata),
  ("max_sample_tokens", toString request.max_sample_tokens)]

def tagged (kind : String) (entries : List (String × String)) : String :=
  fields (("kind", string kind) :: entries)

def closer (closer : Close) : String := tagged "Close" [
  ("id", string closer.id),
  ("sid", string closer.sid),
  ("export", or_null export_request closer.export),
  ("wait_timeout", or_null decimal closer.wait_timeout)]

def phase : Phase → String
  | .new => string "new"
  | .open => string "open"
  | .closing => string "closing"
  | .closed => string "closed"

def gateway_session (session : GatewaySession) : String := fields [
  ("phase", phase session.phase),
  ("sampling_defaults", object session.sampling_defaults),
  ("max_context_tokens", toString session.max_context_tokens),
  ("admitted", toString session.admitted),
  ("closer", or_null closer session.closer),
  ("closer_waits", or_null decimal (session.closer.map wait_timeout))]

def request (request : Arrive) : String := tagged "Arrive" [
  ("id", string request.id),
  ("sid", string request.sid),
  ("messages", list object request.messages),
  ("prompt_ids", list toString request.prompt_ids),
  ("sampling", object request.sampling)]

def flight (flight : Flight) : String := fields [
  ("request", request flight.request),
  ("call", or_null call flight.call),
  ("client_gone", toString flight.client_gone)]

def gateway (gateway : Gateway) : String := fields [
  ("manager", manager gateway.manager),
  ("max_turns_per_sid", or_null toString gateway.max_turns_per_sid),
  ("handler_cancellation", toString gateway.handler_cancellation),
  ("sessions", map gateway_session gateway.sessions),
  ("flights", list flight gateway.flights)]

def effect : Effect → String
  | .Reject => tagged "Reject" []
  | .StartGeneration id prompt_ids params key => tagged "StartGeneration" [
    ("id", string id),
    ("prompt_ids", list toString prompt_ids),
    ("sampling_params", object params),
    ("routing_key", or_null string key)]
  | .Abort id => tagged "Abort" [("id", string id)]
  | .Respond id status given =>
    tagged "Respond" [("id", string id), ("status", or_null toString status), ("call", or_null call given)]
  | .Return id samples responses =>
    tagged "Return" [("id", string id), ("samples", list sample samples), ("responses", list string responses)]

end Write

/-- `gateways` holds the state after each line so far. -/
def Lifecycle.respond (gateways : Array Gateway) (line : Plain) : Except String (Array Gateway × String) := do
  let result : Step ←
    match ← line.optional "after" Read.nat with
    | none => do pure { gateway := ← Read.gateway line }
    | some number => do
      let some gateway := gateways[number]? | throw "after: there is no such line"
      step gateway <$> line.field "event" Read.event
  let answer := [("gateway", Write.gateway result.gateway), ("effects", Write.list Write.effect result.effects)]
  return (gateways.push result.gateway, Write.fields answer)

end Program
