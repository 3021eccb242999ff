import Trajspec.Lifecycle.Situations
import Trajspec.Lifecycle.Transcript
/-!
# Chapter 9: controls

Concrete runs, which Lean evaluates. They show that the hypotheses of the laws and rules can be met, that the laws then
speak of something, and that some stronger claims are false.
-/
namespace Trajspec.Lifecycle.Controls

def plain_gateway : GatewaySettings := { decode := fun _ => "" }

def asks (id sid : String) : Arrive :=
  { id, sid, messages := [[("content", .string id), ("role", .string "user")]], prompt_ids := [1] }

def generates (id : String) : Event :=
  .Generate { id, output_ids := [2, 3], output_log_probs := [], finish_reason := "stop", reply := EMPTY_REPLY }

def finishes (id : String) : Close := { id, sid := "s", «export» := some {} }

/-- Two requests are generated. One is delivered, and a finish begins while the other is in flight. -/
def one_reply_pending : List Event := [
  .Open { sid := "s", max_context_tokens := 2 }, .Arrive (asks "a" "s"), .Arrive (asks "b" "s"),
  generates "a", generates "b", .Deliver "a", .Close (finishes "f")]

def timed_out : List Event := one_reply_pending ++ [.TimeOut "s"]

def whole_run : List Event := timed_out ++ [.EndWait "s"]

/-! ## The hypotheses can be met -/

/-- A delivery answers 200 and records a turn, and its client was waiting until then. -/
theorem a_delivery_is_recorded :
    let before := one_reply_pending
    let after := before ++ [.Deliver "b"]
    (effects_after plain_gateway before (.Deliver "b")).map (· matches .Respond "b" (some 200) (some _)) = [true] ∧
    turn_count (gateway_after plain_gateway before).manager "s" = 1 ∧
    turn_count (gateway_after plain_gateway after).manager "s" = 2 ∧
    waiting_clients (transcript plain_gateway before) = [asks "b" "s"] ∧
    waiting_clients (transcript plain_gateway after) = [] := by
  decide +kernel

/-- A request can come late, with an id of its own. -/
theorem a_request_can_be_late :
    closer_of one_reply_pending "s" ≠ none ∧
    ids_are_distinct (one_reply_pending ++ [.Arrive (asks "c" "s")] ++ [generates "c", .Deliver "c"]) := by
  decide +kernel

/-- A closer returns a sample, cut at the budget, and its session has ended then and not before. -/
theorem a_closer_returns_a_sample :
    ids_are_distinct whole_run ∧ closer_of whole_run "s" = some (finishes "f") ∧
    (effects_after plain_gateway timed_out (.EndWait "s")).map (· matches .Return "f" [{ tokens := [1, 2], .. }] _) =
      [true] ∧
    has_ended (transcript plain_gateway timed_out) "s" = false ∧
    has_ended (transcript plain_gateway whole_run) "s" := by
  refine ⟨by decide +kernel, by decide +kernel, ?_, by decide +kernel⟩
  -- `decide` cannot unfold the export's recursion over the tree.
  cbv

/-- That run has the three events after which a finish has returned. -/
theorem a_finish_can_be_waited_out :
    [.Close (finishes "f"), .TimeOut "s", .EndWait "s"].Sublist whole_run :=
  List.drop_sublist 6 whole_run

/-- It implies one turn, and then an export at the budget. -/
theorem operations_are_implied :
    implied_operations (transcript plain_gateway whole_run)
      matches [.record_turn "s" { turn := { output_ids := [2, 3], .. }, .. },
        .get_trajectory "s" { max_sample_tokens := 2, .. }] := by
  decide +kernel

/-- A gateway reaches each situation in which a rule speaks of an arrival. -/
theorem the_rules_of_arrival_apply :
    let fresh := gateway_after plain_gateway []
    let capped := gateway_after { plain_gateway with max_turns_per_sid := some 2 } (one_reply_pending.take 3)
    let tight := gateway_after plain_gateway [.Open { sid := "s", max_context_tokens := 1 }]
    let request := asks "c" "s"
    fresh.admits request ∧ (fresh.sessions.lookup "s").isNone ∧ fills_budget (fresh.session "s") request = false ∧
    tight.admits request ∧ fills_budget (tight.session "s") request ∧
    capped.flight "c" = none ∧ (capped.session "s").phase = .open ∧ (capped.session "s").admitted ≥ 2 := by
  decide +kernel

/-- A gateway reaches each situation in which a rule speaks of a request in flight. -/
theorem the_rules_of_flights_apply :
    let after := gateway_after { plain_gateway with handler_cancellation := false }
    let request := asks "a" "s"
    (after [.Arrive request]).flight "a" = some { request } ∧
    ((after [.Arrive request, generates "a"]).flight "a").any (fun flight =>
      !flight.client_gone && flight.call.any (record_turn {} "s" · |>.isSome)) ∧
    ((after [.Arrive request, generates "a", .Disconnect "a"]).flight "a").any fun flight =>
      flight.client_gone && flight.call.isSome := by
  decide +kernel

/-- A gateway reaches each situation in which a rule speaks of a finish or a drop. -/
theorem the_rules_of_closing_apply :
    let after := gateway_after plain_gateway
    let drop := { finishes "d" with «export» := none }
    ((after one_reply_pending).session "s").phase = .closing ∧ (after one_reply_pending).flights_of "s" ≠ [] ∧
    ((after one_reply_pending).session "s").closer = some (finishes "f") ∧
    (after timed_out).is_ready_for (finishes "f") ∧ 0 < ((after timed_out).session "s").max_context_tokens ∧
    (after [.Close drop]).is_ready_for drop ∧ ((after whole_run).session "s").phase = .closed := by
  decide +kernel

/-- A sample with no fewer tokens than its `response_length` ends in a region of that length. -/
theorem a_response_region_exists (sample : Sample) (fits : sample.response_length ≤ sample.tokens.length) :
    ∃ before region, sample.tokens = before ++ region ∧ region.length = sample.response_length :=
  ⟨_, _, (List.take_append_drop (sample.tokens.length - sample.response_length) _).symm, by simp; omega⟩

/-! ## False claims -/

/-- Not every generated reply is delivered: this one leaves the flight, and its client loses its connection. -/
theorem not_every_generated_reply_is_delivered :
    ((gateway_after plain_gateway one_reply_pending).flight "b").any (·.call.isSome) ∧
    (gateway_after plain_gateway whole_run).flights = [] ∧
    (all_effects (transcript plain_gateway whole_run)).filter (·.answers "b") = [.Respond "b" none none] := by
  decide +kernel

/-- Without a `TimeOut`, a finish need not return. -/
theorem a_finish_needs_its_timeout :
    (all_effects (transcript plain_gateway (one_reply_pending ++ [.EndWait "s"]))).countP (·.is_return_of "f") = 0 := by
  decide +kernel

/-- If a late request takes the id of one in flight, that id can still get 200. -/
theorem nothing_after_close_needs_distinct_ids :
    (effects_after plain_gateway (one_reply_pending ++ [.Arrive (asks "b" "s")]) (.Deliver "b")).any
      (· matches .Respond "b" (some 200) _) := by
  decide +kernel

/-- If a second finish takes the closer's id, that id returns while a client waits. -/
theorem export_after_wait_needs_distinct_ids :
    effects_after plain_gateway one_reply_pending (.Close (finishes "f")) = [.Return "f" [] []] ∧
    asks "b" "s" ∈ waiting_clients (transcript plain_gateway one_reply_pending) := by
  decide +kernel

/-- If two finishes share an id, it returns twice. -/
theorem finish_returns_needs_distinct_ids :
    let events := whole_run ++ [.Close (finishes "f")]
    (all_effects (transcript plain_gateway events)).countP (·.is_return_of "f") = 2 := by
  decide +kernel

/-- Not every reply with status 200 becomes a turn: the manager skips a call that has no history. -/
theorem a_reply_to_no_history_is_not_a_turn :
    let events := [.Arrive { asks "a" "s" with messages := [] }, generates "a"]
    (effects_after plain_gateway events (.Deliver "a")).any (· matches .Respond "a" (some 200) _) ∧
    turn_count (gateway_after plain_gateway (events ++ [.Deliver "a"])).manager "s" = 0 := by
  decide +kernel

end Trajspec.Lifecycle.Controls
