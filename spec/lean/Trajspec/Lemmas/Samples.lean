import Trajspec.Lemmas.Fates
/-! The fields of an export's samples, and how many samples there are. -/
namespace Trajspec
open List

variable {T cap : Nat} {session : Session} {request : ExportRequest} {turns : List Call} {sample : Sample}

theorem mem_samples_of (h : sample ∈ samples_of T session request) :
    trains sample ∧ ∃ run ∈ every_run T session, sample = cut request.max_sample_tokens (sample_of T request run) := by
  simp only [samples_of, mem_filter, map_map, mem_map] at h
  obtain ⟨⟨run, among, rfl⟩, trained⟩ := h
  exact ⟨trained, run, among, rfl⟩

theorem samples_have_shape : shape (exported_from T turns request) := by
  intro sample among
  obtain ⟨-, run, is_run, rfl⟩ := mem_samples_of among
  obtain ⟨response, tokens, logprobs, channels, binary⟩ :=
    cut_lines_up (cap := request.max_sample_tokens) (sample_lines_up (request := request) is_run)
  refine ⟨response, tokens, logprobs, channels, binary, ?_⟩
  simp only [fits_the_cap, exported_from, cut]; split
  · exact .inr (length_take_le ..)
  · omega

theorem fields_of_sample (h : sample ∈ samples_of T session request) :
    sample.reward = request.reward ∧ sample.group_index = request.base_sample.group_index ∧
    sample.rollout_id =
      (if request.base_sample.rollout_id = .null then request.base_sample.index else request.base_sample.rollout_id) ∧
    sample.status = "completed" ∧ sample.remove_sample = false := by
  obtain ⟨-, run, -, rfl⟩ := mem_samples_of h
  unfold cut; split <;> exact ⟨rfl, rfl, rfl, rfl, rfl⟩

theorem samples_are_rewarded {reward} (finite : request.reward = .finite reward) :
    rewarded (exported_from T turns request) := by
  intro some
  refine ⟨reward, (samples_of T (stored T turns) request).map fun _ => reward, finite, ?_, .inl ?_⟩
  · rw [map_map]; exact map_congr_left fun _ among => (fields_of_sample among).1.trans finite
  · obtain ⟨_, among⟩ := exists_mem_of_ne_nil _ some
    exact mem_map.2 ⟨_, among, rfl⟩

theorem samples_are_attributed : attributed (exported_from T turns request) := by
  refine ⟨_, _, fun _ among => ⟨(fields_of_sample among).2.1, (fields_of_sample among).2.2.1⟩, ?_⟩
  simp only [exported_from]; split <;> simp +contextual [*]

theorem cut_of_uncut : samples_of T session { request with max_sample_tokens := cap } =
    ((samples_of T session { request with max_sample_tokens := 0 }).map (cut cap)).filter trains := by
  have no_cap (sample) : cut 0 sample = sample := by simp [cut]
  have adds_no_one (sample) : trains (cut cap sample) → trains sample := by
    simp only [cut, trains, decide_eq_true_eq]; split
    · exact mem_of_mem_take
    · exact id
  simp only [samples_of, filter_map, map_map, filter_filter, Function.comp_def, no_cap]
  congr 1
  exact filter_congr fun run _ => (Bool.and_eq_left_iff_imp.2 (adds_no_one _)).symm

theorem samples_of_a_chain (valid : ∀ call ∈ turns, call.is_valid)
    (clean : (exported_from T turns request).is_clean_chain) :
    (exported_from T turns request).samples.length = if ∃ call ∈ turns, true ∈ call.turn.mask then 1 else 0 := by
  have at_most_one : (exported_from T turns request).samples.length ≤ 1 :=
    Nat.le_trans (length_filter_le ..) (by simpa using chain_has_one_run (T := T) (turns := turns) clean.1)
  have samples : (exported_from T turns request).trained = [] ↔ (exported_from T turns request).samples.length = 0 := by
    rw [Exported.trained, flatMap_eq_nil_iff, length_eq_zero_iff, eq_nil_iff_forall_not_mem]
    refine forall_congr' fun sample => imp_congr_right fun among => ?_
    have trained := (mem_samples_of among).1
    simpa [Sample.steps, fields_of_sample among, positions_of_eq_nil, trains] using trained
  have sampled : (exported_from T turns request).sampled = [] ↔ ¬ ∃ call ∈ turns, true ∈ call.turn.mask := by
    simp [Exported.sampled, exported_from, TurnRecord.steps, positions_of_eq_nil]
  have together : (exported_from T turns request).sampled = [] ↔ (exported_from T turns request).trained = [] := by
    obtain ⟨all, nothing_left⟩ := chain_loses_nothing valid clean
    obtain ⟨backed, nothing_unbacked, -⟩ := backed_by_fates T request valid
    have := all.all_sampled.length_eq; have := all.all_trained.length_eq
    have := backed.all_sampled.length_eq; have := backed.all_trained.length_eq
    simp only [nothing_left, nothing_unbacked, length_append, length_map, length_nil, ← length_eq_zero_iff] at *
    omega
  rw [samples, sampled] at together
  split <;> simp only [*, not_true, not_false_iff, false_iff, true_iff] at together <;> omega

/-- These calls to one session, and nothing else, are its turns. -/
theorem turns_of_calls {sid} (valid : ∀ call ∈ turns, call.is_valid) :
    turns_of sid (turns.map (.record_turn sid)) = turns := by
  induction turns using last_induction with
  | nil => rfl
  | append turns last ih =>
    rw [map_append, turns_of, foldl_append, ← turns_of, ih (forall_mem_append.1 valid).1]
    simp [valid last]

end Trajspec
