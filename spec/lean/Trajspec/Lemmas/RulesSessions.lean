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

theorem record_accepted (accepted : call.is_valid) :
    record_turn manager sid call = some { manager with
      sessions := manager.sessions.with_key sid (store (threshold manager) (session_of manager sid) call) } := by
  grind [record_turn, Call.is_valid]

theorem session_after (accepted : call.is_valid) (recorded : record_turn manager sid call = some next) :
    session_of next sid = store (threshold manager) (session_of manager sid) call := by
  cases (record_accepted accepted).symm.trans recorded
  simp [session_of]

theorem threshold_after (recorded : record_turn manager sid call = some next) : threshold next = threshold manager := by
  grind [record_turn, threshold]

@[simp] theorem count_of_store (T session) : (store T session call).turn_count = session.turn_count + 1 := by
  grind [store]

end Trajspec.Rules
