import Trajspec.Lemmas.Chains
import Trajspec.Lemmas.Steps
/-! What the fates add up to, and when a turn loses nothing. The laws about steps follow from these. -/
namespace Trajspec
open List

variable {T cap : Nat} {session : Session} {request : ExportRequest} {turns : List Call}
variable {fate : Fate} {turn : TurnRecord}

def exported_from (T : Nat) (turns : List Call) (request : ExportRequest) : Exported :=
  ⟨turns, request, samples_of T (stored T turns) request⟩

theorem export_after_eq (setting operations sid request) : export_after setting operations sid request =
    exported_from (threshold ⟨setting, []⟩) (turns_of sid operations) request := by
  simp [export_after, exported_from, get_trajectory, session_after]

/-! ## One fate -/

theorem fate_cases (h : fate ∈ fates T cap session) :
    (∃ merge ∈ session.merges, fate = merged_away merge) ∨
    ∃ run ∈ every_run T session, ∃ turn realigner,
      (turn, realigner) ∈ with_realigner T run.turns ∧ fate = fate_on_its_path cap turn.toGeneration realigner := by
  simp only [fates, decided_in, mem_append, mem_map, mem_flatMap, mem_filterMap, Option.ite_none_right_eq_some] at h
  rcases h with ⟨merge, among, rfl⟩ | ⟨run, among, ⟨turn, realigner⟩, on_it, -, ⟨⟩⟩
  · exact .inl ⟨merge, among, rfl⟩
  · exact .inr ⟨run, among, turn, realigner, on_it, rfl⟩

theorem meant_or_masked (turn : TurnRecord) : turn.meant + turn.mask.count false = turn.output_ids.length := by
  rw [← length_mask, TurnRecord.meant]
  induction turn.mask with
  | nil => rfl
  | cons meant _ ih => cases meant <;> simp <;> omega

theorem before_the_cut_le (turn : TurnRecord) (cap) : before_the_cut turn cap ≤ turn.meant := by
  unfold before_the_cut; split
  · exact Nat.le_refl _
  · exact (take_sublist ..).count_le _

theorem before_the_cut_of_fits (fits : fits_the_cap request turn.tokens) :
    before_the_cut turn request.max_sample_tokens = turn.meant := by
  unfold before_the_cut; split
  · rfl
  · have := length_tokens turn
    rw [take_of_length_le (by rw [length_mask]; unfold fits_the_cap at fits; omega)]; rfl

theorem fate_adds_up (h : fate ∈ fates T cap session) :
    fate.trained + fate.masked + fate.rewrite + fate.realign + fate.cut = fate.turn.output_ids.length ∧
    fate.trained_steps.length = fate.trained := by
  rw [← meant_or_masked, Fate.trained_steps, length_take, length_steps]
  rcases fate_cases h with ⟨merge, -, rfl⟩ | ⟨-, -, turn, realigner, -, rfl⟩
  · simp [merged_away]; omega
  · have := before_the_cut_le turn.turn cap
    cases realigner <;> simp [fate_on_its_path] <;> omega

/-- A turn that fits the cap is trained in full, unless it is merged away or a later turn of its path realigns it. -/
theorem trained_in_full (h : fate ∈ fates T request.max_sample_tokens session)
    (fits : fits_the_cap request fate.turn.tokens)
    (not_merged : ∀ merge ∈ session.merges, merge.generation ≠ fate.toGeneration)
    (not_realigned : ∀ path ∈ paths session, ∀ turn next, [turn, next] <+ path.turns →
      turn.toGeneration = fate.toGeneration → classify T turn.turn next.turn ≠ .realign) :
    fate.trained_steps = fate.turn.steps := by
  rcases fate_cases h with ⟨merge, among, rfl⟩ | ⟨run, among, turn, _ | next, on_it, rfl⟩
  · exact (not_merged merge among rfl).elim
  · exact take_of_length_le (Nat.le_of_eq (length_steps.trans (before_the_cut_of_fits fits).symm))
  · have ⟨follows, realigns⟩ := realigner_follows on_it
    exact (not_realigned _ (mem_every_run.1 among).1 turn next (follows.trans (run_lies_on_its_path among)) rfl
      realigns).elim

/-! ## All the fates of a session -/

theorem fates_cover_the_turns (T cap) (valid : ∀ call ∈ turns, call.is_valid) :
    (fates T cap (stored T turns)).map (·.turn) ~ turns.map (·.turn) := by
  simpa [numbered_turns, Function.comp_def] using
    (one_fate_each (T := T) (cap := cap) (stored_is_valid (T := T) valid)).map (·.turn)

/-- Every trained step is backed, and what is left of the sampled ones is what the fates count as lost. -/
theorem backed_by_fates (T request) (valid : ∀ call ∈ turns, call.is_valid) :
    ∃ backing : Backing (exported_from T turns request).sampled (exported_from T turns request).trained,
      backing.unbacked = [] ∧
      backing.untrained =
        (fates T request.max_sample_tokens (stored T turns)).flatMap fun fate => fate.turn.steps.drop fate.trained := by
  obtain ⟨pairs, sampled, trained, all_match⟩ := export_trains_its_fates T (stored T turns) request
  refine ⟨⟨pairs, _, [], all_match, ?_, by rw [append_nil, trained]; rfl⟩, rfl, rfl⟩
  have covered := (fates_cover_the_turns T request.max_sample_tokens valid).flatMap_right (·.steps)
  rw [flatMap_map, flatMap_map] at covered
  refine sampled ▸ Perm.trans ?_ covered
  clear sampled covered
  induction fates T request.max_sample_tokens (stored T turns) with
  | nil => rfl
  | cons fate _ ih =>
    simp only [flatMap_cons, append_assoc]
    conv => rhs; rw [← take_append_drop fate.trained fate.turn.steps, append_assoc]
    exact ((perm_append_comm_assoc ..).trans (ih.append_left _)).append_left _

theorem trains_everything_of_full_fates (valid : ∀ call ∈ turns, call.is_valid)
    (full : ∀ fate ∈ fates T request.max_sample_tokens (stored T turns), fate.trained_steps = fate.turn.steps) :
    (exported_from T turns request).trains_everything := by
  obtain ⟨backing, -, untrained⟩ := backed_by_fates T request valid
  refine ⟨backing, untrained.trans (flatMap_eq_nil_iff.2 fun fate among => ?_)⟩
  have := congrArg length (full fate among)
  rw [Fate.trained_steps, length_take] at this
  exact drop_of_length_le (by omega)

theorem every_step_was_sampled (valid : ∀ call ∈ turns, call.is_valid) : faithful (exported_from T turns request) := by
  obtain ⟨backing, all_backed, -⟩ := backed_by_fates T request valid
  intro step among
  have := backing.all_trained.symm.subset among
  rw [all_backed, append_nil] at this
  obtain ⟨pair, paired, rfl⟩ := mem_map.1 this
  exact ⟨pair.1, backing.all_sampled.subset (mem_append_left _ (mem_map_of_mem paired)), backing.each_matches _ paired⟩

theorem nothing_is_short (valid : ∀ call ∈ turns, call.is_valid) (uncut : request.max_sample_tokens = 0) :
    (exported_from 0 turns request).trains_everything :=
  trains_everything_of_full_fates valid fun _ among => trained_in_full among (.inl uncut)
    (fun merge merged => nomatch (merged_turns valid merge merged).1)
    (fun _ _ _ _ _ _ => by simp [classify]; split <;> simp)

theorem chain_loses_nothing (valid : ∀ call ∈ turns, call.is_valid) : complete (exported_from T turns request) := by
  rintro ⟨chain, -, last_fits⟩
  refine trains_everything_of_full_fates valid fun fate among => trained_in_full among ?_ ?_ ?_
  · obtain ⟨call, accepted, same⟩ := mem_map.1 ((fates_cover_the_turns _ _ valid).subset (mem_map_of_mem among))
    have is_last := getLast?_eq_some_getLast (ne_nil_of_mem accepted)
    exact same ▸ (last_fits _ is_last).imp_right (Nat.le_trans (last_is_longest chain is_last call accepted))
  · obtain ⟨-, -, no_merges, -⟩ := stored_chain (turns := turns) T chain
    simp [no_merges]
  · intro path among turn next follows _
    have := pairwise_pair.1 ((paths_of_a_chain_extend chain path among).sublist follows)
    simp_all [classify, Extends]

theorem last_turn_loses_nothing (valid : ∀ call ∈ turns, call.is_valid) : final (exported_from T turns request) := by
  intro last is_last _ fits step sampled
  have session_valid := stored_is_valid (T := T) valid
  obtain ⟨fate, among, same⟩ : ∃ fate ∈ fates T request.max_sample_tokens (stored T turns),
      fate.toGeneration = ⟨turns.length, last.turn⟩ := by
    refine mem_map.1 ((one_fate_each session_valid).symm.subset ?_)
    obtain ⟨earlier, (rfl : turns = _)⟩ := getLast?_eq_some_iff.1 is_last
    simp [numbered_append]
  have full : fate.trained_steps = fate.turn.steps := by
    refine trained_in_full among (same ▸ fits) (fun merge merged is_it => ?_)
      fun path among turn next follows is_it => ?_
    · simpa [is_it, same] using (merged_turns valid merge merged).2
    · have on_path := path_ends_in_a_leaf among
      have newer := pairwise_pair.1 ((indexes_grow_downwards _ session_valid.nodes _ on_path).sublist follows)
      have counted := session_valid.index_le _
        ((paths_lie_in_the_tree _ _ on_path).subset (mem_map_of_mem (follows.subset (.tail _ mem_cons_self))))
      rw [is_it, same] at newer
      exact absurd newer (Nat.not_lt.2 counted)
  obtain ⟨pairs, of_fates, trained, all_match⟩ := export_trains_its_fates T (stored T turns) request
  have counted : step ∈ pairs.map (·.1) := of_fates ▸ mem_flatMap.2 ⟨fate, among, by rwa [full, same]⟩
  obtain ⟨pair, paired, rfl⟩ := mem_map.1 counted
  exact ⟨pair.2, (trained ▸ mem_map_of_mem paired : pair.2 ∈ flatMap _ _), all_match pair paired⟩

end Trajspec
