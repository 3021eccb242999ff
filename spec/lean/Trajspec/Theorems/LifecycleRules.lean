import Trajspec.Lifecycle.Situations
import Trajspec.Lemmas.LifecycleBasics
/-! # Chapter 9: the rules. Each says what `step` does in one situation, and holds for any gateway -/
namespace Trajspec.Lifecycle

variable {gateway : Gateway} {session : GatewaySession} {flight : Flight} {manager : Manager} {opening : Open}
  {request : Arrive} {answer : Generate} {call : Call} {closer : Close} {asked : ExportRequest} {id sid : String}

attribute [local simp] step step_if_possible guard failure Gateway.admits Gateway.is_ready_for

/-! ## Requests -/

/-- An admitted request starts one generation, whose prompt is its history as the chat template renders it. -/
theorem request_generates :
    let session := gateway.session request.sid
    gateway.admits request → fills_budget session request = false →
    step gateway (.Arrive request) = {
      gateway := (gateway.count_in request).with_flight { request }
      effects := [
        .StartGeneration request.id request.prompt_ids (sampling_params session request) (routing_key request)] } := by
  simp +contextual [arrive]

/-- A request for a session that was never opened opens it, with no sampling defaults and no budget. -/
theorem open_implicit :
    gateway.admits request → gateway.sessions.lookup request.sid = none →
    (step gateway (.Arrive request)).gateway.session request.sid =
      { phase := .open, sampling_defaults := [], max_context_tokens := 0, admitted := 1 } := by
  intro ⟨unused, early, below_cap⟩ unknown
  have new : gateway.session request.sid = {} := by simp [Gateway.session, unknown]
  rw [new] at early
  simp [arrive, fills_budget, Gateway.count_in, *]

/-- A generation carries its session's id as a routing key, unless the request named no session. -/
theorem request_routing_key :
    routing_key request = if request.sid = "default" then none else some request.sid :=
  rfl

/-- A request's sampling parameters override its session's defaults, which override the gateway's. -/
theorem request_sampling_params {key : String} :
    key ≠ "max_new_tokens" →
    (sampling_params session request).lookup key =
      (request.sampling.lookup key <|> session.sampling_defaults.lookup key <|> DEFAULT_SAMPLING.lookup key) := by
  simp +contextual [sampling_params, lookup_overridden]

/-- A request can lower the limit on new tokens that its session has, but cannot raise it. -/
theorem request_token_limit :
    let of_session := (limit_in session.sampling_defaults).getD 4096
    token_limit session request = min of_session ((limit_in request.sampling).getD of_session) := by
  unfold token_limit
  cases limit_in request.sampling <;> simp [Rat.min_def]

/-- The client gets the output as text, with how it ended and its token counts, as a stream if it asked for one. -/
theorem reply_carries_output :
    let call := call_of request (turn_of request answer) answer.reply
    gateway.flight answer.id = some { request, call := none, client_gone := false } →
    record_turn gateway.manager request.sid call ≠ none →
    let generated := step gateway (.Generate answer)
    generated = { gateway := gateway.with_flight { request, call := some call }, effects := [] } ∧
      (step generated.gateway (.Deliver answer.id)).effects = [.Respond answer.id (some 200) (some call)] := by
  intro call found accepted
  have named : request.id = answer.id := (of_flight_eq_some found).2
  obtain ⟨manager, accepted⟩ := Option.ne_none_iff_exists'.1 accepted
  have ready := flight_with_flight gateway { request, call := some call }
  simp only [call] at *
  simp [found, generate, named ▸ ready, deliver, accepted, named]

/-- A reply becomes a turn of its session at the moment that it is delivered. -/
theorem reply_is_recorded :
    gateway.flight id = some flight → flight.call = some call → flight.client_gone = false →
    record_turn gateway.manager flight.request.sid call = some manager →
    (step gateway (.Deliver id)).gateway = (gateway.without [flight]).with_manager manager := by
  simp +contextual [deliver]

/-- A generation that the backend itself ends with `abort` looks like a normal stop to the client, and is trained. -/
theorem reply_abort_is_a_stop :
    let stopped := turn_of flight.request { answer with finish_reason := "stop" }
    let call := call_of flight.request { stopped with finish_reason := "abort" } answer.reply
    gateway.flight answer.id = some flight → flight.call = none → answer.finish_reason = "abort" →
    step gateway (.Generate answer) = { gateway := gateway.with_flight { flight with call := some call } } := by
  simp +contextual [generate, turn_of]

/-! ## Failures -/

/-- If the backend answers with an error, the client gets status 500 and nothing is recorded. -/
theorem backend_error_fails :
    gateway.flight id = some flight → flight.call = none →
    step gateway (.Fail id .error) =
      { gateway := gateway.without [flight], effects := respond_unless_gone flight (some 500) } := by
  simp +contextual [fail]

/-- If the connection to the backend is lost, the generation is aborted, the client gets status 500, and nothing is
recorded. -/
theorem backend_lost_is_aborted :
    gateway.flight id = some flight → flight.call = none →
    step gateway (.Fail id .lost) =
      { gateway := gateway.without [flight], effects := [.Abort id] ++ respond_unless_gone flight (some 500) } := by
  intro found generating
  simp [fail, give_up, abort_if_generating, found, generating, (of_flight_eq_some found).2]

/-- A generation that has not ended after 900 seconds is aborted, and its client gets status 504. -/
theorem backend_silence_times_out :
    gateway.flight id = some flight → flight.call = none →
    step gateway (.Fail id .silent) =
      { gateway := gateway.without [flight], effects := [.Abort id] ++ respond_unless_gone flight (some 504) } := by
  intro found generating
  simp [fail, give_up, abort_if_generating, found, generating, (of_flight_eq_some found).2]

/-- With handler cancellation, a client that disconnects has its generation aborted, and nothing is recorded. -/
theorem disconnect_cancels :
    gateway.handler_cancellation → gateway.flight id = some flight → flight.client_gone = false →
    step gateway (.Disconnect id) =
      { gateway := gateway.without [flight], effects := if flight.call = none then [.Abort id] else [] } := by
  intro cancels found there
  simp [disconnect, abort_if_generating, cancels, found, there, (of_flight_eq_some found).2]

/-- Without handler cancellation, the request of a client that has gone runs on, but its reply is not recorded. -/
theorem disconnect_reply_not_recorded :
    gateway.handler_cancellation = false → gateway.flight id = some flight →
    (flight.client_gone = false →
      step gateway (.Disconnect id) = { gateway := gateway.with_flight { flight with client_gone := true } }) ∧
    (flight.client_gone → flight.call = some call →
      step gateway (.Deliver id) = { gateway := gateway.without [flight] }) := by
  simp +contextual [disconnect, deliver]

/-! ## Limits -/

/-- A session that has had as many requests admitted as the turn cap gets status 429, whatever became of them. -/
theorem cap_refuses_requests {cap : Nat} :
    gateway.flight request.id = none → (gateway.session request.sid).has_begun_to_close = false →
    gateway.max_turns_per_sid = some cap → (gateway.session request.sid).admitted ≥ cap →
    step gateway (.Arrive request) = { gateway, effects := [.Respond request.id (some 429) none] } := by
  simp +contextual [arrive, Gateway.is_at_cap]

/-- A generation may not ask for more new tokens than its prompt leaves of the session's budget. -/
theorem budget_clamps_new_tokens :
    let limit := token_limit session request
    let room : Nat := session.max_context_tokens - request.prompt_ids.length
    limit_in (sampling_params session request) =
      some (if session.max_context_tokens = 0 then limit else min limit room) := by
  simp [limit_in, sampling_params]

/-- A prompt that fills the budget gets an empty reply without a generation, and that reply is recorded. -/
theorem budget_full_prompt_is_empty_turn :
    let budget := (gateway.session request.sid).max_context_tokens
    let turn := { prompt_ids := request.prompt_ids, output_ids := [], finish_reason := "length" }
    gateway.admits request → 0 < budget → budget ≤ request.prompt_ids.length →
    step gateway (.Arrive request) = {
      gateway := (gateway.count_in request).with_flight { request, call := some (call_of request turn EMPTY_REPLY) }
      effects := [] } := by
  simp +contextual [arrive, fills_budget]

/-- The export is cut at the session's budget. -/
theorem budget_cuts_export {samples : List Sample} {responses : List String} :
    let budget := (gateway.session closer.sid).max_context_tokens
    gateway.is_ready_for closer → 0 < budget →
    .Return id samples responses ∈ (step gateway (.EndWait closer.sid)).effects →
    ∀ sample ∈ samples, sample.tokens.length ≤ budget := by
  intro budget ⟨waits, empty⟩ limited returns
  cases finish : closer.export <;> simp [waits, empty, end_wait, finish] at returns <;> rw [returns.2.1]
  · nofun
  · exact exported_within_cap _ _ _ limited

/-! ## Opening and closing -/

/-- Opening a session that is open is rejected, and changes nothing. -/
theorem open_twice_rejected :
    (gateway.session opening.sid).phase = .open ∨ (gateway.session opening.sid).phase = .closing →
    step gateway (.Open opening) = { gateway, effects := [.Reject] } := by
  rintro (phase | phase) <;> simp [open_session, phase]

/-- Opening a session that has been finished or dropped succeeds, but it stays closed. -/
theorem open_id_is_single_use :
    (gateway.session opening.sid).phase = .closed →
    step gateway (.Open opening) = { gateway, effects := [] } := by
  simp +contextual [open_session]

/-- From the moment that a finish or a drop begins, a request for its session gets status 503. -/
theorem close_refuses_requests :
    gateway.flight request.id = none → (gateway.session request.sid).has_begun_to_close →
    step gateway (.Arrive request) = { gateway, effects := [.Respond request.id (some 503) none] } := by
  simp +contextual [arrive]

/-- A finish or a drop waits until no request of its session is in flight, and no longer. -/
theorem close_waits :
    (gateway.session sid).closer = some closer →
    ((∃ samples responses, (step gateway (.EndWait sid)).effects = [.Return closer.id samples responses]) ↔
      gateway.flights_of sid = []) := by
  by_cases empty : gateway.flights_of sid = [] <;> cases finish : closer.export <;>
    simp +contextual [empty, end_wait, finish]

/-- When the wait times out, each request in flight is aborted and loses its connection, and then the call returns. -/
theorem close_timeout_aborts :
    let flights := gateway.flights_of closer.sid
    (gateway.session closer.sid).closer = some closer → flights ≠ [] →
    step gateway (.TimeOut closer.sid) = {
      gateway := gateway.without flights
      effects := flights.flatMap fun flight => abort_if_generating flight ++ respond_unless_gone flight none } ∧
    (gateway.without flights).is_ready_for closer := by
  intro flights waits busy
  exact ⟨by simp [waits, time_out, give_up, flights, busy], waits, flights_of_without_them ..⟩

/-- A finish or a drop that names no timeout waits for 5 seconds. -/
theorem close_default_timeout :
    closer.wait_timeout = none → wait_timeout closer = 5 := by
  simp +contextual [wait_timeout]

/-- When its wait ends, a finish returns the manager's export of the session, under its own base sample, reward and
metadata. -/
theorem finish_exports :
    let budget := (gateway.session closer.sid).max_context_tokens
    let result := get_trajectory gateway.manager closer.sid { asked with max_sample_tokens := budget }
    gateway.is_ready_for closer → closer.export = some asked →
    step gateway (.EndWait closer.sid) = {
      gateway := (gateway.with_session closer.sid { phase := .closed }).with_manager result.manager
      effects := [.Return closer.id result.samples (result.samples.map (response_text gateway))] } := by
  simp +contextual [end_wait]

/-- Each exported sample has the text of its whole response region, masked and special tokens included. -/
theorem finish_response_text {sample : Sample} {before region : List Token} :
    sample.tokens = before ++ region → region.length = sample.response_length →
    response_text gateway sample = gateway.decode region := by
  intro tokens length
  simp [response_text, tokens, ← length]

/-- A finish or a drop of a closed session returns at once, with no samples. -/
theorem finish_again_is_empty {late : Close} :
    (gateway.session late.sid).phase = .closed →
    step gateway (.Close late) = { gateway, effects := [.Return late.id [] []] } := by
  simp +contextual [close, GatewaySession.has_begun_to_close]

/-- When its wait ends, a drop discards the session's turns. -/
theorem drop_discards :
    let manager := drop_session gateway.manager closer.sid
    gateway.is_ready_for closer → closer.export = none →
    step gateway (.EndWait closer.sid) = {
      gateway := (gateway.with_session closer.sid { phase := .closed }).with_manager manager
      effects := [.Return closer.id [] []] } := by
  simp +contextual [end_wait]

/-- A finish or a drop that begins while another is waiting changes nothing, and returns no samples. -/
theorem close_first_decides {second : Close} :
    (gateway.session second.sid).phase = .closing →
    step gateway (.Close second) = { gateway, effects := [.Return second.id [] []] } := by
  simp +contextual [close, GatewaySession.has_begun_to_close]

end Trajspec.Lifecycle
