import Trajspec.Lemmas.Positions
/-!
What `laid_out` holds at each position. It all rests on `InOrder`: prompts grow along a run, and a live turn's tokens
begin the next prompt, so the live outputs lie in the run's tokens one after another.
-/
namespace Trajspec
open List

/-- From `start` on, the outputs of these turns lie in `tokens`, each in its own context, and do not overlap. -/
def InOrder (start : Nat) (tokens : List Token) : List TurnRecord → Prop
  | [] => start ≤ tokens.length
  | turn :: later => start ≤ turn.prompt_ids.length ∧ turn.tokens <+: tokens ∧ InOrder turn.tokens.length tokens later

variable {α : Type} {start : Nat} {tokens : List Token} {turns : List TurnRecord} {turn : TurnRecord}
variable {values : List α} {values_of : TurnRecord → List α} {elsewhere : α} {j : Nat}

theorem length_tokens (turn : TurnRecord) : turn.tokens.length = turn.prompt_ids.length + turn.output_ids.length :=
  length_append

theorem prompt_begins_tokens (turn : TurnRecord) : turn.prompt_ids <+: turn.tokens :=
  prefix_append _ _

@[simp] theorem length_for_each_output : (turn.for_each_output values elsewhere).length = turn.output_ids.length := by
  simp [TurnRecord.for_each_output]; omega

@[simp] theorem length_mask : turn.mask.length = turn.output_ids.length :=
  length_for_each_output

@[simp] theorem length_where_trained : (where_trained turn values elsewhere).length = turn.output_ids.length := by
  simp [where_trained]

theorem for_each_output_at (within : j < turn.output_ids.length) :
    (turn.for_each_output values elsewhere)[j]? = some (values[j]?.getD elsewhere) := by
  simp only [TurnRecord.for_each_output, rightpad]; grind

theorem meant_is_output {meant : Bool} (h : turn.mask[j]? = some meant) : j < turn.output_ids.length := by
  have := @length_mask turn; grind

theorem where_trained_at {meant : Bool} (h : turn.mask[j]? = some meant) :
    (where_trained turn values elsewhere)[j]? = some (if meant then values[j]?.getD elsewhere else elsewhere) := by
  simp [where_trained, getElem?_zipWith, h, for_each_output_at (meant_is_output h)]

theorem where_trained_ones : where_trained turn (turn.output_ids.map fun _ => 1) 0 = turn.mask.map Bool.toNat := by
  refine ext_getElem? fun j => ?_
  cases h : turn.mask[j]? with
  | none => simp_all
  | some meant => rw [where_trained_at h, getElem?_map (l := turn.mask), h]; cases meant <;> simp [meant_is_output h]

theorem InOrder.from_earlier {earlier : Nat} (h : InOrder start tokens turns) (le : earlier ≤ start) :
    InOrder earlier tokens turns := by
  cases turns <;> grind [InOrder]

theorem InOrder.start_le (h : InOrder start tokens turns) : start ≤ tokens.length := by
  cases turns with
  | nil => exact h
  | cons turn _ => exact Nat.le_trans h.1 ((prompt_begins_tokens turn).trans h.2.1).length_le

theorem InOrder.of_mem (h : InOrder start tokens turns) (among : turn ∈ turns) :
    start ≤ turn.prompt_ids.length ∧ turn.tokens <+: tokens := by
  induction turns generalizing start <;> grind [InOrder, length_tokens]

theorem length_laid_out (h : InOrder start tokens turns) :
    (laid_out start tokens.length turns values_of elsewhere).length = tokens.length - start := by
  induction turns generalizing start with
  | nil => simp [laid_out]
  | cons turn later ih =>
    have := h.1; have := h.2.1.length_le; have := length_tokens turn
    simp [laid_out, ih h.2.2]; omega

/-- Under the output of a turn stand its own values. -/
theorem laid_out_at_output (h : InOrder start tokens turns) (among : turn ∈ turns)
    (within : j < turn.output_ids.length) :
    (laid_out start tokens.length turns values_of elsewhere)[j + (turn.prompt_ids.length - start)]? =
      (where_trained turn (values_of turn) elsewhere)[j]? := by
  induction turns generalizing start with
  | nil => cases among
  | cons first later ih =>
    rcases mem_cons.1 among with rfl | among
    · simp [laid_out, getElem?_append_right, getElem?_append_left, within]
    · have := h.1; have := (h.2.2.of_mem among).1; have := length_tokens first
      rw [← ih h.2.2 among, laid_out, getElem?_append_right (by simp; omega)]
      congr 1; simp; omega

/-- Outside every output stands `elsewhere`. -/
theorem laid_out_elsewhere {i : Nat} (h : InOrder start tokens turns) (within : start + i < tokens.length)
    (outside : ∀ turn ∈ turns, start + i < turn.prompt_ids.length ∨ turn.tokens.length ≤ start + i) :
    (laid_out start tokens.length turns values_of elsewhere)[i]? = some elsewhere := by
  induction turns generalizing start i with
  | nil => grind [laid_out]
  | cons first later ih =>
    have := h.1; have := length_tokens first
    rcases outside first mem_cons_self with before | after
    · grind [laid_out]
    · rw [← ih (i := start + i - first.tokens.length) h.2.2 (by omega) (by grind), laid_out,
        getElem?_append_right (by simp; omega)]
      congr 1; simp; omega

theorem mask_is_binary {stop : Nat} :
    ∀ item ∈ laid_out start stop turns (·.output_ids.map fun _ => 1) 0, item = 0 ∨ item = 1 := by
  induction turns generalizing start <;> grind [laid_out, where_trained_ones, Bool.toNat_le]

theorem positions_of_ones (mask : List Bool) : positions_of 1 (mask.map Bool.toNat) = positions_of true mask := by
  induction mask <;> simp_all [positions_of_cons]

/-- The mask is 1 exactly under the tokens that the turns mean to be trained. -/
theorem ones_of_mask (h : InOrder start tokens turns) :
    positions_of 1 (laid_out start tokens.length turns (·.output_ids.map fun _ => 1) 0) =
      turns.flatMap fun turn => (positions_of true turn.mask).map (· + (turn.prompt_ids.length - start)) := by
  have zeros (count) : positions_of 1 (replicate count 0) = [] := by simp [positions_of_eq_nil]
  induction turns generalizing start with
  | nil => simp [laid_out, zeros]
  | cons first later ih =>
    simp only [laid_out, positions_of_append, zeros, where_trained_ones, positions_of_ones, ih h.2.2, map_flatMap,
      flatMap_cons, nil_append, length_replicate, length_append, length_map, length_mask, map_map]
    rw [flatMap_def, flatMap_def]
    congr 2
    refine map_congr_left fun turn among => map_congr_left fun j _ => ?_
    have := h.1; have := (h.2.2.of_mem among).1; have := length_tokens first
    simp; omega

end Trajspec
