import Trajspec.Theorems.Terms
import Trajspec.Lemmas.Maps
/-! What the operations do to the map of sessions. -/
namespace Trajspec.Rules

variable {manager next : Manager} {sid : String} {call : Call}

theorem drop_unknown (unknown : has_session manager sid = false) : drop_session manager sid = manager := by
  have : manager.sessions.without_key sid = manager.sessions := by
    simp [has_session] at unknown
    simp only [Map.without_key, List.filter_eq_self]
    grind
  simp [drop_session, this]

theorem session_of_unknown (unknown : has_session manager sid = false) : session_of manager sid = {} := by
  rw [session_of, Option.isNone_iff_eq_none.mp (Option.isSome_eq_false_iff.mp unknown)]
  rfl

theorem record_accepted (accepted : call.is_accepted) :
    record_turn manager sid call = some { manager with
      sessions := manager.sessions.with_key sid (store (threshold manager) (session_of manager sid) call) } := by
  grind [record_turn, Call.is_accepted]

theorem session_after (accepted : call.is_accepted) (recorded : record_turn manager sid call = some next) :
    session_of next sid = store (threshold manager) (session_of manager sid) call := by
  cases (record_accepted accepted).symm.trans recorded
  simp [session_of]

theorem threshold_after (recorded : record_turn manager sid call = some next) : threshold next = threshold manager := by
  grind [record_turn, threshold]

@[simp] theorem count_of_store (T session) : (store T session call).turn_count = session.turn_count + 1 := by
  grind [store]

def Counts (manager : Manager) (sid : String) (count : Nat) : Prop :=
  turn_count manager sid = count ∧ has_session manager sid = decide (count > 0)

theorem Counts.step {count} (counts : Counts manager sid count) (operation : Operation) :
    Counts (perform manager operation).1 sid (count_after sid count operation) := by
  cases operation with
  | record_turn its_sid call =>
    by_cases accepted : call.is_accepted
    · simp only [perform, record_accepted accepted, count_after, accepted]
      grind [Counts, turn_count, has_session, session_of, lookup_with_key, count_of_store]
    · grind [perform, record_turn, count_after, Call.is_accepted]
  | get_trajectory | drop_session =>
    simp only [perform, get_trajectory, drop_session, count_after]
    grind [Counts, turn_count, has_session, session_of, lookup_without_key]
  | status | tree => exact counts

theorem counts_after (given : Option Int) (operations : List Operation) (sid : String) :
    Counts (manager_after given operations) sid (operations.foldl (count_after sid) 0) :=
  List.foldl_rel (r := (Counts · sid ·)) ⟨rfl, rfl⟩ fun operation _ _ _ counts => counts.step operation

end Trajspec.Rules
