import Trajspec.Values
/-! # Chapter 5: drift -/
namespace Trajspec

inductive Drift where
  | clean
  | realign
  | fork
  deriving DecidableEq

/-- How the prompt of a turn relates to the tokens of the turn before it on its path. -/
def classify (T : Nat) (earlier later : TurnRecord) : Drift :=
  if earlier.tokens <+: later.prompt_ids then .clean
  else if earlier.prompt_ids <+: later.prompt_ids ∧ later.output_ids.length < T then .realign
  else .fork

end Trajspec
