import Trajspec.Theorems.Laws
/-!
# Controls for chapter 7

A theorem is worth nothing if its hypothesis cannot be met, or if its claim cannot fail. All these sessions are made up.
-/
namespace Trajspec.LawControls

def says (role content : String) : Message :=
  [("content", .string content), ("role", .string role)]

def opening : Call where
  turn := { prompt_ids := [1], output_ids := [10, 11] }
  prompt_messages := [says "user" "q"]
  response_message := says "assistant" "x"

/-- The call after `opening`, which sends its reply back as `echo`. -/
def follow_up (echo : String) (prompt_ids : List Token) : Call where
  turn := { prompt_ids, output_ids := [20] }
  prompt_messages := [says "user" "q", says "assistant" echo, says "user" "r"]
  response_message := says "assistant" "y"

def clean := follow_up "x" [1, 10, 11, 2]
def drifted := follow_up "x" [1, 10, 99, 2]
def restated := follow_up "X" [1, 10, 11, 2]

def recording (calls : List Call) : List Operation :=
  calls.map (.record_turn "s")

def export_of (calls : List Call) (request : ExportRequest := {}) : Exported :=
  export_after none (recording calls) "s" request

/-! ## Each hypothesis can be met -/

/-- There is a clean chain of valid calls, whose last turn stopped normally and fits a cap, and it trains tokens. -/
theorem a_clean_chain_exists :
    let exported := export_of [opening, clean] { max_sample_tokens := 5 }
    exported.turns = [opening, clean] ∧ exported.is_clean_chain ∧ exported.trained.length = 3 := by
  have turns (request) : (export_of [opening, clean] request).turns = [opening, clean] := rfl
  refine ⟨turns _, ?_, by decide_cbv⟩
  simp only [Exported.is_clean_chain, turns, stopped_normally]
  refine ⟨⟨⟨_, rfl, by decide +kernel⟩, by decide, trivial⟩, by decide +kernel, ?_⟩
  rintro _ ⟨⟩; exact .inr (by decide)

/-- A threshold can be 0, and a session that drifts then trains all three of its tokens. -/
theorem a_threshold_of_zero_exists :
    threshold (manager_after (some 0) (recording [opening, drifted])) = 0 ∧
    (export_after (some 0) (recording [opening, drifted]) "s" {}).trained.length = 3 := by
  constructor <;> decide_cbv

/-- An export can have a finite reward, an index, no rollout id, and a sample. -/
theorem a_rewarded_sample_exists :
    (export_of [opening] { reward := .finite 1, base_sample := { index := .string "7" } }).samples.map
      (fun sample => (sample.reward, sample.rollout_id)) = [(.finite 1, .string "7")] := by
  cbv

/-- Two exports can each leave the rollout id to the manager, differ in their index, and have a sample. -/
theorem two_chosen_rollout_ids_exist :
    let ids_for index := (export_of [opening] { base_sample := { index := .string index } }).samples.map (·.rollout_id)
    (ids_for "7", ids_for "8") = ([.string "7"], [.string "8"]) := by
  cbv

/-- A call can be rejected. -/
theorem a_rejected_call_exists :
    record_turn {} "s" { opening with turn.output_log_probs := [.finite 0] } = none := rfl

/-! ## Known false claims -/

private theorem loses_tokens {exported : Exported} (fewer : exported.trained.length < exported.sampled.length) :
    ¬ exported.trains_everything := by
  rintro ⟨backing, nothing_left⟩
  have sampled := backing.all_sampled.length_eq
  have trained := backing.all_trained.length_eq
  simp [nothing_left] at sampled trained; omega

/-- It is false that no turn is merged away. -/
theorem some_turn_is_merged_away :
    ¬ ∀ setting operations sid, (session_of (manager_after setting operations) sid).merges = [] := fun claim =>
  absurd (congrArg List.length (claim none (recording [opening, restated]) "s")) (by decide +kernel)

/-- It is false that only a cut or a merge loses tokens. -/
theorem drift_alone_loses_tokens :
    ¬ ∀ setting operations sid, (session_of (manager_after setting operations) sid).merges.isEmpty →
      (export_after setting operations sid {}).trains_everything := fun claim =>
  loses_tokens (by decide_cbv) (claim none (recording [opening, drifted]) "s" (by decide +kernel))

/-- It is false that a shared turn is trained if some path continues it cleanly. -/
theorem a_shared_turn_can_go_untrained : ¬ (export_of [opening, drifted, clean]).trains_everything :=
  loses_tokens (by decide_cbv)

/-- It is false that a chain is trained in full under a cap that it does not fit. -/
theorem a_cut_loses_tokens : ¬ (export_of [opening, clean] { max_sample_tokens := 4 }).trains_everything :=
  loses_tokens (by decide_cbv)

/-- It is false that the model keeps `rewarded` when its caller passes NaN. -/
theorem nan_breaks_rewarded : ¬ rewarded (export_of [opening] { reward := .nan }) := fun law =>
  have ⟨_, _, finite, _⟩ := law (by decide_cbv)
  nomatch finite

/-! ## Each law can be broken -/

def right_sample : Sample where
  tokens := [1, 10, 11]
  response_length := 2
  loss_mask := [1, 1]
  rollout_log_probs := [.finite 0, .finite 0]
  channels := []
  reward := .finite 0
  status := "completed"
  remove_sample := false
  metadata := []

/-- Some manager's answer to an export of `opening`. -/
def answered (samples : List Sample) : Exported :=
  { turns := [opening], request := {}, samples }

/-- A mask that is too short breaks `shape`. -/
theorem shape_can_be_broken : ¬ shape (answered [{ right_sample with loss_mask := [1] }]) := fun law =>
  absurd (law _ (.head _)).1 (by decide)

/-- Another prompt breaks `faithful`. -/
theorem faithful_can_be_broken : ¬ faithful (answered [{ right_sample with tokens := [9, 10, 11] }]) := fun law => by
  obtain ⟨sampled, among, context, -⟩ := law _ (.head _)
  have known := List.mem_map_of_mem (f := TokenStep.context) among
  rw [← context] at known
  exact absurd known (by decide)

/-- A sample that is given twice breaks `once`. -/
theorem once_can_be_broken : ¬ once (answered [right_sample, right_sample]) := by
  rintro ⟨backing, never_sampled⟩
  have sampled : (backing.pairs.map _ ++ _).length = 2 := backing.all_sampled.length_eq
  have trained : (backing.pairs.map _ ++ _).length = 4 := backing.all_trained.length_eq
  have ⟨step, unbacked⟩ := List.exists_mem_of_length_pos (l := backing.unbacked) (by simp at sampled trained; omega)
  have among : step ∈ [0, 1, 0, 1].map right_sample.step := backing.all_trained.subset (by simp [unbacked])
  obtain ⟨j, within, rfl⟩ := List.mem_map.1 among
  refine never_sampled _ unbacked ⟨opening.turn.step j, ?_⟩
  obtain rfl | rfl : j = 0 ∨ j = 1 := by simp at within; omega
  · exact ⟨.head _, rfl, rfl, nofun, nofun⟩
  · exact ⟨.tail _ (.head _), rfl, rfl, nofun, nofun⟩

private theorem opening_stopped_normally : stopped_normally opening.turn := by
  unfold stopped_normally; decide +kernel

/-- To export nothing breaks `complete`. -/
theorem complete_can_be_broken : ¬ complete (answered []) := fun law =>
  loses_tokens (by decide) (law ⟨trivial, by simp [answered, opening_stopped_normally], fun _ _ => .inl rfl⟩)

/-- To export nothing breaks `final`. -/
theorem final_can_be_broken : ¬ final (answered []) := fun law =>
  nomatch law opening rfl opening_stopped_normally (.inl rfl) _ (.head _)

/-- Another reward breaks `rewarded`. -/
theorem rewarded_can_be_broken : ¬ rewarded (answered [{ right_sample with reward := .finite 1 }]) := fun law => by
  obtain ⟨_, rewards, ⟨⟩, given, credited⟩ := law nofun
  match rewards, given with
  | [_], rfl => revert credited; decide +kernel

/-- Two rollout ids break `attributed`. -/
theorem attributed_can_be_broken :
    ¬ attributed (answered [right_sample, { right_sample with rollout_id := .string "other" }]) := by
  rintro ⟨_, _, shared, -⟩
  cases (shared _ (.head _)).2.trans (shared _ (.tail _ (.head _))).2.symm

end Trajspec.LawControls
