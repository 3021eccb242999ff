import Trajspec.Theorems.Drift
import Trajspec.Theorems.Export
import Trajspec.Theorems.Intake
import Trajspec.Theorems.LawControls
import Trajspec.Theorems.Matching
import Trajspec.Theorems.Rewrite
import Trajspec.Theorems.Values
/-!
# Controls for chapters 1 to 6

Each `_applies` gives a rule made-up values, and so shows that the rule's hypotheses can be met.
-/
namespace Trajspec.RuleControls
open LawControls (says opening clean drifted restated)

def question := says "user" "q"
def reply := says "assistant" "x"
def asked_once := store 3 {} opening
def at_the_question (session : Session) := descend session.root [question, says "assistant" "X"]
def question_node := (at_the_question asked_once).node

def threshold_negative_is_zero_applies :=
  threshold_negative_is_zero (manager := { fork_threshold_tokens := some (-5) }) rfl (by decide)

def intake_empty_history_ignored_applies :=
  intake_empty_history_ignored (manager := {}) (sid := "s")
    (call := { opening with prompt_messages := [] }) rfl
def intake_reply_becomes_leaf_applies :=
  intake_reply_becomes_leaf (manager := {}) (sid := "s") (call := opening) rfl rfl
def intake_turn_index_applies :=
  intake_turn_index (manager := {}) (sid := "s") (call := opening) rfl rfl
def intake_node_metadata_applies :=
  intake_node_metadata (manager := {}) (sid := "s") (request := {})
    (call := { opening with metadata := some [("worker", .number 4)] }) rfl rfl rfl

def match_equal_descends_applies :=
  match_equal_descends (node := question_node) (message := reply) (rest := []) (by decide +kernel)
def match_different_branches_applies :=
  match_different_branches (node := question_node) (message := question) (rest := []) (leaf := {})
    (by decide +kernel)
def match_first_sibling_wins_applies :=
  match_first_sibling_wins (node := { children := [{}, leaf_of opening 1, leaf_of opening 2] }) (older := [{}])
    (message := reply) (rest := []) (leaf := {}) rfl (by decide +kernel) (by decide +kernel)
def match_rest_is_mounted_applies :=
  match_rest_is_mounted (root := asked_once.root) (before := [question]) (message := question) (rest := [])
    (leaf := {}) rfl
def match_retry_branches_applies :=
  match_retry_branches (T := 3) (session := asked_once) (call := opening) rfl rfl
def match_foreign_reply_routes_applies :=
  match_foreign_reply_routes (T := 3) (session := {}) (call := clean) (before := [question]) rfl rfl
def match_null_reply_matches_nothing_applies :=
  match_null_reply_matches_nothing (node := leaf_of { opening with response_message := none } 1)
    (message := reply) rfl

def rewrite_short_merges_applies :=
  rewrite_short_merges (T := 3) (session := asked_once) (call := restated) (older := []) (younger := [])
    (old := leaf_of opening 1) (message := says "assistant" "X") (rest := [says "user" "r"]) (lost := ⟨1, opening.turn⟩)
    rfl ⟨rfl, rfl⟩ ⟨rfl, rfl⟩ ⟨rfl, rfl⟩ (by decide)
def rewrite_merge_is_noted_applies :=
  rewrite_merge_is_noted (T := 3) (mount := at_the_question asked_once) rfl
def rewrite_long_forks_applies :=
  rewrite_long_forks (T := 2) (mount := at_the_question asked_once) (old := leaf_of opening 1) rfl rfl
    (by decide)
def rewrite_ambiguous_forks_applies :=
  rewrite_ambiguous_forks (T := 3) (mount := at_the_question (store 3 asked_once opening)) (by decide +kernel)
def rewrite_continued_forks_applies :=
  rewrite_continued_forks (T := 3) (mount := at_the_question (store 3 {} clean))
    (old := chain [reply, says "user" "r"] (leaf_of clean 1)) rfl (.inr rfl)

def drift_clean_extends_applies :=
  drift_clean_extends (T := 3) (earlier := opening.turn) (later := clean.turn) (by decide)
def drift_short_reply_realigns_applies :=
  drift_short_reply_realigns (T := 3) (earlier := opening.turn) (later := drifted.turn)
    (by decide) (by decide) (by decide)
def drift_long_reply_forks_applies :=
  drift_long_reply_forks (T := 1) (earlier := opening.turn) (later := drifted.turn) (by decide) (by decide)
def drift_early_forks_applies :=
  drift_early_forks (T := 3) (earlier := clean.turn) (later := opening.turn) (by decide)

/-! Chapter 6, on a session whose two paths share their first turn. The second path trains nothing. -/

def silent := { clean with turn.output_ids := [] }
def branched := stored 3 [opening, clean, silent]
def turn (turn_index : Nat) (call : Call) : Turn := ⟨⟨turn_index, call.turn⟩, call.response_message⟩
def first_path : Path := ⟨[turn 1 opening, turn 2 clean], []⟩
def second_path : Path := ⟨[turn 1 opening, turn 3 silent], [1, 2]⟩
def whole (path : Path) : Run := ⟨path, path.turns⟩

-- The kernel cannot evaluate `down_to_leaves`, so `simp` unfolds it.
theorem two_paths : paths branched = [first_path, second_path] := by
  have tree : branched.root.children = [chain [question] { leaf_of opening 1 with
    children := [{ routing (says "user" "r") with children := [leaf_of clean 2, leaf_of silent 3] }] }] := rfl
  simp [paths, tree, down_to_leaves_cons, chain, leaf_of, routing]
  rfl

theorem two_runs : every_run 3 branched = [whole first_path, whole second_path] := by
  rw [every_run, two_paths]
  rfl

def export_layout_applies :=
  export_layout (T := 3) (session := branched) (run := whole first_path) (request := {})
    (by simp [two_runs]) ⟨rfl, rfl⟩
def export_logprobs_applies :=
  export_logprobs (T := 3) (session := branched) (run := whole first_path) (request := {})
    (by simp [two_runs])
def export_shared_turn_once_applies :=
  export_shared_turn_once (T := 3) (session := branched) (before := [first_path]) (path := second_path)
    (after := []) (earlier_path := first_path) (shared := turn 1 opening) (run := whole second_path)
    two_paths ⟨.head _, .head _⟩ (.head _)
def export_untrained_run_omitted_applies :=
  export_untrained_run_omitted (T := 3) (session := branched) (run := whole second_path) (request := {})
    (by simp [two_runs]) (by decide +kernel)
def export_extra_metadata_applies :=
  export_extra_metadata (T := 3) (cap := 0) (path := first_path) (run := whole first_path) (request := {})
    (.head _)
def export_unknown_session_empty_applies :=
  export_unknown_session_empty (manager := {}) (sid := "s") (request := {}) rfl
def export_any_depth_applies (depth : Nat) :=
  export_any_depth (fork_threshold_tokens := none) (sid := "s")
    (call := { opening with prompt_messages := question :: List.replicate depth question }) rfl (.head _)
def flag_truncated_applies :=
  flag_truncated (path := first_path) rfl
def cut_emptied_sample_omitted_applies :=
  cut_emptied_sample_omitted (T := 3) (session := branched) (run := whole first_path)
    (request := { max_sample_tokens := 1 }) (by simp [two_runs])

end Trajspec.RuleControls
