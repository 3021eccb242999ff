import Trajspec.Theorems.Terms
/-! # The rules of chapter 5: drift -/
namespace Trajspec

variable {T : Nat} {earlier later : TurnRecord}

attribute [local simp] trained_by_each_sample runs split_at_forks live with_realigner owns Option.filter

/-- A turn whose prompt starts with the previous turn's prompt and output continues its sample, and both outputs are
trained. -/
theorem drift_clean_extends
    (keeps_all : earlier.prompt_ids ++ earlier.output_ids <+: later.prompt_ids) :
    classify T earlier later = .clean ∧
    trained_by_each_sample T earlier later = [[earlier, later]] := by
  have drift : classify T earlier later = .clean := by simp [classify, TurnRecord.tokens, keeps_all]
  simp [drift]

/-- When a prompt departs inside the previous output and the new output is short, the sample goes on with the new
prompt, and none of the previous output is trained. -/
theorem drift_short_reply_realigns
    (keeps_prompt : earlier.prompt_ids <+: later.prompt_ids)
    (departs : ¬ earlier.tokens <+: later.prompt_ids)
    (short : later.output_ids.length < T) :
    classify T earlier later = .realign ∧
    trained_by_each_sample T earlier later = [[later]] := by
  have drift : classify T earlier later = .realign := by grind [classify]
  simp [drift]

/-- When a prompt departs inside the previous output and the new output has at least as many tokens as the threshold, a
new sample starts, and both outputs are trained. -/
theorem drift_long_reply_forks
    (departs : ¬ earlier.tokens <+: later.prompt_ids)
    (long : later.output_ids.length ≥ T) :
    classify T earlier later = .fork ∧
    trained_by_each_sample T earlier later = [[earlier], [later]] := by
  have drift : classify T earlier later = .fork := by grind [classify]
  simp [drift]

/-- When a prompt departs before the previous output begins, a new sample starts whatever the lengths, and both outputs
are trained. -/
theorem drift_early_forks
    (departs_early : ¬ earlier.prompt_ids <+: later.prompt_ids) :
    classify T earlier later = .fork ∧
    trained_by_each_sample T earlier later = [[earlier], [later]] := by
  have departs : ¬ earlier.tokens <+: later.prompt_ids := mt (List.prefix_append ..).trans departs_early
  have drift : classify T earlier later = .fork := by simp [classify, departs, departs_early]
  simp [drift]

end Trajspec
