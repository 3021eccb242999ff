import Trajspec.Lemmas.Maps
import Trajspec.Lemmas.Trees
/-! After any operations, a session is what its own turns alone would have made it. -/
namespace Trajspec
open List

variable {T : Nat} {setting : Option Int} {operations : List Operation} {sid : String} {turns : List Call} {call : Call}

/-- Induction on the last item of a list. -/
theorem last_induction {α : Type} {motive : List α → Prop} (nil : motive [])
    (append : ∀ items last, motive items → motive (items ++ [last])) (items) : motive items := by
  rw [← reverse_reverse items]; induction items.reverse <;> simp_all

/-- A session after these calls. -/
def stored (T : Nat) (turns : List Call) : Session :=
  turns.foldl (store T) {}

theorem stored_append : stored T (turns ++ [call]) = store T (stored T turns) call := by
  simp [stored]

theorem manager_after_append {operation} :
    manager_after setting (operations ++ [operation]) = (perform (manager_after setting operations) operation).1 := by
  simp [manager_after]

theorem perform_keeps_setting (manager operation) :
    (perform manager operation).1.fork_threshold_tokens = manager.fork_threshold_tokens := by
  cases operation with
  | record_turn _ call =>
    by_cases call.prompt_messages = [] <;> by_cases call.turn.logprobs_line_up <;> simp [perform, record_turn, *]
  | _ => rfl

@[simp] theorem threshold_after : threshold (manager_after setting operations) = threshold ⟨setting, []⟩ := by
  induction operations using last_induction with
  | nil => rfl
  | append _ _ ih => rw [← ih, manager_after_append, threshold, perform_keeps_setting, threshold]

theorem turns_are_valid : ∀ call ∈ turns_of sid operations, call.is_valid := by
  induction operations using last_induction with
  | nil => simp [turns_of]
  | append operations last ih => rw [turns_of, foldl_append, ← turns_of]; cases last <;> grind

theorem lookup_after : (manager_after setting operations).sessions.lookup sid =
    if turns_of sid operations = [] then none
    else some (stored (threshold ⟨setting, []⟩) (turns_of sid operations)) := by
  induction operations using last_induction with
  | nil => rfl
  | append operations last ih =>
    rw [manager_after_append, turns_of, foldl_append, ← turns_of, foldl_cons, foldl_nil]
    cases last with
    | record_turn named call =>
      simp only [perform, record_turn, Call.is_valid, threshold_after, session_of]
      by_cases call.prompt_messages = []
      · simp [*]
      by_cases call.turn.logprobs_line_up <;> by_cases same : named = sid
      · subst same; by_cases turns_of named operations = [] <;> simp [*, stored]
      all_goals simp [*, Ne.symm]
    | get_trajectory named _ | drop_session named =>
      by_cases same : named = sid <;> simp [perform, get_trajectory, drop_session, *, Ne.symm]
    | status _ | tree _ => exact ih

theorem session_after :
    session_of (manager_after setting operations) sid = stored (threshold ⟨setting, []⟩) (turns_of sid operations) := by
  rw [session_of, lookup_after]; split <;> simp_all [stored]

theorem stored_is_valid (valid : ∀ call ∈ turns, call.is_valid) : (stored T turns).is_valid_for turns := by
  induction turns using last_induction with
  | nil => exact empty_session_is_valid
  | append turns last ih =>
    have ⟨earlier, latest⟩ := forall_mem_append.1 valid
    exact stored_append ▸ store_keeps_valid (ih earlier) (of_decide_eq_true (latest last mem_cons_self)).2

theorem session_after_is_valid :
    (session_of (manager_after setting operations) sid).is_valid_for (turns_of sid operations) :=
  session_after ▸ stored_is_valid turns_are_valid

/-- Only a short turn is merged away, and never the latest. -/
theorem merged_turns (valid : ∀ call ∈ turns, call.is_valid) : ∀ merge ∈ (stored T turns).merges,
    merge.generation.turn.output_ids.length < T ∧ merge.generation.turn_index < turns.length := by
  induction turns using last_induction with
  | nil => simp [stored]
  | append turns last ih =>
    obtain ⟨children, lost, placed, result⟩ := store_places T (stored T turns) last
    have earlier := (forall_mem_append.1 valid).1
    simp only [stored_append, result, forall_mem_append, forall_mem_map, Option.mem_toList, length_append]
    refine ⟨fun merge among => (ih earlier merge among).imp_right Nat.lt_succ_of_lt, fun one was_lost => ?_⟩
    exact ⟨placed.merges_only_short one was_lost,
      Nat.lt_succ_of_le ((stored_is_valid earlier).index_le one (placed.merges_only_old one was_lost))⟩

end Trajspec
