import Trajspec.Lemmas.RulesExport
import Trajspec.Lemmas.RulesSessions
/-! # The rules of chapter 6: export -/
namespace Trajspec

variable {T cap : Nat} {manager : Manager} {sid : String} {session : Session} {request : ExportRequest}
variable {sample : Sample} {path earlier_path : Path} {before after : List Path} {run : Run} {first last shared : Turn}
variable {call : Call} {fork_threshold_tokens : Option Int} {operations : List Operation}

/-- A sample is the prompt and output of its run's last turn, its response region starts after the first turn's prompt,
and its mask is 1 exactly on the live outputs. -/
theorem export_layout
    (of_session : run ∈ every_run T session)
    (ends : run.turns.head? = some first ∧ run.turns.getLast? = some last) :
    let sample := sample_of T request run
    sample.tokens = last.turn.prompt_ids ++ last.turn.output_ids ∧
    first.turn.prompt_ids.length + sample.response_length = sample.tokens.length ∧
    sample.loss_mask.length = sample.response_length ∧
    covers_response T run sample.loss_mask (value := fun _ _ => 1) (elsewhere := 0) ∧
    ∀ node ∈ live T run, node.turn.tokens <+: sample.tokens := by
  have ordered := live_turns_are_in_order of_session
  have start : first.turn.prompt_ids.length = run.start := by simp [Run.start, ends]
  exact ⟨by simp [sample_of, Run.tokens, ends, TurnRecord.tokens], start ▸ Nat.add_sub_cancel' ordered.start_le,
    (sample_lines_up of_session).response.symm, Rules.mask_covers of_session request,
    fun _ is_live => (ordered.of_mem (List.mem_map_of_mem is_live)).2⟩

/-- A trained token carries the logprob that it was sampled with, and every other position of the response region
carries 0. -/
theorem export_logprobs
    (of_session : run ∈ every_run T session) :
    let sample := sample_of T request run
    covers_response T run sample.rollout_log_probs
      (value := fun turn j => turn.output_log_probs[j]?.getD (.finite 0)) (elsewhere := .finite 0) ∧
    ∀ node ∈ live T run, ∀ name, node.turn.channel name ≠ [] →
      ∃ items, sample.channels.lookup name = some items ∧
        covers_response T run items (value := fun turn j => (turn.channel name)[j]?.getD .null) (elsewhere := .null) :=
  ⟨Rules.laid_out_covers of_session _ _ fun _ _ _ => rfl, fun _ is_live name has =>
    ⟨_, (lookup_by_name ..).trans (if_pos (channel_is_named (List.mem_map_of_mem is_live) has)),
      Rules.laid_out_covers of_session (·.channel name) _ fun _ _ _ => rfl⟩⟩

/-- Samples come in the depth-first order of their leaves, and from the root down within one path. -/
theorem export_depth_first_order :
    let manager := manager_after fork_threshold_tokens operations
    let T := threshold manager
    let session := session_of manager sid
    let leaves := (with_all_below session.root.children).filter (·.children.isEmpty)
    let samples_on path := (runs T path).map fun run => cut request.max_sample_tokens (sample_of T request run)
    (get_trajectory manager sid request).samples = ((paths session).flatMap samples_on).filter trains ∧
    (paths session).map (fun path => path.turns.getLast?.map (·.toGeneration)) = leaves.map (·.generation) ∧
    ∀ path, (runs T path).flatMap (·.turns) = path.turns := by
  refine ⟨by simp [get_trajectory, samples_of, every_run, List.map_flatMap, Function.comp_def], ?_,
    fun _ => by simp [runs, List.flatMap_def, Function.comp_def, pieces_make_the_path]⟩
  rw [← (Rules.paths_end_in_the_leaves _ session_after_is_valid.nodes).1,
    ← one_after_another_turns [] (down_to_leaves _), List.map_map]
  rfl

/-- A turn that lies on several paths can be trained only on the first of them, and is context on the others. -/
theorem export_shared_turn_once
    (order : paths session = before ++ [path] ++ after)
    (seen_before : earlier_path ∈ before ∧ shared ∈ earlier_path.turns)
    (on_path : run ∈ runs T path) :
    shared ∉ live T run := by
  have noted := Rules.earlier_paths_are_noted (order.trans (List.append_assoc ..)) shared.turn_index
    (.inr ⟨_, seen_before.1, List.mem_map_of_mem seen_before.2⟩)
  exact fun is_live => by simpa [owns, Rules.path_of_run on_path, noted] using Rules.live_is_owned is_live

/-- A run that trains no token gives no sample. -/
theorem export_untrained_run_omitted
    (of_session : run ∈ every_run T session)
    (untrained : ∀ node ∈ live T run, true ∉ node.turn.mask) :
    cut request.max_sample_tokens (sample_of T request run) ∉ samples_of T session request := by
  intro exported
  have ⟨node, is_live, meant⟩ :=
    Rules.trains_a_live_turn of_session (Rules.cut_adds_no_one (of_decide_eq_true (mem_samples_of exported).1))
  exact untrained node is_live meant

/-- Every sample gets the whole reward, however many samples there are. -/
theorem export_whole_reward :
    ∀ sample ∈ (get_trajectory manager sid request).samples, sample.reward = request.reward :=
  fun _ exported => (fields_of_sample exported).1

/-- Every sample has the base sample's `index`, `group_index`, `prompt` and `label`, unchanged. -/
theorem export_inherited_fields :
    let base := request.base_sample
    ∀ sample ∈ (get_trajectory manager sid request).samples,
      sample.index = base.index ∧ sample.group_index = base.group_index ∧
      sample.prompt = base.prompt ∧ sample.label = base.label := by
  intro base _ exported
  obtain ⟨_, _, _, rfl⟩ := mem_samples_of exported
  simp [sample_of, base]

/-- Every sample has the base sample's `rollout_id`, or its `index` if that id is null. -/
theorem export_rollout_id :
    let base := request.base_sample
    ∀ sample ∈ (get_trajectory manager sid request).samples,
      sample.rollout_id = if base.rollout_id = .null then base.index else base.rollout_id :=
  fun _ exported => (fields_of_sample exported).2.2.1

/-- Every sample has the status `completed`, however its turns ended, and none is marked to be removed. -/
theorem export_status_completed :
    ∀ sample ∈ (get_trajectory manager sid request).samples,
      sample.status = "completed" ∧ sample.remove_sample = false :=
  fun _ exported => (fields_of_sample exported).2.2.2

/-- A sample's metadata is the export's extra metadata with the three flags written over it. -/
theorem export_extra_metadata
    (on_path : run ∈ runs T path) :
    let metadata := (cut cap (sample_of T request run)).metadata
    metadata.field "truncated" = .bool (flags path).truncated ∧
    metadata.field "use_tool" = .bool (flags path).use_tool ∧
    metadata.field "ill_formed" = .bool (flags path).ill_formed ∧
    ∀ key, key ∉ ["truncated", "use_tool", "ill_formed"] →
      metadata.lookup key = (request.extra_metadata.getD []).lookup key := by
  simp +contextual [sample_of, Flags.written_over, Rules.path_of_run on_path]

/-- An export ends its session, even if it gives no sample. -/
theorem export_consumes_session :
    has_session (get_trajectory manager sid request).manager sid = false := by
  simp only [get_trajectory, has_session, drop_session, lookup_without_key]
  rfl

/-- Exporting a session that does not exist gives no samples and no error. -/
theorem export_unknown_session_empty
    (unknown : has_session manager sid = false) :
    perform manager (.get_trajectory sid request) = (manager, .samples (samples := []) (fates := [])) := by
  simp [perform, get_trajectory, Rules.drop_unknown unknown, Rules.session_of_unknown unknown, samples_of, fates,
    every_run, paths, one_after_another]

/-- The rules hold for a session of any depth. -/
theorem export_any_depth
    (accepted : call.is_valid)
    (has_output_to_train : true ∈ call.turn.mask) :
    let manager := manager_after fork_threshold_tokens [.record_turn sid call]
    (get_trajectory manager sid {}).samples.map (·.tokens) = [call.turn.tokens] := by
  simpa [get_trajectory, session_after, turns_of, accepted, stored] using
    Rules.first_call_is_exported _ call has_output_to_train

/-- A sample is flagged `truncated` when the last turn of its path ended with `length`. -/
theorem flag_truncated
    (last_turn : path.turns.getLast? = some last) :
    (flags path).truncated ↔ last.turn.finish_reason = "length" := by
  simp [flags, last_turn]

/-- A sample is flagged `use_tool` when the reply of any generated turn on its path has tool calls. -/
theorem flag_use_tool :
    (flags path).use_tool ↔
      ∃ node ∈ path.turns, ∃ reply, node.reply = some reply ∧
        reply.field "tool_calls" ∉ [.null, .bool false, .number 0, .string "", .array [], .object []] := by
  simp [flags, has_tool_calls, Option.any_eq_true]

/-- A sample is flagged `ill_formed` when any generated turn on its path was recorded as ill-formed. -/
theorem flag_ill_formed :
    (flags path).ill_formed ↔ ∃ node ∈ path.turns, node.turn.ill_formed := by
  simp [flags]

/-- A sample longer than `max_sample_tokens` keeps only that many tokens from its start, prompt included, and its mask
and logprobs are cut to match. -/
theorem cut_truncates :
    let start := sample.tokens.length - sample.response_length
    let kept := cap - start
    cut cap sample =
      if cap = 0 ∨ sample.tokens.length ≤ cap then sample
      else { sample with
        tokens := sample.tokens.take cap
        response_length := kept
        loss_mask := sample.loss_mask.take kept
        rollout_log_probs := sample.rollout_log_probs.take kept
        channels := sample.channels.map fun (name, values) => (name, values.take kept) } := by
  by_cases fits : cap = 0 ∨ sample.tokens.length ≤ cap
  · exact (if_neg (by omega)).trans (if_pos fits).symm
  · exact (if_pos (by omega)).trans (if_neg fits).symm

/-- A sample that the cut leaves without a trained token is not exported. -/
theorem cut_emptied_sample_omitted
    (of_session : run ∈ every_run T session) :
    let sample := cut request.max_sample_tokens (sample_of T request run)
    sample ∈ samples_of T session request ↔ 1 ∈ sample.loss_mask :=
  ⟨fun exported => of_decide_eq_true (mem_samples_of exported).1, fun trained =>
    List.mem_filter.mpr ⟨List.mem_map_of_mem (List.mem_map_of_mem of_session), decide_eq_true trained⟩⟩

end Trajspec
