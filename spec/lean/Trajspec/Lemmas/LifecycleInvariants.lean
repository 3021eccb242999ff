import Trajspec.Lemmas.LifecycleSteps
/-! What holds of a gateway after any events, and how its state follows from what an outsider has seen. -/
namespace Trajspec.Lifecycle

variable {g g' : Gateway} {e : Event} {fx : List Effect} {events : List Event} {seen : Transcript}

theorem begun_iff {s : GatewaySession} : s.has_begun_to_close ↔ s.phase = .closing ∨ s.phase = .closed := by
  simp [GatewaySession.has_begun_to_close]

theorem not_begun_iff {s : GatewaySession} : s.has_begun_to_close = false ↔ s.phase ≠ .closing ∧ s.phase ≠ .closed := by
  simp [GatewaySession.has_begun_to_close]

/-! ## The state -/

structure SoundSession (first : Option Close) (session : GatewaySession) : Prop where
  begun : first ≠ none ↔ session.phase = .closing ∨ session.phase = .closed
  closer : session.closer = if session.phase = .closing then first else none

structure Sound (events : List Event) (g : Gateway) : Prop where
  flights : SoundFlights g.flights
  arrived : ∀ f ∈ g.flights, .Arrive f.request ∈ events
  sessions : ∀ sid, SoundSession (closer_of events sid) (g.session sid)
  empty : ∀ f ∈ g.flights, (g.session f.request.sid).phase ≠ .closed

theorem Sound.of_closer (sound : Sound events g) {sid c} (closer : (g.session sid).closer = some c) :
    (g.session sid).phase = .closing ∧ closer_of events sid = some c := by
  simpa [(sound.sessions sid).closer] using closer

theorem Does.flights_from (does : Does g e g' fx) :
    ∀ f ∈ g'.flights, (∃ old ∈ g.flights, old.request = f.request)
      ∨ e = .Arrive f.request ∧ (g.session f.request.sid).has_begun_to_close = false := by
  intro f flying
  cases does with
  | goes_on _ _ _ passes | delivers _ _ _ _ _ _ _ _ passes => exact .inl (passes.from_old f flying)
  | admits r _ _ _ early =>
    rcases List.mem_append.1 flying with old | new
    · exact .inl ⟨f, old, rfl⟩
    · cases List.mem_singleton.1 new; exact .inr ⟨rfl, early⟩
  | _ => exact .inl ⟨f, flying, rfl⟩

theorem Sound.next_session (sound : Sound events g) (does : Does g e g' fx) (sid) :
    SoundSession (closer_of (events ++ [e]) sid) (g'.session sid) := by
  have same := sound.sessions sid
  have ⟨begun, closer⟩ := same
  rw [closer_of_snoc]
  cases does with
  | goes_on _ _ _ passes => simpa [closer_of_other sid passes.minor.2.2]
  | reopens | repeats | refuses | delivers => simpa [closer_of_other]
  | opens => constructor <;> simp [closer_of_other] <;> grind
  | admits _ _ _ _ early =>
    rw [not_begun_iff] at early; constructor <;> simp [closer_of_other, Gateway.count_in] <;> grind
  | comes_second _ late =>
    rw [begun_iff] at late; constructor <;> rw [closer_of_close] <;> cases _ : closer_of events sid <;> grind
  | begins _ early => rw [not_begun_iff] at early; constructor <;> rw [closer_of_close, session_with_session] <;> grind
  | ends => constructor <;> simp [closer_of_other] <;> grind

theorem Sound.next (sound : Sound events g) (does : Does g e g' fx) : Sound (events ++ [e]) g' where
  sessions := sound.next_session does
  arrived f flying := by
    rcases does.flights_from f flying with ⟨old, was, same⟩ | ⟨rfl, _⟩
    · exact List.mem_append_left _ (same ▸ sound.arrived old was)
    · simp
  flights := by
    cases does with
    | goes_on _ _ _ passes | delivers _ _ _ _ _ _ _ _ passes => exact passes.sound
    | admits => have ⟨_, _⟩ := sound.flights; constructor <;> rw [flights_with_flights] <;> grind
    | _ => exact sound.flights
  empty f flying := by
    have before : (g.session f.request.sid).phase ≠ .closed := by
      rcases does.flights_from f flying with ⟨old, was, same⟩ | ⟨_, early⟩
      · exact same ▸ sound.empty old was
      · exact (not_begun_iff.1 early).2
    cases does with
    | ends _ _ _ _ empty => simpa [empty f flying]
    | opens | admits | begins => simp [Gateway.count_in]; split <;> simp [before]
    | _ => exact before

theorem Sound.does (sound : Sound events g) (e) : Does g e (step g e).gateway (step g e).effects :=
  step_does sound.flights (fun _ _ closer => (of_closer_of (sound.of_closer closer).2).2) e

variable (settings : GatewaySettings)

theorem sound_after (events) : Sound events (gateway_after settings events) := by
  induction events using snoc_induction with
  | nil => exact ⟨⟨nofun, nofun⟩, nofun, fun _ => ⟨by simp [closer_of, closes], rfl⟩, nofun⟩
  | snoc events e sound => exact gateway_snoc .. ▸ sound.next (sound.does e)

theorem does_after (events e) :
    ∃ g' fx, gateway_after settings (events ++ [e]) = g' ∧ effects_after settings events e = fx
      ∧ Does (gateway_after settings events) e g' fx :=
  ⟨_, _, gateway_snoc .., rfl, (sound_after settings events).does e⟩

theorem run_induction (motive : List Event → Transcript → Gateway → Prop)
    (nil : motive [] [] (gateway_after settings []))
    (snoc : ∀ events seen g e g' fx, seen = transcript settings events → g = gateway_after settings events →
      Sound events g → Does g e g' fx → motive events seen g → motive (events ++ [e]) (seen ++ [(e, fx)]) g')
    (events) : motive events (transcript settings events) (gateway_after settings events) := by
  induction events using snoc_induction with
  | nil => exact nil
  | snoc events e ih =>
    rw [transcript_snoc, gateway_snoc]
    exact snoc _ _ _ _ _ _ rfl rfl (sound_after ..) ((sound_after ..).does e) ih

/-! ## The budget -/

theorem budget_is_seen (events sid) :
    let session := (gateway_after settings events).session sid
    let given := budget_given (transcript settings events) sid
    (session.phase = .new → given = none) ∧ (session.phase ≠ .closed → session.max_context_tokens = given.getD 0) := by
  refine run_induction settings (fun _ seen g => ((g.session sid).phase = .new → budget_given seen sid = none)
    ∧ ((g.session sid).phase ≠ .closed → (g.session sid).max_context_tokens = (budget_given seen sid).getD 0))
    ⟨fun _ => rfl, fun _ => rfl⟩ (fun events seen g e g' fx _ _ _ does ih => ?_) events
  have other {e fx} (minor : ∀ o, e ≠ .Open o) : budget_given [(e, fx)] sid = none := by
    cases e <;> first | rfl | exact absurd rfl (minor _)
  have accepted {o} : budget_given [(.Open o, [])] sid = if o.sid = sid then some o.max_context_tokens else none := by
    simp [budget_given]
  rw [budget_snoc]
  clear ‹seen = _› ‹g = _›
  cases does with
  | goes_on _ _ _ passes => simpa only [other passes.minor.1, Option.or_none, session_with_flights]
  | repeats | refuses | delivers | comes_second => rwa [other (by simp), Option.or_none]
  | opens => rw [accepted, session_with_session]; clear other accepted; grind
  | reopens _ _ how =>
    rcases how with rfl | ⟨rfl, _⟩
    · rwa [show budget_given [_] sid = none from rfl, Option.or_none]
    · rw [accepted]; clear other accepted; grind
  | admits _ _ _ _ early | begins _ early =>
    rw [not_begun_iff] at early; rw [other (by simp)]; simp [Gateway.count_in]; clear other accepted; grind
  | ends => rw [other (by simp)]; simp; clear other accepted; grind

/-! ## The manager -/

/-- What a step does to the manager and to the closed sessions, by the operation that an outsider infers from it. -/
inductive Implies (g g' : Gateway) (fx : List Effect) : Option Operation → Prop
  | nothing (same : g'.manager = g.manager)
    (phases : ∀ sid, (g'.session sid).phase = .closed ↔ (g.session sid).phase = .closed) : Implies g g' fx none
  | record (sid id call) (recorded : record_turn g.manager sid call = some g'.manager)
    (told : fx = [.Respond id (some 200) (some call)]) (early : (g.session sid).phase ≠ .closed)
    (phases : ∀ sid, g'.session sid = g.session sid) : Implies g g' fx (some (.record_turn sid call))
  | ending (c : Close) (budget) (dropped : g'.manager = drop_session g.manager c.sid)
    (early : (g.session c.sid).phase ≠ .closed)
    (phases : ∀ sid, (g'.session sid).phase = .closed ↔ (g.session sid).phase = .closed ∨ c.sid = sid) :
    Implies g g' fx (some (closing_operation c budget))

theorem Farewells.imply_nothing {flights} (farewells : Farewells flights fx) :
    implied_operation seen (e, fx) = none := by
  unfold implied_operation
  split <;> first | rfl | (rename_i same; cases same; simp [Farewells] at farewells)

theorem Sound.implies (sound : Sound events g) (does : Does g e g' fx) (inputs : seen.map (·.1) = events) :
    Implies g g' fx (implied_operation seen (e, fx)) := by
  cases does with
  | goes_on _ _ _ _ farewells => exact farewells.imply_nothing ▸ .nothing rfl fun _ => .rfl
  | repeats | comes_second => exact .nothing rfl fun _ => .rfl
  | refuses => rw [show implied_operation _ _ = none by simp [implied_operation]]; exact .nothing rfl fun _ => .rfl
  | reopens _ _ how => rcases how with rfl | ⟨rfl, _⟩ <;> exact .nothing rfl fun _ => .rfl
  | opens _ new => exact .nothing rfl fun _ => by simp; split <;> simp [*]
  | begins _ early => exact .nothing rfl fun _ => by simp; split <;> simp [*, not_begun_iff.1 early]
  | admits _ _ _ _ early _ how =>
    rcases how with rfl | ⟨_, _, rfl⟩ <;>
      exact .nothing rfl fun _ => by simp [Gateway.count_in]; split <;> simp [*, not_begun_iff.1 early]
  | delivers f call _ _ flying ready _ recorded =>
    obtain ⟨_, _, rfl, _⟩ := sound.flights.fit f flying call ready
    exact .record f.request.sid _ _ recorded rfl (sound.empty f flying) fun _ => rfl
  | ends c _ _ closer =>
    have ⟨closing, first⟩ := sound.of_closer closer
    simp only [implied_operation, inputs, first, Option.map_some]
    exact .ending c _ rfl (by simp [closing]) fun _ => by simp; grind

theorem implies_after (events e) : ∃ operation,
    implied_operations (transcript settings (events ++ [e]))
      = implied_operations (transcript settings events) ++ operation.toList
    ∧ Implies (gateway_after settings events) (gateway_after settings (events ++ [e]))
      (effects_after settings events e) operation := by
  rw [transcript_snoc, implied_snoc, gateway_snoc]
  exact ⟨_, rfl, (sound_after ..).implies ((sound_after ..).does e) (events_of_transcript ..)⟩

theorem perform_closing (manager c budget) :
    (perform manager (closing_operation c budget)).1 = drop_session manager c.sid := by
  unfold closing_operation; split <;> rfl

@[simp] theorem exports_or_drops_closing (sid c budget) :
    exports_or_drops sid (closing_operation c budget) = decide (c.sid = sid) := by
  unfold closing_operation; split <;> rfl

theorem manager_is_seen (events) : (gateway_after settings events).manager
    = manager_after settings.fork_threshold_tokens (implied_operations (transcript settings events)) := by
  induction events using snoc_induction with
  | nil => rfl
  | snoc events e ih =>
    obtain ⟨_, grown, implies⟩ := implies_after settings events e
    rw [grown, manager_after, List.foldl_append, ← manager_after, ← ih]
    cases implies with
    | nothing same => exact same
    | record _ _ _ recorded => simp [perform, recorded]
    | ending _ _ dropped => simp [perform_closing, dropped]

theorem has_ended_iff (events sid) :
    has_ended (transcript settings events) sid ↔ ((gateway_after settings events).session sid).phase = .closed := by
  induction events using snoc_induction with
  | nil => simp [has_ended, implied_operations]
  | snoc events e ih =>
    obtain ⟨_, grown, implies⟩ := implies_after settings events e
    rw [has_ended, grown, List.any_append, ← has_ended, Bool.or_eq_true, ih]
    cases implies with
    | nothing _ phases | ending _ _ _ _ phases => simp [phases]
    | record _ _ _ _ _ _ phases => simp [phases, exports_or_drops]

/-! ## The clients -/

theorem waiting_is_seen (events request) :
    (Connected (gateway_after settings events).flights request → request ∈ waiting_clients (transcript settings events))
    ∧ (ids_are_distinct events → request ∈ waiting_clients (transcript settings events) →
      Connected (gateway_after settings events).flights request) := by
  refine run_induction settings (fun events seen g => (Connected g.flights request → request ∈ waiting_clients seen)
    ∧ (ids_are_distinct events → request ∈ waiting_clients seen → Connected g.flights request))
    ⟨nofun, nofun⟩ (fun events seen g e g' fx _ _ sound does ⟨to, back⟩ => ?_) events
  replace back (distinct : ids_are_distinct (events ++ [e])) := back distinct.before
  rw [mem_waiting_snoc]
  clear ‹seen = _› ‹g = _›
  cases does with
  | goes_on _ _ _ passes | delivers _ _ _ _ _ _ _ _ passes =>
    simp only [flights_with_manager, flights_with_flights, passes.connected, passes.minor.2.1, or_false]
    exact ⟨.imp_left to, fun distinct => .imp_left (back distinct)⟩
  | reopens _ _ how => rcases how with rfl | ⟨rfl, _⟩ <;> simpa [Effect.answers] using And.intro to back
  | opens | comes_second | begins | ends => simpa [Effect.answers] using And.intro to back
  | repeats _ f flying same =>
    exact ⟨fun h => ⟨.inl (to h), nofun, nofun⟩,
      fun distinct => absurd same (distinct.new_request _ (sound.arrived f flying))⟩
  | refuses => simp [Effect.answers]; unfold Connected at *; grind
  | admits _ _ _ _ _ _ how =>
    rcases how with rfl | ⟨_, _, rfl⟩ <;> simp [Effect.answers, Connected, or_and_right, exists_or, -and_imp] <;>
      unfold Connected at to back <;> exact ⟨.imp_left to, fun distinct => .imp_left (back distinct)⟩

end Trajspec.Lifecycle
