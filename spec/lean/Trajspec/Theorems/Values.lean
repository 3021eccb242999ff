import Trajspec.Lemmas.RulesSessions
import Trajspec.Lemmas.Sessions
/-! # The rules of chapter 1: the threshold and sessions -/
namespace Trajspec

variable {manager : Manager} {sid : String} {given : Int}
variable {fork_threshold_tokens : Option Int} {operations : List Operation}

/-- A manager that is given no threshold, or null, uses 1,024. -/
theorem threshold_default :
    (manager.fork_threshold_tokens = none → threshold manager = 1024) ∧
    (manager.fork_threshold_tokens = some given ∧ given ≥ 0 → threshold manager = given) := by
  grind [threshold]

/-- A threshold below 0 is accepted, and acts as 0. -/
theorem threshold_negative_is_zero
    (is_given : manager.fork_threshold_tokens = some given)
    (negative : given < 0) :
    threshold manager = 0 := by
  grind [threshold]

/-- A session exists from its first accepted turn until its export or drop, and counts every turn accepted in
between. -/
theorem session_status :
    let manager := manager_after fork_threshold_tokens operations
    let count := (turns_of sid operations).length
    perform manager (.status sid) = (manager, .status (has_session := count > 0) (turn_count := count)) := by
  simp only [perform, turn_count, session_after_is_valid.count, has_session, lookup_after]
  cases turns_of sid operations <;> simp

/-- Dropping a session discards all of it, and dropping an unknown one does nothing. -/
theorem session_drop :
    let next := drop_session manager sid
    next.sessions.lookup sid = none ∧
    (∀ other, other ≠ sid → next.sessions.lookup other = manager.sessions.lookup other) ∧
    (has_session manager sid = false → next = manager) :=
  ⟨by simp [drop_session], by simp +contextual [drop_session], Rules.drop_unknown⟩

end Trajspec
