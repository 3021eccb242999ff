import Trajspec.Lemmas.RulesPlacing
import Trajspec.Lemmas.Samples
/-! What the rules of chapter 6 need, beyond the lemmas of the laws. -/
namespace Trajspec.Rules

variable {T cap : Nat} {session : Session} {run : Run} {path : Path} {sample : Sample}

theorem laid_out_covers {α : Type} (of_session : run ∈ every_run T session) (values_of : TurnRecord → List α)
    (elsewhere : α) {value : TurnRecord → Nat → α}
    (agrees : ∀ turn j, j < turn.output_ids.length → (values_of turn)[j]?.getD elsewhere = value turn j) :
    covers_response T run (laid_out run.start run.tokens.length ((live T run).map (·.turn)) values_of elsewhere)
      value elsewhere := by
  have ordered := live_turns_are_in_order of_session
  have fits := ordered.start_le
  have at_output {i j : Nat} {turn : TurnRecord} {meant : Bool} (among : turn ∈ (live T run).map (·.turn))
      (place : run.start + i = turn.prompt_ids.length + j) (mask : turn.mask[j]? = some meant) :
      (laid_out run.start run.tokens.length ((live T run).map (·.turn)) values_of elsewhere)[i]? =
        some (if meant then value turn j else elsewhere) := by
    have := (ordered.of_mem among).1
    rw [show i = j + (turn.prompt_ids.length - run.start) by omega,
      laid_out_at_output ordered among (meant_is_output mask), where_trained_at mask, agrees _ _ (meant_is_output mask)]
  rw [covers_response, length_laid_out ordered]
  refine ⟨by omega, fun i within => ⟨fun _ _ ⟨among, place, mask⟩ => at_output among place mask, fun untrained => ?_⟩⟩
  by_cases inside : ∃ turn ∈ (live T run).map (·.turn),
      turn.prompt_ids.length ≤ run.start + i ∧ run.start + i < turn.tokens.length
  · obtain ⟨turn, among, _, _⟩ := inside
    have := length_tokens turn
    obtain ⟨j, place⟩ : ∃ j, run.start + i = turn.prompt_ids.length + j := Nat.exists_eq_add_of_le ‹_›
    match mask : turn.mask[j]? with
    | none => simp at mask; omega
    | some true => exact absurd ⟨turn, j, among, place, mask⟩ untrained
    | some false => exact at_output among place mask
  · refine laid_out_elsewhere ordered (by omega) fun turn among => ?_
    have := fun h => inside ⟨turn, among, h⟩
    grind

theorem mask_covers (of_session : run ∈ every_run T session) (request) :
    covers_response T run (sample_of T request run).loss_mask (fun _ _ => 1) 0 :=
  laid_out_covers of_session _ _ (by simp +contextual)

theorem cut_adds_no_one (trained : 1 ∈ (cut cap sample).loss_mask) : 1 ∈ sample.loss_mask := by
  unfold cut at trained
  split at trained
  · exact List.mem_of_mem_take trained
  · exact trained

theorem trains_a_live_turn {request} (of_session : run ∈ every_run T session)
    (trained : 1 ∈ (sample_of T request run).loss_mask) : ∃ node ∈ live T run, true ∈ node.turn.mask := by
  obtain ⟨i, within, one⟩ := List.getElem_of_mem trained
  have ⟨_, _, among, _, mask⟩ : ∃ turn j, is_trained_at T run i turn j := Classical.byContradiction fun untrained => by
    simpa [within, one] using ((mask_covers of_session request).2 i within).2 untrained
  obtain ⟨node, is_live, rfl⟩ := List.mem_map.mp among
  exact ⟨node, is_live, List.mem_of_getElem? mask⟩

@[simp] theorem cut_keeps_base : (cut cap sample).toBaseSample = sample.toBaseSample := by
  unfold cut; split <;> rfl

@[simp] theorem cut_keeps_metadata : (cut cap sample).metadata = sample.metadata := by
  unfold cut; split <;> rfl

theorem path_of_run (on_path : run ∈ runs T path) : run.path = path := by
  obtain ⟨_, _, rfl⟩ := List.mem_map.mp on_path
  rfl

theorem live_is_owned {turn} (is_live : turn ∈ live T run) : owns run.path turn := by
  obtain ⟨_, _, kept⟩ := List.mem_filterMap.mp is_live
  grind

theorem earlier_paths_are_noted {seen all before after} (order : one_after_another seen all = before ++ path :: after) :
    ∀ index, (index ∈ seen ∨ ∃ earlier ∈ before, index ∈ earlier.turns.map (·.turn_index)) →
      index ∈ path.on_earlier_paths := by
  induction before generalizing seen all with
  | nil => cases all <;> simp [one_after_another] at order; simp [← order.1]
  | cons first before ih =>
    cases all <;> simp only [one_after_another, List.cons_append, List.cons.injEq, reduceCtorEq] at order
    exact fun index noted => ih order.2 index (by grind)

theorem paths_end_in_the_leaves (siblings) (valid : ∀ node ∈ with_all_below siblings, node.is_valid) :
    (down_to_leaves siblings).map (·.getLast?.map (·.toGeneration)) =
      ((with_all_below siblings).filter (·.children.isEmpty)).map (·.generation) ∧ [] ∉ down_to_leaves siblings := by
  induction siblings using siblings_induction with
  | nil => simp
  | cons node younger below beside =>
    have ⟨below, below_full⟩ := below fun other among => valid other (by simp [among])
    have ⟨beside, beside_full⟩ := beside fun other among => valid other (by simp [among])
    have own := valid node (by simp)
    by_cases leaf : node.children = []
    · cases generated : node.generation <;> simp_all [down_to_leaves_cons, Node.is_valid]
    · simp [down_to_leaves_cons, leaf, ← below, beside, below_full, beside_full]
      intro turns among
      cases last : turns.getLast? <;> simp_all

theorem one_path_down_a_chain (messages call turn_index) :
    down_to_leaves [chain messages (leaf_of call turn_index)] =
      [[⟨⟨turn_index, call.turn⟩, call.response_message⟩]] := by
  induction messages with
  | nil => simp [down_to_leaves_cons, chain, leaf_of]
  | cons _ _ ih => rw [down_to_leaves_cons]; simp [chain, ih]

theorem first_call_is_exported (T) (call : Call) (trained : true ∈ call.turn.mask) :
    (samples_of T (store T {} call) {}).map (·.tokens) = [call.turn.tokens] := by
  simp only [samples_of, every_run, paths, root_of_store, placed_under_leaf (node := {}) rfl, one_path_down_a_chain]
  simp [one_after_another, runs, split_at_forks, cut, trains, sample_of, live, with_realigner, owns, laid_out,
    where_trained_ones, trained, Run.tokens]

end Trajspec.Rules
