import Trajspec.Lemmas.Runs
/-! The steps that an export trains are, one for one and in order, those that its fates count as trained. -/
namespace Trajspec
open List

variable {T cap : Nat} {session : Session} {request : ExportRequest} {run : Run} {sample : Sample} {turn : TurnRecord}
variable {sampled trained : List TokenStep}

/-! ## Lists of steps that match one for one -/

def OneForOne (sampled trained : List TokenStep) : Prop :=
  ∃ pairs : List (TokenStep × TokenStep),
    pairs.map (·.1) = sampled ∧ pairs.map (·.2) = trained ∧ ∀ pair ∈ pairs, pair.1.matches pair.2

theorem OneForOne.map {α : Type} {items : List α} {left right : α → TokenStep}
    (h : ∀ item ∈ items, (left item).matches (right item)) : OneForOne (items.map left) (items.map right) :=
  ⟨items.map fun item => (left item, right item), by simp [Function.comp_def], by simp [Function.comp_def],
    forall_mem_map.2 h⟩

theorem OneForOne.flatMap {α : Type} {items : List α} {left right : α → List TokenStep}
    (h : ∀ item ∈ items, OneForOne (left item) (right item)) :
    OneForOne (items.flatMap left) (items.flatMap right) := by
  induction items with
  | nil => exact ⟨[], rfl, rfl, nofun⟩
  | cons first rest ih =>
    obtain ⟨some, _, _, _⟩ := h first mem_cons_self
    obtain ⟨more, _, _, _⟩ := ih fun item among => h item (.tail _ among)
    exact ⟨some ++ more, by simp [*], by simp [*], by grind⟩

def survives (cap : Nat) (step : TokenStep) : Bool :=
  cap = 0 ∨ step.context.length < cap

theorem OneForOne.cut (cap : Nat) (h : OneForOne sampled trained) :
    OneForOne (sampled.filter (survives cap)) (trained.filter (survives cap)) := by
  obtain ⟨pairs, rfl, rfl, all_match⟩ := h
  refine ⟨pairs.filter (survives cap ·.1), by rw [filter_map]; rfl, ?_, by grind⟩
  rw [filter_map]; congr 1
  exact filter_congr fun pair among => by simp [survives, (all_match pair among).1]

/-! ## The sample of a run -/

/-- All of the law `shape` but the cap. -/
structure Sample.LinesUp (sample : Sample) : Prop where
  response : sample.response_length = sample.loss_mask.length
  tokens : sample.loss_mask.length ≤ sample.tokens.length
  logprobs : sample.rollout_log_probs.length = sample.loss_mask.length
  channels : ∀ name values, (name, values) ∈ sample.channels → values.length = sample.loss_mask.length
  binary : ∀ item ∈ sample.loss_mask, item = 0 ∨ item = 1

theorem sample_lines_up (h : run ∈ every_run T session) : (sample_of T request run).LinesUp := by
  have length := @fun α values_of elsewhere => @length_laid_out α _ _ _ values_of elsewhere (live_turns_are_in_order h)
  refine ⟨?_, ?_, ?_, ?_, mask_is_binary⟩ <;> simp only [sample_of, length, Nat.sub_le, mem_map]
  rintro name values ⟨_, _, ⟨⟩⟩; exact length ..

theorem lookup_by_name {α : Type} (value : String → α) (names : List String) (name : String) :
    (names.map fun name => (name, value name)).lookup name = if name ∈ names then some (value name) else none := by
  induction names <;> grind

theorem channel_is_named {turns name} (among : turn ∈ turns) (has : turn.channel name ≠ []) :
    name ∈ channel_names turns := by
  simp only [channel_names, mem_eraseDups, mem_flatMap, mem_map]
  refine ⟨turn, among, ?_⟩
  have : (turn.channels.lookup name).isSome := by
    unfold TurnRecord.channel at has; cases h : turn.channels.lookup name <;> simp_all [-lookup_eq_none_iff]
  obtain ⟨channel, listed, same⟩ := lookup_isSome_iff.1 this
  exact ⟨channel, listed, (eq_of_beq same).symm⟩

theorem live_step_matches {j : Nat} (h : run ∈ every_run T session) (is_live : turn ∈ (live T run).map (·.turn))
    (meant : turn.mask[j]? = some true) :
    (turn.step j).matches ((sample_of T request run).step (j + (turn.prompt_ids.length - run.start))) := by
  have in_order := live_turns_are_in_order h
  have within := meant_is_output meant
  obtain ⟨after_start, tail, tokens⟩ := in_order.of_mem is_live
  have position : run.tokens.length - (run.tokens.length - run.start) + (j + (turn.prompt_ids.length - run.start)) =
      turn.prompt_ids.length + j := by have := in_order.start_le; omega
  simp only [TokenStep.matches, TurnRecord.step, Sample.step, sample_of, length_laid_out in_order, position,
    laid_out_at_output in_order is_live within, where_trained_at meant, lookup_by_name]
  refine ⟨?_, ?_, by grind, fun name value has => ?_⟩
  · simp [← tokens, TurnRecord.tokens, take_length_add_append, take_append_of_le_length (Nat.le_of_lt within)]
  · simp [← tokens, TurnRecord.tokens, getElem?_append_right, getElem?_append_left within]
  · rw [if_pos (channel_is_named is_live (by grind))]
    simp only [Option.bind_some, laid_out_at_output in_order is_live within, where_trained_at meant, has]; rfl

theorem sample_trains_live_turns (h : run ∈ every_run T session) :
    OneForOne (((live T run).map (·.turn)).flatMap (·.steps)) (sample_of T request run).steps := by
  have ones : positions_of 1 (sample_of T request run).loss_mask = _ := ones_of_mask (live_turns_are_in_order h)
  rw [Sample.steps, if_neg (by simp [sample_of]), ones, map_flatMap]
  refine .flatMap fun turn is_live => ?_
  rw [map_map]
  exact .map fun j meant => live_step_matches h is_live (mem_positions_of.1 meant)

/-! ## The cut -/

theorem cut_lines_up (h : sample.LinesUp) : (cut cap sample).LinesUp := by
  unfold cut; split
  · obtain ⟨_, _, _, channels, binary⟩ := h
    refine ⟨?_, ?_, ?_, ?_, fun item among => binary item (mem_of_mem_take among)⟩ <;> simp only [length_take, mem_map]
    any_goals omega
    rintro _ _ ⟨⟨name, values⟩, among, ⟨⟩⟩
    rw [length_take, channels name values among]
  · exact h

theorem lookup_cut (channels : Map (List Json)) (kept name) :
    (channels.map fun (name, values) => (name, values.take kept)).lookup name =
      (channels.lookup name).map (take kept) := by
  induction channels <;> grind

theorem steps_after_cut (h : sample.LinesUp) : (cut cap sample).steps = sample.steps.filter (survives cap) := by
  have := h.response; have := h.tokens
  have depth (i) (trained : i ∈ positions_of 1 sample.loss_mask) : i < sample.loss_mask.length ∧
      (sample.step i).context.length = sample.tokens.length - sample.loss_mask.length + i := by
    have := (List.getElem?_eq_some_iff.1 (mem_positions_of.1 trained)).1
    simp only [Sample.step, length_take]; omega
  unfold cut Sample.steps
  by_cases withheld : sample.remove_sample ∨ sample.status = "aborted"
  · split <;> rfl
  by_cases is_cut : 0 < cap ∧ cap < sample.tokens.length <;> simp only [is_cut, withheld, and_self, if_true, if_false]
  · rw [positions_of_take, filter_map, filter_congr (q := survives cap ∘ sample.step) fun i trained => by
      have := depth i trained; exact decide_eq_decide.2 (by omega)]
    refine map_congr_left fun i among => ?_
    have ⟨_, _⟩ := depth i (mem_filter.1 among).1
    have kept : i < cap - (sample.tokens.length - sample.response_length) := by
      have := (mem_filter.1 among).2; simp [survives] at this; omega
    have position : min cap sample.tokens.length - min (cap - (sample.tokens.length - sample.response_length))
        sample.loss_mask.length = sample.tokens.length - sample.loss_mask.length := by omega
    have within : sample.tokens.length - sample.loss_mask.length + i < cap := by omega
    simp only [Sample.step, lookup_cut, length_take, position, take_take, Nat.min_eq_left (Nat.le_of_lt within),
      getElem?_take_of_lt within, getElem?_take_of_lt kept, Option.bind_map, Function.comp_def]
  · refine (filter_eq_self.2 (forall_mem_map.2 fun i trained => ?_)).symm
    have := depth i trained; simp [survives]; omega

theorem length_steps : turn.steps.length = turn.meant := by
  simp [TurnRecord.steps, length_positions_of, TurnRecord.meant]

theorem steps_before_the_cut : turn.steps.filter (survives cap) = turn.steps.take (before_the_cut turn cap) := by
  unfold before_the_cut; split
  next uncut => rw [← length_steps, take_length, filter_eq_self]; simp [survives, uncut]
  next =>
    rw [TurnRecord.steps, ← map_take, ← positions_of_take_eq_take, positions_of_take, filter_map]
    congr 1
    refine filter_congr fun j meant => ?_
    have := meant_is_output (mem_positions_of.1 meant)
    simp [survives, TurnRecord.step, *]; omega

/-! ## A whole export -/

theorem untrained_samples_have_no_steps (samples : List Sample) :
    (samples.filter trains).flatMap (·.steps) = samples.flatMap (·.steps) := by
  induction samples with
  | nil => rfl
  | cons sample _ ih =>
    by_cases h : trains sample
    · simp [h, ih]
    · have : sample.steps = [] := by simp_all [Sample.steps, trains, positions_of_eq_nil]
      simp [h, ih, this]

theorem trained_steps_of_run : (decided_in T cap run).flatMap (·.trained_steps) =
    (((live T run).map (·.turn)).flatMap (·.steps)).filter (survives cap) := by
  unfold decided_in live
  induction with_realigner T run.turns with
  | nil => rfl
  | cons first _ ih =>
    obtain ⟨turn, realigner⟩ := first
    by_cases owned : owns run.path turn <;> cases realigner <;>
      simp [owned, ← ih, steps_before_the_cut] <;> simp [fate_on_its_path, Fate.trained_steps]

theorem export_trains_its_fates (T session request) :
    OneForOne ((fates T request.max_sample_tokens session).flatMap (·.trained_steps))
      ((samples_of T session request).flatMap (·.steps)) := by
  have merged : (session.merges.map merged_away).flatMap (·.trained_steps) = [] := by
    simp [merged_away, Fate.trained_steps]
  rw [fates, flatMap_append, merged, nil_append, flatMap_assoc, samples_of, untrained_samples_have_no_steps,
    flatMap_map, flatMap_map]
  refine .flatMap fun run h => ?_
  rw [trained_steps_of_run, steps_after_cut (sample_lines_up h)]
  exact (sample_trains_live_turns h).cut _

end Trajspec
