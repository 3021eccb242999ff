import Trajspec.Lemmas.LifecycleLaws
/-!
# Chapter 9: the laws

Each holds under any settings, for any list of events on any number of sessions. Where there is a `next`, it is one more
event after `events`.
-/
namespace Trajspec.Lifecycle

variable {settings : GatewaySettings} {events later : List Event} {next : Event} {sid id : String}
  {request : Arrive} {closer : Close} {samples : List Sample} {responses : List String}

/-- Only replies that were delivered are recorded, each once. -/
theorem delivered_once :
    (gateway_after settings events).manager =
      manager_after settings.fork_threshold_tokens (implied_operations (transcript settings events)) :=
  manager_is_seen settings events

/-- Status 200 goes only to a client that is still waiting, with a call that was made for its request. -/
theorem only_a_waiting_client_gets_200 {call : Option Call} :
    .Respond id (some 200) call ∈ effects_after settings events next →
    ∃ request ∈ waiting_clients (transcript settings events), ∃ turn reply,
      request.id = id ∧ turn.prompt_ids = request.prompt_ids ∧ call = some (call_of request turn reply) :=
  success_is_awaited settings

/-- A turn is recorded only if its reply was delivered. -/
theorem a_turn_is_recorded_only_if_delivered :
    let before := (gateway_after settings events).manager
    let after := (gateway_after settings (events ++ [next])).manager
    turn_count before sid < turn_count after sid →
    ∃ id call, effects_after settings events next = [.Respond id (some 200) (some call)] ∧
      record_turn before sid call = some after :=
  recorded_is_delivered settings

/-- No request is admitted once a finish or a drop of its session has begun. -/
theorem nothing_after_close :
    let whole := events ++ [.Arrive request] ++ later
    closer_of events request.sid ≠ none → ids_are_distinct whole →
    (all_effects (transcript settings whole)).filter (·.request_id = some request.id) =
      [.Respond request.id (some 503) none] :=
  late_request_gets_503 settings

/-- Whatever its id, a request that comes after a finish or a drop of its session has begun changes nothing. -/
theorem a_late_request_changes_nothing :
    closer_of events request.sid ≠ none →
    gateway_after settings (events ++ [.Arrive request]) = gateway_after settings events := by
  intro closed
  rw [gateway_snoc, step_of_late_request settings closed]

/-- A session is not exported or discarded while one of its requests is in flight. -/
theorem export_after_wait :
    ids_are_distinct (events ++ [next]) → closer_of (events ++ [next]) sid = some closer →
    .Return closer.id samples responses ∈ effects_after settings events next →
    (gateway_after settings events).flights_of sid = [] ∧
      ∀ request ∈ waiting_clients (transcript settings events), request.sid ≠ sid := by
  intro distinct first returns
  have empty := (of_closers_return settings distinct first returns).2.2
  exact ⟨empty, nobody_waits settings distinct.before empty⟩

/-- Every finish and every drop returns, whatever the backend and the clients do. -/
theorem finish_returns {call : Close} :
    ids_are_distinct events → [.Close call, .TimeOut call.sid, .EndWait call.sid].Sublist events →
    (all_effects (transcript settings events)).countP (·.is_return_of call.id) = 1 :=
  returns_once settings

/-- No finish or drop ever returns twice. -/
theorem no_call_returns_twice {call : Close} :
    ids_are_distinct events → .Close call ∈ events →
    (all_effects (transcript settings events)).countP (·.is_return_of call.id) ≤ 1 :=
  returns_at_most_once settings

/-- A session is exported at most once, and only by the call that closed it. -/
theorem exported_once :
    .Return id samples responses ∈ effects_after settings events next → samples ≠ [] →
    ∃ sid closer, next = .EndWait sid ∧ closer_of events sid = some closer ∧ closer.id = id ∧
      has_ended (transcript settings events) sid = false ∧ has_ended (transcript settings (events ++ [next])) sid :=
  samples_come_from_the_closer settings

/-- A session is exported or dropped at most once. -/
theorem a_session_is_exported_at_most_once :
    (implied_operations (transcript settings events)).countP (exports_or_drops sid) ≤ 1 :=
  ends_at_most_once settings events sid

/-- Nothing is recorded after its session's export or drop. -/
theorem nothing_is_recorded_after_export :
    has_ended (transcript settings events) sid →
    has_session (gateway_after settings (events ++ later)).manager sid = false :=
  fun ended => ended_has_no_session settings (stays_ended settings ended later)

/-- The samples that a finish returns are those that a manager gives after the implied operations. -/
theorem exports_are_the_managers {asked : ExportRequest} :
    let seen := transcript settings events
    let manager := manager_after settings.fork_threshold_tokens (implied_operations seen)
    let budget := (budget_given seen sid).getD 0
    closer_of events sid = some closer → closer.export = some asked →
    .Return id samples responses ∈ effects_after settings events (.EndWait sid) →
    samples = (get_trajectory manager sid { asked with max_sample_tokens := budget }).samples := by
  simp only [← delivered_once]
  exact samples_of_a_finish settings

end Trajspec.Lifecycle
