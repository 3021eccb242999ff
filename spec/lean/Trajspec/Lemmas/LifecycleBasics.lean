import Trajspec.Lifecycle.Transcript
import Trajspec.Lemmas.Maps
/-! What each part of a gateway holds after an update, and what an outsider has seen after one more event. -/
namespace Trajspec.Lifecycle

/-! ## Updates -/

section
variable (g : Gateway) (sid other : String) (session : GatewaySession) (manager : Manager) (flight : Flight)
  (flights : List Flight) (request : Arrive)

def Gateway.with_flights : Gateway := { g with flights }

@[simp] theorem session_with_session :
    (g.with_session sid session).session other = if other = sid then session else g.session other := by
  simp only [Gateway.session, Gateway.with_session, lookup_with_key]; split <;> rfl

@[simp] theorem session_with_manager : (g.with_manager manager).session sid = g.session sid := rfl
@[simp] theorem session_with_flights : (g.with_flights flights).session sid = g.session sid := rfl
@[simp] theorem session_with_flight : (g.with_flight flight).session sid = g.session sid := rfl
@[simp] theorem flights_with_session : (g.with_session sid session).flights = g.flights := rfl
@[simp] theorem flights_with_manager : (g.with_manager manager).flights = g.flights := rfl
@[simp] theorem flights_with_flights : (g.with_flights flights).flights = flights := rfl
@[simp] theorem manager_with_session : (g.with_session sid session).manager = g.manager := rfl
@[simp] theorem manager_with_manager : (g.with_manager manager).manager = manager := rfl
@[simp] theorem manager_with_flight : (g.with_flight flight).manager = g.manager := rfl
@[simp] theorem manager_with_flights : (g.with_flights flights).manager = g.manager := rfl

theorem flight_eq_none {g : Gateway} {id} : g.flight id = none ↔ ∀ f ∈ g.flights, f.request.id ≠ id := by
  simp [Gateway.flight]

theorem of_flight_eq_some {g : Gateway} {id f} (found : g.flight id = some f) : f ∈ g.flights ∧ f.request.id = id :=
  ⟨List.mem_of_find?_eq_some found, by simpa using List.find?_some found⟩

theorem flights_of_eq_nil {g : Gateway} {sid} : g.flights_of sid = [] ↔ ∀ f ∈ g.flights, f.request.sid ≠ sid := by
  simp [Gateway.flights_of]

theorem with_new_flight {g : Gateway} {flight : Flight} (new : g.flight flight.request.id = none) :
    g.with_flight flight = g.with_flights (g.flights ++ [flight]) := by
  simp [Gateway.with_flight, Gateway.with_flights, new]

theorem flight_with_flight : (g.with_flight flight).flight flight.request.id = some flight := by
  cases found : g.flight flight.request.id with
  | none => rw [with_new_flight found]; unfold Gateway.flight at *; simp [found]
  | some old =>
    have named := (of_flight_eq_some found).2
    simp only [Gateway.with_flight, found, reduceCtorEq, if_false]
    unfold Gateway.flight at *
    simp +contextual [Function.comp_def, apply_ite fun f : Flight => f.request.id = flight.request.id, found, named]

theorem flights_of_without_them : (g.without (g.flights_of sid)).flights_of sid = [] := by
  simp +contextual [Gateway.flights_of, Gateway.without]

theorem exported_within_cap (asked : ExportRequest) (limited : 0 < asked.max_sample_tokens) :
    ∀ sample ∈ (get_trajectory manager sid asked).samples, sample.tokens.length ≤ asked.max_sample_tokens := by
  intro sample exported
  obtain ⟨whole, _, rfl⟩ := List.mem_map.1 (List.mem_filter.1 exported).1
  unfold cut
  split
  · exact List.length_take_le ..
  · omega

theorem lookup_overridden (defaults given : JsonObject) (key : String) :
    (overridden defaults given).lookup key = (given.lookup key <|> defaults.lookup key) := by
  induction given with
  | nil => rfl
  | cons entry rest ih =>
    rw [overridden, List.foldr_cons, lookup_with_key, ← overridden, ih, List.lookup_cons]
    split <;> simp_all [beq_false_of_ne]

end

/-! ## One more event -/

theorem snoc_induction {α : Type} {motive : List α → Prop} (nil : motive [])
    (snoc : ∀ list last, motive list → motive (list ++ [last])) (list : List α) : motive list := by
  rw [← list.reverse_reverse]
  induction list.reverse with
  | nil => exact nil
  | cons last rest ih => simpa using snoc _ last ih

theorem mapIdx_take_snoc {α β : Type} (f : List α → α → β) (list : List α) (last : α) :
    (list ++ [last]).mapIdx (fun i a => f ((list ++ [last]).take i) a)
      = list.mapIdx (fun i a => f (list.take i) a) ++ [f list last] := by
  rw [List.mapIdx_concat, List.take_left' rfl, List.append_left_inj, List.mapIdx_eq_mapIdx_iff]
  intro i within
  rw [List.take_append_of_le_length (Nat.le_of_lt within)]

variable (settings : GatewaySettings) (events : List Event) (e : Event) (seen : Transcript) (fx : List Effect)
  (sid : String)

@[simp] theorem fresh_session : (gateway_after settings []).session sid = {} := rfl
@[simp] theorem fresh_flights : (gateway_after settings []).flights = [] := rfl
@[simp] theorem transcript_nil : transcript settings [] = [] := rfl

theorem gateway_snoc : gateway_after settings (events ++ [e]) = (step (gateway_after settings events) e).gateway := by
  simp [gateway_after]

theorem transcript_snoc :
    transcript settings (events ++ [e]) = transcript settings events ++ [(e, effects_after settings events e)] :=
  mapIdx_take_snoc (fun before event => (event, effects_after settings before event)) events e

@[simp] theorem events_of_transcript : (transcript settings events).map (·.1) = events := by
  induction events using snoc_induction <;> simp [transcript_snoc, *]

theorem all_effects_snoc : all_effects (seen ++ [(e, fx)]) = all_effects seen ++ fx := by
  simp [all_effects]

theorem implied_snoc (line) :
    implied_operations (seen ++ [line]) = implied_operations seen ++ (implied_operation seen line).toList := by
  rw [implied_operations, mapIdx_take_snoc fun before line => (implied_operation before line).toList]
  simp [implied_operations]

theorem arrivals_append (later) : arrivals (events ++ later) = arrivals events ++ arrivals later :=
  List.filterMap_append

theorem closes_append (later) : closes (events ++ later) = closes events ++ closes later :=
  List.filterMap_append

theorem mem_arrivals {events request} : request ∈ arrivals events ↔ .Arrive request ∈ events := by
  simp only [arrivals, List.mem_filterMap]
  exact ⟨fun ⟨e, _, _⟩ => by cases e <;> simp_all, fun h => ⟨_, h, rfl⟩⟩

theorem mem_closes {events call} : call ∈ closes events ↔ .Close call ∈ events := by
  simp only [closes, List.mem_filterMap]
  exact ⟨fun ⟨e, _, _⟩ => by cases e <;> simp_all, fun h => ⟨_, h, rfl⟩⟩

theorem closer_of_snoc : closer_of (events ++ [e]) sid = (closer_of events sid).or (closer_of [e] sid) := by
  simp only [closer_of, closes_append, List.find?_append]

@[simp] theorem closer_of_close (call) : closer_of [.Close call] sid = if call.sid = sid then some call else none := by
  simp [closer_of, closes]

theorem closer_of_other {e} (other : ∀ call, e ≠ .Close call) : closer_of [e] sid = none := by
  cases e <;> first | rfl | exact absurd rfl (other _)

theorem of_closer_of {events sid call} (first : closer_of events sid = some call) :
    .Close call ∈ events ∧ call.sid = sid :=
  ⟨mem_closes.1 (List.mem_of_find?_eq_some first), by simpa using List.find?_some first⟩

theorem budget_snoc (line) :
    budget_given (seen ++ [line]) sid = (budget_given seen sid).or (budget_given [line] sid) :=
  List.findSome?_append

theorem mem_waiting_snoc (request) :
    request ∈ waiting_clients (seen ++ [(e, fx)]) ↔
      (request ∈ waiting_clients seen ∨ e = .Arrive request) ∧ e ≠ .Disconnect request.id
        ∧ ∀ effect ∈ fx, effect.answers request.id = false := by
  simp only [waiting_clients, List.foldl_append, List.foldl_cons, List.foldl_nil]
  cases e <;> simp [still_waiting, -List.filter_append] <;> grind

theorem ids_are_distinct.before {events later} (distinct : ids_are_distinct (events ++ later)) :
    ids_are_distinct events := by
  simp only [ids_are_distinct, arrivals_append, closes_append, List.map_append, List.nodup_append] at distinct
  exact ⟨distinct.1.1, distinct.2.1⟩

theorem ids_are_distinct.new_request {events request} (distinct : ids_are_distinct (events ++ [.Arrive request]))
    (old) (earlier : .Arrive old ∈ events) : old.id ≠ request.id := by
  have := distinct.1
  simp only [arrivals_append, List.map_append, List.nodup_append] at this
  exact this.2.2 _ (List.mem_map_of_mem (mem_arrivals.2 earlier)) _ (by simp [arrivals])

theorem ids_are_distinct.new_close {events call} (distinct : ids_are_distinct (events ++ [.Close call]))
    (old) (earlier : .Close old ∈ events) : old.id ≠ call.id := by
  have := distinct.2
  simp only [closes_append, List.map_append, List.nodup_append] at this
  exact this.2.2 _ (List.mem_map_of_mem (mem_closes.2 earlier)) _ (by simp [closes])

theorem ids_are_distinct.same_close {events} (distinct : ids_are_distinct events) {a b}
    (has_a : .Close a ∈ events) (has_b : .Close b ∈ events) (same : a.id = b.id) : a = b := by
  induction events using snoc_induction with
  | nil => cases has_a
  | snoc events e ih =>
    simp only [List.mem_append, List.mem_singleton] at has_a has_b
    rcases has_a with has_a | rfl <;> rcases has_b with has_b | is_b
    · exact ih distinct.before has_a has_b
    · exact absurd same ((is_b ▸ distinct).new_close a has_a)
    · exact absurd same.symm (distinct.new_close b has_b)
    · cases is_b; rfl

end Trajspec.Lifecycle
