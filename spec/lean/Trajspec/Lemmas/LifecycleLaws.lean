import Trajspec.Lemmas.LifecycleInvariants
/-! From the invariants to the laws of chapter 9. -/
namespace Trajspec.Lifecycle

variable {g g' : Gateway} {e : Event} {fx : List Effect} {events : List Event} (settings : GatewaySettings)

/-! ## Turns -/

theorem Does.of_success (does : Does g e g' fx) {id call} (told : .Respond id (some 200) call ∈ fx) :
    ∃ f ∈ g.flights, f.request.id = id ∧ f.client_gone = false ∧ f.call = call ∧ call ≠ none := by
  cases does with
  | delivers f _ _ _ flying ready there => simp at told; exact ⟨f, flying, by simp [*]⟩
  | goes_on _ _ _ _ farewells => have := farewells _ told; grind
  | reopens | admits | refuses => grind
  | _ => simp at told

theorem success_is_awaited {id call} (told : .Respond id (some 200) call ∈ effects_after settings events e) :
    ∃ request ∈ waiting_clients (transcript settings events), ∃ turn reply,
      request.id = id ∧ turn.prompt_ids = request.prompt_ids ∧ call = some (call_of request turn reply) := by
  have sound := sound_after settings events
  obtain ⟨f, flying, named, there, rfl, ready⟩ := (sound.does e).of_success told
  obtain ⟨call, ready⟩ := Option.ne_none_iff_exists'.1 ready
  obtain ⟨turn, reply, rfl, prompt⟩ := sound.flights.fit f flying call ready
  exact ⟨_, (waiting_is_seen ..).1 ⟨f, flying, rfl, there⟩, turn, reply, named, prompt, ready⟩

theorem lookup_after_record {manager next sid other call} (recorded : record_turn manager sid call = some next)
    (differs : other ≠ sid) : next.sessions.lookup other = manager.sessions.lookup other := by
  unfold record_turn at recorded
  split at recorded
  · cases recorded; rfl
  split at recorded <;> cases recorded
  simp [differs]

theorem recorded_is_delivered {sid}
    (more : turn_count (gateway_after settings events).manager sid
      < turn_count (gateway_after settings (events ++ [e])).manager sid) :
    ∃ id call, effects_after settings events e = [.Respond id (some 200) (some call)]
      ∧ record_turn (gateway_after settings events).manager sid call
        = some (gateway_after settings (events ++ [e])).manager := by
  obtain ⟨_, -, implies⟩ := implies_after settings events e
  cases implies with
  | nothing same => simp [same] at more
  | record other id call recorded told =>
    by_cases same : sid = other
    · exact ⟨id, call, told, same ▸ recorded⟩
    · simp [turn_count, session_of, lookup_after_record recorded same] at more
  | ending _ _ dropped =>
    simp only [dropped, turn_count, session_of, drop_session, lookup_without_key] at more
    split at more <;> simp at more

/-! ## Closed sessions -/

theorem Implies.stays_closed {operation sid} (implies : Implies g g' fx operation)
    (closed : (g.session sid).phase = .closed) : (g'.session sid).phase = .closed := by
  cases implies <;> simp [*]

theorem stays_ended {sid} (ended : has_ended (transcript settings events) sid) (later) :
    has_ended (transcript settings (events ++ later)) sid := by
  rw [has_ended_iff] at *
  induction later using snoc_induction with
  | nil => simpa
  | snoc later e ih =>
    obtain ⟨_, -, implies⟩ := implies_after settings (events ++ later) e
    exact List.append_assoc .. ▸ implies.stays_closed ih

theorem ended_has_no_session {sid} (ended : has_ended (transcript settings events) sid) :
    has_session (gateway_after settings events).manager sid = false := by
  rw [has_ended_iff] at ended
  induction events using snoc_induction with
  | nil => rfl
  | snoc events e ih =>
    obtain ⟨_, -, implies⟩ := implies_after settings events e
    unfold has_session at *
    cases implies with
    | nothing same phases => exact same ▸ ih ((phases _).1 ended)
    | record _ _ _ recorded _ early phases =>
      rw [phases] at ended
      rw [lookup_after_record recorded (by rintro rfl; exact early ended)]
      exact ih ended
    | ending _ _ dropped _ phases =>
      rw [dropped, drop_session, lookup_without_key]
      split
      · rfl
      · exact ih (((phases _).1 ended).resolve_right (Ne.symm ‹_›))

theorem ends_at_most_once (events sid) :
    (implied_operations (transcript settings events)).countP (exports_or_drops sid) ≤ 1 := by
  induction events using snoc_induction with
  | nil => exact Nat.zero_le _
  | snoc events e ih =>
    obtain ⟨_, grown, implies⟩ := implies_after settings events e
    rw [grown, List.countP_append]
    cases implies with
    | nothing | record => exact ih
    | ending c _ _ early =>
      by_cases same : c.sid = sid
      · rw [same, Ne, ← has_ended_iff, has_ended, Bool.not_eq_true, List.any_eq_false] at early
        simp [List.countP_eq_zero.2 early, same]
      · simpa [same]

/-! ## Late requests -/

theorem Does.effects_from (does : Does g e g' fx) {effect id} (told : effect ∈ fx)
    (about : effect.request_id = some id) :
    (∃ f ∈ g.flights, f.request.id = id) ∨ ∃ r, e = .Arrive r ∧ r.id = id := by
  cases does with
  | goes_on _ _ _ _ farewells =>
    obtain ⟨f, flying, rfl | ⟨_, _, _, rfl⟩⟩ := farewells _ told <;> exact .inl ⟨f, flying, Option.some.inj about⟩
  | delivers f _ _ _ flying => cases List.mem_singleton.1 told; exact .inl ⟨f, flying, Option.some.inj about⟩
  | refuses r => cases List.mem_singleton.1 told; exact .inr ⟨r, rfl, Option.some.inj about⟩
  | admits r _ _ _ _ _ how =>
    rcases how with rfl | ⟨_, _, rfl⟩ <;> simp at told
    subst told; exact .inr ⟨r, rfl, Option.some.inj about⟩
  | reopens _ _ how => rcases how with rfl | ⟨rfl, _⟩ <;> simp at told; subst told; cases about
  | comes_second | ends => cases List.mem_singleton.1 told; cases about
  | _ => cases told

/-- While no request arrives under an id that is not in flight, nothing is heard of it. -/
theorem unheard_of {id} (absent : (gateway_after settings events).flight id = none) (later)
    (unused : ∀ r, .Arrive r ∈ later → r.id ≠ id) :
    (gateway_after settings (events ++ later)).flight id = none
    ∧ (all_effects (transcript settings (events ++ later))).filter (·.request_id = some id)
      = (all_effects (transcript settings events)).filter (·.request_id = some id) := by
  induction later using snoc_induction with
  | nil => simpa
  | snoc later e ih =>
    have ⟨absent, silent⟩ := ih fun r earlier => unused r (List.mem_append_left _ earlier)
    have does := (sound_after settings (events ++ later)).does e
    have other (r) (same : e = .Arrive r) := unused r (by simp [same])
    rw [← List.append_assoc, gateway_snoc, transcript_snoc, all_effects_snoc, List.filter_append, silent]
    rw [flight_eq_none] at absent ⊢
    refine ⟨fun f flying => ?_, List.append_right_eq_self.2 (List.filter_eq_nil_iff.2 fun effect told about => ?_)⟩
    · rcases does.flights_from f flying with ⟨old, was, same⟩ | ⟨same, _⟩
      · exact same ▸ absent old was
      · exact other _ same
    · rcases does.effects_from told (of_decide_eq_true about) with ⟨f, flying, named⟩ | ⟨r, same, named⟩
      · exact absent f flying named
      · exact other r same named

theorem step_of_late_request {request : Arrive} (closed : closer_of events request.sid ≠ none) :
    let g := gateway_after settings events
    step g (.Arrive request)
      = ⟨g, if g.flight request.id = none then [.Respond request.id (some 503) none] else []⟩ := by
  have begun := begun_iff.2 (((sound_after settings events).sessions _).begun.1 closed)
  dsimp only
  split <;> simp [step, step_if_possible, guard, failure, arrive, *]

theorem late_request_gets_503 {request : Arrive} {later} (closed : closer_of events request.sid ≠ none)
    (distinct : ids_are_distinct (events ++ [.Arrive request] ++ later)) :
    (all_effects (transcript settings (events ++ [.Arrive request] ++ later))).filter (·.request_id = some request.id)
      = [.Respond request.id (some 503) none] := by
  have ⟨absent, silent⟩ := unheard_of settings (events := []) rfl events distinct.before.new_request
  have refused := step_of_late_request settings closed
  rw [List.nil_append] at absent silent
  simp only [absent, if_true] at refused
  have unused (r : Arrive) (arrives : .Arrive r ∈ later) : r.id ≠ request.id := by
    obtain ⟨between, rest, rfl⟩ := List.append_of_mem arrives
    rw [List.append_cons between, ← List.append_assoc, ← List.append_assoc] at distinct
    exact (distinct.before.new_request request (by simp)).symm
  rw [(unheard_of settings (by rwa [gateway_snoc, refused]) later unused).2, transcript_snoc, all_effects_snoc,
    List.filter_append, silent, effects_after, refused]
  simp [all_effects, Effect.request_id]

/-! ## Returns -/

theorem Does.of_return (does : Does g e g' fx) {id samples texts} (returns : .Return id samples texts ∈ fx) :
    (∃ c, e = .Close c ∧ c.id = id ∧ samples = [] ∧ (g.session c.sid).has_begun_to_close)
    ∨ ∃ c, e = .EndWait c.sid ∧ c.id = id ∧ (g.session c.sid).closer = some c ∧ g.flights_of c.sid = [] := by
  cases does with
  | comes_second c late => simp at returns; exact .inl ⟨c, by simp [*]⟩
  | ends c _ _ closer empty => simp at returns; exact .inr ⟨c, by simp [returns, closer, flights_of_eq_nil.2 empty]⟩
  | goes_on _ _ _ _ farewells => simpa using farewells _ returns
  | reopens | admits => grind
  | _ => simp at returns

/-- With distinct ids, the id in a return shows whether it is the closer's. -/
theorem of_closers_return {sid closer samples texts} (distinct : ids_are_distinct (events ++ [e]))
    (first : closer_of (events ++ [e]) sid = some closer)
    (returns : .Return closer.id samples texts ∈ effects_after settings events e) :
    e = .EndWait sid ∧ ((gateway_after settings events).session sid).closer = some closer
      ∧ (gateway_after settings events).flights_of sid = [] := by
  have sound := sound_after settings events
  obtain ⟨began, rfl⟩ := of_closer_of first
  rcases (sound.does e).of_return returns with ⟨c, rfl, named, _, late⟩ | ⟨c, rfl, named, waits, empty⟩
  · cases distinct.same_close (by simp) began named
    obtain ⟨old, earlier⟩ := Option.ne_none_iff_exists'.1 ((sound.sessions _).begun.2 (begun_iff.1 late))
    rw [closer_of_snoc, earlier] at first
    cases first
    exact absurd rfl (distinct.new_close _ (of_closer_of earlier).1)
  · cases distinct.same_close (List.mem_append_left _ (of_closer_of (sound.of_closer waits).2).1) began named
    exact ⟨rfl, waits, empty⟩

theorem nobody_waits {sid} (distinct : ids_are_distinct events)
    (empty : (gateway_after settings events).flights_of sid = []) :
    ∀ request ∈ waiting_clients (transcript settings events), request.sid ≠ sid := by
  intro request waits
  obtain ⟨f, flying, rfl, _⟩ := (waiting_is_seen ..).2 distinct waits
  exact flights_of_eq_nil.1 empty f flying

theorem step_of_end_wait {sid closer} (waits : (g.session sid).closer = some closer) (empty : g.flights_of sid = []) :
    step g (.EndWait sid) = end_wait g closer := by
  simp [step, step_if_possible, guard, waits, empty]

theorem samples_come_from_the_closer {id samples texts}
    (returns : .Return id samples texts ∈ effects_after settings events e) (some_samples : samples ≠ []) :
    ∃ sid closer, e = .EndWait sid ∧ closer_of events sid = some closer ∧ closer.id = id
      ∧ has_ended (transcript settings events) sid = false ∧ has_ended (transcript settings (events ++ [e])) sid := by
  have sound := sound_after settings events
  rcases (sound.does e).of_return returns with ⟨_, _, _, none, _⟩ | ⟨c, rfl, named, waits, empty⟩
  · exact absurd none some_samples
  have ⟨closing, first⟩ := sound.of_closer waits
  refine ⟨_, c, rfl, first, named, by simp [← Bool.not_eq_true, has_ended_iff, closing], ?_⟩
  rw [has_ended_iff, gateway_snoc, step_of_end_wait waits empty, end_wait]
  split <;> simp

theorem samples_of_a_finish {sid closer asked id samples texts} (first : closer_of events sid = some closer)
    (finish : closer.export = some asked)
    (returns : .Return id samples texts ∈ effects_after settings events (.EndWait sid)) :
    samples = (get_trajectory (gateway_after settings events).manager sid
      { asked with max_sample_tokens := (budget_given (transcript settings events) sid).getD 0 }).samples := by
  have sound := sound_after settings events
  rcases (sound.does _).of_return returns with ⟨_, ⟨⟩, _⟩ | ⟨c, ⟨⟩, _, waits, empty⟩
  have ⟨closing, same⟩ := sound.of_closer waits
  cases first.symm.trans same
  simp [effects_after, step_of_end_wait waits empty, end_wait, finish] at returns
  rw [returns.2.1, (budget_is_seen settings events closer.sid).2 (by simp [closing])]

theorem Farewells.return_nothing {flights id} (farewells : Farewells flights fx) :
    fx.countP (·.is_return_of id) = 0 :=
  List.countP_eq_zero.2 fun effect told => by
    obtain ⟨_, _, rfl | ⟨_, _, _, rfl⟩⟩ := farewells _ told <;> simp [Effect.is_return_of]

/-- A call has returned once if it has begun and is not waiting, and else not at all. -/
theorem returns_are_seen (call : Close) (events) : ids_are_distinct events →
    (∀ c, .Close c ∈ events → c.id = call.id → c = call) →
    (all_effects (transcript settings events)).countP (·.is_return_of call.id)
      = if call ∈ closes events ∧ ((gateway_after settings events).session call.sid).closer ≠ some call
        then 1 else 0 := by
  refine run_induction settings (fun events seen g => ids_are_distinct events →
    (∀ c, .Close c ∈ events → c.id = call.id → c = call) → (all_effects seen).countP (·.is_return_of call.id)
      = if call ∈ closes events ∧ (g.session call.sid).closer ≠ some call then 1 else 0)
    (fun _ _ => rfl) (fun events seen g e g' fx _ _ sound does ih distinct only => ?_) events
  rw [all_effects_snoc, List.countP_append, ih distinct.before fun c began => only c (List.mem_append_left _ began)]
  have began {sid c} (waits : (g.session sid).closer = some c) := (of_closer_of (sound.of_closer waits).2).1
  have idle {sid} (early : (g.session sid).phase ≠ .closing) : (g.session sid).closer = none := by
    simp [(sound.sessions sid).closer, early]
  clear ih ‹seen = _› ‹g = _›
  classical
  cases does with
  | goes_on _ _ _ passes farewells => simp [farewells.return_nothing, mem_closes, Ne.symm (passes.minor.2.2 _)]
  | repeats | refuses | delivers => simp [mem_closes, Effect.is_return_of]
  | reopens _ _ how => rcases how with rfl | ⟨rfl, _⟩ <;> simp [mem_closes, Effect.is_return_of]
  | opens o new => by_cases same : call.sid = o.sid <;> simp [mem_closes, same, new, idle]
  | admits r _ _ _ _ _ how =>
    by_cases same : call.sid = r.sid <;> rcases how with rfl | ⟨_, _, rfl⟩ <;>
      simp [mem_closes, Effect.is_return_of, Gateway.count_in, same]
  | comes_second c =>
    have := only c; have := distinct.new_close call; have := @began call.sid call
    clear only began idle; simp [mem_closes, Effect.is_return_of, List.countP_singleton]; grind
  | begins c early =>
    have := distinct.new_close call; have := idle (not_begun_iff.1 early).1
    clear only began idle; simp [mem_closes]; grind
  | ends c _ _ waits =>
    have := only c (List.mem_append_left _ (began waits)); have := began waits
    clear only began idle; simp [mem_closes, Effect.is_return_of, List.countP_singleton]; grind

theorem returns_at_most_once {call : Close} (distinct : ids_are_distinct events) (began : .Close call ∈ events) :
    (all_effects (transcript settings events)).countP (·.is_return_of call.id) ≤ 1 := by
  rw [returns_are_seen settings call events distinct fun _ other => distinct.same_close other began]
  split <;> decide

theorem sublist_snoc {α : Type} {part whole : List α} {a b : α} (within : (part ++ [a]).Sublist (whole ++ [b])) :
    (part ++ [a]).Sublist whole ∨ a = b ∧ part.Sublist whole := by
  have := within.reverse
  simp only [List.reverse_append, List.reverse_singleton, List.singleton_append] at this
  rcases List.sublist_cons_iff.1 this with early | ⟨_, same, rest⟩
  · exact .inl (by simpa using early.reverse)
  · cases same; exact .inr ⟨rfl, by simpa using rest.reverse⟩

theorem begun_after_close {call : Close} (began : .Close call ∈ events) :
    ((gateway_after settings events).session call.sid).has_begun_to_close := by
  refine begun_iff.2 (((sound_after settings events).sessions _).begun.1 fun none => ?_)
  simpa using List.find?_eq_none.1 none call (mem_closes.2 began)

theorem Sound.closed_or_waiting (sound : Sound events g) {sid} (begun : (g.session sid).has_begun_to_close) :
    (g.session sid).phase = .closed ∨ ∃ c, (g.session sid).closer = some c ∧ c.sid = sid := by
  refine (begun_iff.1 begun).symm.imp_right fun closing => ?_
  obtain ⟨c, first⟩ := Option.ne_none_iff_exists'.1 ((sound.sessions sid).begun.2 (.inl closing))
  exact ⟨c, by simp [(sound.sessions sid).closer, closing, first], (of_closer_of first).2⟩

theorem empty_after_time_out {call : Close} (within : [.Close call, .TimeOut call.sid].Sublist events) :
    (gateway_after settings events).flights_of call.sid = [] := by
  induction events using snoc_induction with
  | nil => cases within
  | snoc events e ih =>
    have sound := sound_after settings events
    rw [gateway_snoc]
    rcases sublist_snoc (part := [_]) within with earlier | ⟨rfl, began⟩
    · have begun := begun_after_close settings (call := call) (earlier.subset (by simp))
      refine flights_of_eq_nil.2 fun f flying named => ?_
      rcases (sound.does e).flights_from f flying with ⟨old, was, same⟩ | ⟨_, early⟩
      · exact flights_of_eq_nil.1 (ih earlier) old was (same ▸ named)
      · simp [named, begun] at early
    by_cases empty : (gateway_after settings events).flights_of call.sid = []
    · cases waits : ((gateway_after settings events).session call.sid).closer <;>
        simp [step, step_if_possible, guard, failure, waits, empty]
    have begun := begun_after_close settings (List.singleton_sublist.1 began)
    rcases sound.closed_or_waiting begun with closed | ⟨c, waits, own⟩
    · exact absurd (flights_of_eq_nil.2 fun f flying named => sound.empty f flying (named ▸ closed)) empty
    · simp [step, step_if_possible, guard, waits, empty, time_out, own, flights_of_without_them]

theorem closed_after_end_wait {call : Close}
    (within : [.Close call, .TimeOut call.sid, .EndWait call.sid].Sublist events) :
    ((gateway_after settings events).session call.sid).phase = .closed := by
  induction events using snoc_induction with
  | nil => cases within
  | snoc events e ih =>
    obtain ⟨_, -, implies⟩ := implies_after settings events e
    rcases sublist_snoc (part := [_, _]) within with earlier | ⟨rfl, earlier⟩
    · exact implies.stays_closed (ih earlier)
    have begun := begun_after_close settings (call := call) (earlier.subset (by simp))
    rcases (sound_after settings events).closed_or_waiting begun with closed | ⟨c, waits, own⟩
    · exact implies.stays_closed closed
    · rw [gateway_snoc, step_of_end_wait waits (empty_after_time_out settings earlier), end_wait]
      split <;> simp [own]

theorem returns_once {call : Close} (distinct : ids_are_distinct events)
    (within : [.Close call, .TimeOut call.sid, .EndWait call.sid].Sublist events) :
    (all_effects (transcript settings events)).countP (·.is_return_of call.id) = 1 := by
  have began : .Close call ∈ events := within.subset (by simp)
  rw [returns_are_seen settings call events distinct fun _ other => distinct.same_close other began]
  simp [mem_closes, began, ((sound_after settings events).sessions _).closer, closed_after_end_wait settings within]

end Trajspec.Lifecycle
