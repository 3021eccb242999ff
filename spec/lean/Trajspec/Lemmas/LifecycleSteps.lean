import Trajspec.Lemmas.LifecycleBasics
/-! Every step is one of ten kinds. The proofs of the laws go through those, and never unfold `step`. -/
namespace Trajspec.Lifecycle

/-- Its call, if it has one, was made for its request. -/
def Flight.Fits (f : Flight) : Prop :=
  ∀ call, f.call = some call →
    ∃ turn reply, call = call_of f.request turn reply ∧ turn.prompt_ids = f.request.prompt_ids

structure SoundFlights (flights : List Flight) : Prop where
  unique : ∀ a ∈ flights, ∀ b ∈ flights, a.request.id = b.request.id → a = b
  fit : ∀ f ∈ flights, f.Fits

def Connected (flights : List Flight) (request : Arrive) : Prop :=
  ∃ f ∈ flights, f.request = request ∧ f.client_gone = false

/-- An event that brings nothing new, and takes the flights from `old` to `new`. -/
structure Passes (old new : List Flight) (e : Event) (fx : List Effect) : Prop where
  minor : (∀ x, e ≠ .Open x) ∧ (∀ x, e ≠ .Arrive x) ∧ (∀ x, e ≠ .Close x)
  sound : SoundFlights new
  from_old : ∀ f ∈ new, ∃ before ∈ old, before.request = f.request
  connected : ∀ request, Connected new request ↔
    Connected old request ∧ e ≠ .Disconnect request.id ∧ ∀ effect ∈ fx, effect.answers request.id = false

/-- Aborts and errors, for requests in flight. -/
def Farewells (flights : List Flight) (fx : List Effect) : Prop :=
  ∀ effect ∈ fx, ∃ f ∈ flights, effect = .Abort f.request.id
    ∨ f.client_gone = false ∧ ∃ status ≠ some 200, effect = .Respond f.request.id status none

inductive Does (g : Gateway) : Event → Gateway → List Effect → Prop
  | opens (o : Open) (new : (g.session o.sid).phase = .new) :
    Does g (.Open o) (g.with_session o.sid ⟨.open, o.sampling_defaults, o.max_context_tokens, 0, none⟩) []
  | reopens (o : Open) (fx) (how : fx = [.Reject] ∨ fx = [] ∧ (g.session o.sid).phase = .closed) :
    Does g (.Open o) g fx
  | repeats (r : Arrive) (f) (flying : f ∈ g.flights) (same : f.request.id = r.id) : Does g (.Arrive r) g []
  | refuses (r : Arrive) (status) (unused : ∀ f ∈ g.flights, f.request.id ≠ r.id) (error : status ≠ 200) :
    Does g (.Arrive r) g [.Respond r.id (some status) none]
  | admits (r : Arrive) (call fx) (unused : ∀ f ∈ g.flights, f.request.id ≠ r.id)
    (early : (g.session r.sid).has_begun_to_close = false) (fits : Flight.Fits ⟨r, call, false⟩)
    (how : fx = [] ∨ ∃ params key, fx = [.StartGeneration r.id r.prompt_ids params key]) :
    Does g (.Arrive r) ((g.count_in r).with_flights (g.flights ++ [⟨r, call, false⟩])) fx
  | goes_on (e flights fx) (passes : Passes g.flights flights e fx) (farewells : Farewells g.flights fx) :
    Does g e (g.with_flights flights) fx
  | delivers (f call manager flights) (flying : f ∈ g.flights) (ready : f.call = some call)
    (there : f.client_gone = false) (recorded : record_turn g.manager f.request.sid call = some manager)
    (passes : Passes g.flights flights (.Deliver f.request.id) [.Respond f.request.id (some 200) (some call)]) :
    Does g (.Deliver f.request.id) ((g.with_flights flights).with_manager manager)
      [.Respond f.request.id (some 200) (some call)]
  | comes_second (c : Close) (late : (g.session c.sid).has_begun_to_close) : Does g (.Close c) g [.Return c.id [] []]
  | begins (c : Close) (early : (g.session c.sid).has_begun_to_close = false) :
    Does g (.Close c) (g.with_session c.sid { g.session c.sid with phase := .closing, closer := c }) []
  | ends (c : Close) (samples texts) (closer : (g.session c.sid).closer = some c)
    (empty : ∀ f ∈ g.flights, f.request.sid ≠ c.sid) :
    Does g (.EndWait c.sid) ((g.with_session c.sid { phase := .closed }).with_manager (drop_session g.manager c.sid))
      [.Return c.id samples texts]

variable {g : Gateway} {e : Event}

theorem Does.nothing (sound : SoundFlights g.flights)
    (minor : (∀ x, e ≠ .Open x) ∧ (∀ x, e ≠ .Arrive x) ∧ (∀ x, e ≠ .Close x))
    (gone : ∀ f ∈ g.flights, e = .Disconnect f.request.id → f.client_gone) : Does g e g [] :=
  .goes_on e g.flights [] ⟨minor, sound, by grind, by simp only [Connected]; grind⟩ (by simp [Farewells])

theorem Passes.of_leaving {fx} (sound : SoundFlights g.flights) (leaving : List Flight)
    (minor : (∀ x, e ≠ .Open x) ∧ (∀ x, e ≠ .Arrive x) ∧ (∀ x, e ≠ .Close x))
    (told : ∀ f ∈ g.flights, f.client_gone = false →
      (f ∉ leaving ↔ e ≠ .Disconnect f.request.id ∧ ∀ effect ∈ fx, effect.answers f.request.id = false)) :
    Passes g.flights (g.without leaving).flights e fx := by
  have mem (f) : f ∈ (g.without leaving).flights ↔ f ∈ g.flights ∧ f ∉ leaving := by simp [Gateway.without]
  refine ⟨minor, ⟨fun a ha b hb => sound.unique a ((mem a).1 ha).1 b ((mem b).1 hb).1,
    fun f hf => sound.fit f ((mem f).1 hf).1⟩, fun f hf => ⟨f, ((mem f).1 hf).1, rfl⟩, fun request => ⟨?_, ?_⟩⟩
  · rintro ⟨f, hf, rfl, there⟩
    have ⟨flying, stays⟩ := (mem f).1 hf
    exact ⟨⟨f, flying, rfl, there⟩, (told f flying there).1 stays⟩
  · rintro ⟨⟨f, flying, rfl, there⟩, untold⟩
    exact ⟨f, (mem f).2 ⟨flying, (told f flying there).2 untold⟩, rfl, there⟩

theorem Does.replacing {id old} (sound : SoundFlights g.flights) (found : g.flight id = some old) (new : Flight)
    (minor : (∀ x, e ≠ .Open x) ∧ (∀ x, e ≠ .Arrive x) ∧ (∀ x, e ≠ .Close x))
    (same : new.request = old.request) (fits : new.Fits)
    (gone : new.client_gone = false ↔ old.client_gone = false ∧ e ≠ .Disconnect id)
    (only : ∀ other, e = .Disconnect other → other = id) : Does g e (g.with_flight new) [] := by
  obtain ⟨flying, rfl⟩ := of_flight_eq_some found
  have mem (f) : f ∈ (g.with_flight new).flights ↔ f = new ∨ f ∈ g.flights ∧ f.request.id ≠ old.request.id := by
    simp only [Gateway.with_flight, same, found, reduceCtorEq, if_false, List.mem_map]
    grind
  have ⟨unique, fit⟩ := sound
  refine .goes_on e (g.with_flight new).flights [] ⟨minor, ⟨?_, ?_⟩, ?_, fun request => ?_⟩ (by simp [Farewells])
    <;> simp only [Connected, mem, List.not_mem_nil, false_imp_iff, implies_true, and_true] <;> clear mem <;> grind

theorem mem_give_up {f status effect} : effect ∈ give_up f status ↔ f.call = none ∧ effect = .Abort f.request.id
    ∨ f.client_gone = false ∧ effect = .Respond f.request.id status none := by
  simp [give_up, abort_if_generating, respond_unless_gone]

theorem does_arrive (r : Arrive) (unused : g.flight r.id = none) :
    Does g (.Arrive r) (arrive g r).gateway (arrive g r).effects := by
  have fresh := flight_eq_none.1 unused
  have appended (call) := with_new_flight (g := g.count_in r) (flight := ⟨r, call, false⟩) unused
  simp only [arrive, appended]
  split
  · exact .refuses r _ fresh (by decide)
  split
  · exact .refuses r _ fresh (by decide)
  split
  · exact .admits r _ _ fresh (by simp [*]) (by rintro _ ⟨⟩; exact ⟨_, _, rfl, rfl⟩) (.inl rfl)
  · exact .admits r _ _ fresh (by simp [*]) (by rintro _ ⟨⟩) (.inr ⟨_, _, rfl⟩)

theorem does_fail (sound : SoundFlights g.flights) {f} (flying : f ∈ g.flights) (how) :
    Does g (.Fail f.request.id how) (fail g f how).gateway (fail g f how).effects := by
  have unique := sound.unique f flying
  refine .goes_on _ _ _ (.of_leaving sound [f] (by simp) fun other _ _ => ?_) fun effect told => ⟨f, flying, ?_⟩
  · cases how <;> simp [fail, mem_give_up, respond_unless_gone, or_imp, forall_and, Effect.answers] <;> grind
  · cases how <;> simp [fail, mem_give_up, respond_unless_gone] at told <;> grind

theorem does_deliver (sound : SoundFlights g.flights) {f call} (flying : f ∈ g.flights) (ready : f.call = some call) :
    Does g (.Deliver f.request.id) (deliver g f call).gateway (deliver g f call).effects := by
  have unique := sound.unique f flying
  unfold deliver
  split
  · exact .goes_on _ _ _ (.of_leaving sound [f] (by simp) (by simp; grind)) (by simp [Farewells])
  split
  · exact .nothing sound (by simp) (by simp)
  · exact .delivers f call _ _ flying ready (by simp [*]) ‹_›
      (.of_leaving sound [f] (by simp) (by simp [Effect.answers]; grind))

theorem does_disconnect (sound : SoundFlights g.flights) {id f} (found : g.flight id = some f) :
    Does g (.Disconnect id) (disconnect g f).gateway (disconnect g f).effects := by
  obtain ⟨flying, rfl⟩ := of_flight_eq_some found
  have unique := sound.unique f flying
  unfold disconnect
  split
  · refine .goes_on _ _ _ (.of_leaving sound [f] (by simp) ?_) fun effect told => ⟨f, flying, .inl ?_⟩
    · simp [abort_if_generating, Effect.answers]; grind
    · simp [abort_if_generating] at told; exact told.2
  · exact .replacing sound found _ (by simp) rfl (sound.fit f flying) (by simp) (by simp)

theorem does_time_out (sound : SoundFlights g.flights) (sid c) :
    Does g (.TimeOut sid) (time_out g c).gateway (time_out g c).effects := by
  have mem (f) : f ∈ g.flights_of c.sid → f ∈ g.flights := fun h => (List.mem_filter.1 h).1
  refine .goes_on _ _ _ (.of_leaving sound _ (by simp) fun f flying there => ?_) fun effect told => ?_
  · have unique := sound.unique f flying
    simp only [time_out, List.mem_flatMap, mem_give_up]
    refine ⟨fun stays => ⟨nofun, ?_⟩, fun ⟨_, untold⟩ leaves => ?_⟩
    · rintro _ ⟨other, leaves, ⟨_, rfl⟩ | ⟨_, rfl⟩⟩ <;> simp [Effect.answers]; grind
    · simpa [Effect.answers] using untold _ ⟨f, leaves, .inr ⟨there, rfl⟩⟩
  · simp only [time_out, List.mem_flatMap, mem_give_up] at told
    obtain ⟨f, leaves, told⟩ := told
    exact ⟨f, mem f leaves, told.imp (·.2) (.imp_right fun h => ⟨none, nofun, h⟩)⟩

attribute [local simp] step step_if_possible guard failure in
theorem step_does (sound : SoundFlights g.flights) (own : ∀ sid c, (g.session sid).closer = some c → c.sid = sid) (e) :
    Does g e (step g e).gateway (step g e).effects := by
  cases e with
  | Open o =>
    cases phase : (g.session o.sid).phase <;> simp [open_session, phase]
    · exact .opens o phase
    all_goals exact .reopens o _ (by simp [phase])
  | Arrive r =>
    cases found : g.flight r.id with
    | none => simpa [found] using does_arrive r found
    | some f => simpa [found] using Does.repeats r f (of_flight_eq_some found).1 (of_flight_eq_some found).2
  | Generate a =>
    have idle : Does g (.Generate a) g [] := .nothing sound (by simp) (by simp)
    rcases found : g.flight a.id with _ | ⟨r, _ | call, gone⟩ <;> simp [found, idle]
    exact .replacing sound found _ (by simp) rfl (by rintro _ ⟨⟩; exact ⟨_, _, rfl, rfl⟩) (by simp) (by simp)
  | Fail id how =>
    have idle : Does g (.Fail id how) g [] := .nothing sound (by simp) (by simp)
    rcases found : g.flight id with _ | ⟨r, _ | call, gone⟩ <;> simp [found, idle]
    obtain ⟨flying, rfl⟩ := of_flight_eq_some found
    exact does_fail sound flying how
  | Deliver id =>
    have idle : Does g (.Deliver id) g [] := .nothing sound (by simp) (by simp)
    rcases found : g.flight id with _ | ⟨r, _ | call, gone⟩ <;> simp [found, idle]
    obtain ⟨flying, rfl⟩ := of_flight_eq_some found
    exact does_deliver sound flying rfl
  | Disconnect id =>
    rcases found : g.flight id with _ | ⟨r, call, _ | _⟩ <;> simp [found]
    · exact .nothing sound (by simp) (by have := flight_eq_none.1 found; grind)
    · exact does_disconnect sound found
    · have ⟨flying, named⟩ := of_flight_eq_some found
      exact .nothing sound (by simp) (by have := sound.unique _ flying; grind)
  | Close c =>
    cases late : (g.session c.sid).has_begun_to_close <;> simp [close, late]
    · exact .begins c late
    · exact .comes_second c late
  | TimeOut sid =>
    have idle : Does g (.TimeOut sid) g [] := .nothing sound (by simp) (by simp)
    cases closer : (g.session sid).closer <;> by_cases empty : g.flights_of sid = [] <;> simp [closer, empty, idle]
    exact does_time_out sound _ _
  | EndWait sid =>
    have idle : Does g (.EndWait sid) g [] := .nothing sound (by simp) (by simp)
    rcases closer : (g.session sid).closer with _ | c <;> by_cases empty : g.flights_of sid = []
      <;> simp [closer, empty, idle]
    cases own _ _ closer
    unfold end_wait
    split <;> exact .ends c _ _ closer (flights_of_eq_nil.1 empty)

end Trajspec.Lifecycle
