import Trajspec.Lemmas.RulesLeaf
/-! # The rules of chapter 2: intake -/
namespace Trajspec

variable {manager next next_without : Manager} {sid : String} {call : Call} {request : ExportRequest}

/-- A call with an empty history is ignored, before anything else about it is checked. -/
theorem intake_empty_history_ignored
    (empty : call.prompt_messages = []) :
    perform manager (.record_turn sid call) = (manager, .nothing) := by
  simp [perform, record_turn, empty]

/-- A turn that has logprobs, but not exactly one for each output token, is rejected and changes nothing. -/
theorem intake_logprob_count_rejected :
    let logprobs := call.turn.output_log_probs.length
    perform manager (.record_turn sid call) = (manager, .rejected) ↔
      call.prompt_messages ≠ [] ∧ logprobs ≠ 0 ∧ logprobs ≠ call.turn.output_ids.length := by
  grind [perform, record_turn, TurnRecord.logprobs_line_up, List.length_eq_zero_iff]

/-- Every accepted turn adds one new generated leaf, with the role `assistant`, under the last message of its
history. -/
theorem intake_reply_becomes_leaf
    (accepted : call.is_valid)
    (recorded : record_turn manager sid call = some next) :
    ∃ leaf, nodes_after next sid call.prompt_messages = nodes_after manager sid call.prompt_messages ++ [leaf] ∧
      leaf.role = assistant ∧ leaf.message = call.response_message ∧ leaf.children = [] ∧
      ∃ turn_index, leaf.generation = some { turn_index, turn := call.turn } :=
  ⟨_, Rules.nodes_after_call accepted recorded, rfl, rfl, rfl, _, rfl⟩

/-- The accepted turns of a session are numbered from 1 in order of arrival, whichever branch they land on. -/
theorem intake_turn_index
    (accepted : call.is_valid)
    (recorded : record_turn manager sid call = some next) :
    let turn_index := if has_session manager sid then turn_count manager sid + 1 else 1
    turn_count next sid = turn_index ∧
    ∃ leaf, (nodes_after next sid call.prompt_messages).getLast? = some leaf ∧
      leaf.generation = some { turn_index, turn := call.turn } := by
  rw [Rules.nodes_after_call accepted recorded]
  cases known : has_session manager sid <;>
    simp [turn_count, Rules.session_after accepted recorded, leaf_of, Rules.session_of_unknown, known]

/-- A call's metadata is stored on its generated node, and never reaches another node or a sample. -/
theorem intake_node_metadata
    (accepted : call.is_valid)
    (recorded : record_turn manager sid call = some next)
    (recorded_without : record_turn manager sid { call with metadata := none } = some next_without) :
    let is_another_node (entry : TreeEntry) := entry.turn_index != some (turn_count next sid)
    (∃ leaf, (nodes_after next sid call.prompt_messages).getLast? = some leaf ∧ leaf.metadata = call.metadata.getD []) ∧
    (tree next sid).filter is_another_node = (tree next_without sid).filter is_another_node ∧
    (get_trajectory next sid request).samples = (get_trajectory next_without sid request).samples := by
  simp only [Rules.nodes_after_call accepted recorded, tree, turn_count, get_trajectory, Rules.count_of_store,
    Rules.session_after accepted recorded, Rules.session_after (by exact accepted) recorded_without,
    Rules.threshold_after recorded, Rules.threshold_after recorded_without]
  exact ⟨by simp [leaf_of], (Rules.other_nodes_ignore_metadata ..).symm, (Rules.samples_ignore_metadata ..).symm⟩

end Trajspec
