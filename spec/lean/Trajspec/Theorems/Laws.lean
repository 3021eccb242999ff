import Trajspec.Lemmas.Samples
/-!
# Chapter 7: the model keeps every law, and the theorems

Each claim is for any threshold, any operations on any number of sessions, and any request, so any cap.
-/
namespace Trajspec

variable (setting : Option Int) (operations : List Operation) (sid : String) (request : ExportRequest)
variable (manager : Manager) (call : Call)

/-! ## The laws -/

/-- A sample has one entry in its mask and in each of its channels for each token of its response, its response is no
longer than its tokens, its mask holds only 0 and 1, and it fits the cap. -/
theorem shape_holds : shape (export_after setting operations sid request) :=
  export_after_eq .. ▸ samples_have_shape

/-- Every trained token was sampled in that session, after exactly the tokens that precede it in the sample, with that
logprob and those values in its channels, and was meant to be trained. -/
theorem faithful_holds : faithful (export_after setting operations sid request) :=
  export_after_eq .. ▸ every_step_was_sampled turns_are_valid

/-- No sampled token is trained more often than it was sampled. -/
theorem once_holds : once (export_after setting operations sid request) := by
  rw [export_after_eq]
  obtain ⟨backing, all_backed, -⟩ := backed_by_fates _ request (turns_are_valid (sid := sid) (operations := operations))
  exact ⟨backing, by simp [all_backed]⟩

/-- A manager takes every valid turn and answers every operation, and a clean chain trains every one of its output
tokens. -/
theorem complete_holds :
    complete (export_after setting operations sid request) ∧
    (call.is_valid → record_turn manager sid call ≠ none) :=
  ⟨export_after_eq .. ▸ chain_loses_nothing turns_are_valid, by simp +contextual [Call.is_valid, record_turn]⟩

/-- The last accepted turn is trained, if it stopped normally and fits the cap. -/
theorem final_holds : final (export_after setting operations sid request) :=
  export_after_eq .. ▸ last_turn_loses_nothing turns_are_valid

/-- Every sample's reward is finite, and one of them is the session's reward, or they sum to it. -/
theorem rewarded_holds (finite : ∃ value, request.reward = .finite value) :
    rewarded (export_after setting operations sid request) :=
  export_after_eq .. ▸ samples_are_rewarded finite.choose_spec

/-- The samples of an export carry their base sample's group, and one rollout id, which is the base's if it has one. -/
theorem attributed_holds : attributed (export_after setting operations sid request) :=
  export_after_eq .. ▸ samples_are_attributed

/-- The manager never chooses one rollout id for two base samples that differ in their index. -/
theorem chosen_rollout_ids_differ (other_operations other_sid) (other : ExportRequest)
    (left_to_choose : request.base_sample.rollout_id = .null ∧ other.base_sample.rollout_id = .null)
    (indexes_differ : request.base_sample.index ≠ other.base_sample.index) :
    ∀ one ∈ (export_after setting operations sid request).samples,
    ∀ another ∈ (export_after setting other_operations other_sid other).samples,
      one.rollout_id ≠ another.rollout_id := by
  intro one among another also
  simpa [fields_of_sample among, fields_of_sample also, left_to_choose] using indexes_differ

/-- Sessions and instances do not affect one another, a rejected call leaves no mark, arguments stay as they came, and
each sample has lists and metadata of its own. -/
theorem isolated_holds :
    let alone := (turns_of sid operations).map (.record_turn sid)
    export_after setting operations sid request = export_after setting alone sid request ∧
    (record_turn manager sid call = none → perform manager (.record_turn sid call) = (manager, .rejected)) :=
  ⟨by simp only [export_after_eq, turns_of_calls turns_are_valid], fun rejected => by simp [perform, rejected]⟩

/-! ## The theorems -/

/-- Every accepted turn is in exactly one place: on a node of its session's tree, or among the turns that were merged
away. -/
theorem sessions_stay_valid :
    (session_of (manager_after setting operations) sid).is_valid_for (turns_of sid operations) :=
  session_after_is_valid

/-- Every sampled token is trained, or lost to exactly one of its own mask, a rewrite, a realignment and the cut. -/
theorem tokens_are_conserved :
    let exported := export_after setting operations sid request
    let fates := (get_trajectory (manager_after setting operations) sid request).fates
    (fates.map (·.toGeneration)).Perm (numbered exported.turns) ∧
    (∀ fate ∈ fates,
      fate.trained + fate.masked + fate.rewrite + fate.realign + fate.cut = fate.turn.output_ids.length ∧
      fate.trained_steps.length = fate.trained) ∧
    ∃ backing : Backing (fates.flatMap (·.trained_steps)) exported.trained,
      backing.untrained = [] ∧ backing.unbacked = [] := by
  obtain ⟨pairs, sampled, trained, all_match⟩ := export_trains_its_fates
    (threshold (manager_after setting operations)) (session_of (manager_after setting operations) sid) request
  exact ⟨one_fate_each session_after_is_valid, fun _ => fate_adds_up,
    ⟨pairs, [], [], all_match, .of_eq ((List.append_nil _).trans sampled), .of_eq ((List.append_nil _).trans trained)⟩,
    rfl, rfl⟩

/-- With a threshold of 0 and no cut, every token that is meant to be trained is trained. -/
theorem threshold_zero_loses_nothing (zero : threshold (manager_after setting operations) = 0)
    (uncut : request.max_sample_tokens = 0) :
    (export_after setting operations sid request).trains_everything := by
  rw [export_after_eq, ← threshold_after, zero]
  exact nothing_is_short turns_are_valid uncut

/-- An export leaves the manager as it was, less that session. -/
theorem export_leaves_the_rest :
    let after := (get_trajectory manager sid request).manager
    after.fork_threshold_tokens = manager.fork_threshold_tokens ∧
    ∀ any, after.sessions.lookup any = if any = sid then none else manager.sessions.lookup any :=
  ⟨rfl, fun _ => lookup_without_key ..⟩

/-- A clean chain gives exactly one sample if it has any output that is meant to be trained, and none otherwise. -/
theorem clean_chain_is_one_sample :
    let exported := export_after setting operations sid request
    exported.is_clean_chain →
      exported.samples.length = if ∃ call ∈ exported.turns, true ∈ call.turn.mask then 1 else 0 := by
  rw [export_after_eq]
  exact samples_of_a_chain turns_are_valid

/-- The export with a cap is the export without one, in the same order, with each sample truncated and those that then
train nothing left out. -/
theorem cut_only_truncates (cap : Nat) :
    let samples_with cap := (get_trajectory manager sid { request with max_sample_tokens := cap }).samples
    samples_with cap = ((samples_with 0).map (cut cap)).filter trains :=
  cut_of_uncut

end Trajspec
