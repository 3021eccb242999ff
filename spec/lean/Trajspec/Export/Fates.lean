import Trajspec.Export.Paths
/-! # Chapter 6: the fate of each token -/
namespace Trajspec

/-- What became of one turn's output, in tokens. -/
structure Fate extends Generation where
  trained : Nat := 0
  masked : Nat := turn.mask.count false
  rewrite : Nat := 0
  realign : Nat := 0
  cut : Nat := 0
  -- The later turn that rewrote or realigned it.
  caused_by : Option Nat := none

/-- How many of its tokens are meant to be trained. -/
def TurnRecord.meant (turn : TurnRecord) : Nat :=
  turn.mask.count true

/-- How many of those lie within the cap. -/
def before_the_cut (turn : TurnRecord) (cap : Nat) : Nat :=
  if cap = 0 then turn.meant else (turn.mask.take (cap - turn.prompt_ids.length)).count true

def merged_away (merge : Merge) : Fate :=
  { merge.generation with rewrite := merge.generation.turn.meant, caused_by := some merge.by_turn }

def fate_on_its_path (cap : Nat) (owned : Generation) (realigner : Option Turn) : Fate :=
  match realigner with
  | some next => { owned with realign := owned.turn.meant, caused_by := some next.turn_index }
  | none =>
    let trained := before_the_cut owned.turn cap
    { owned with trained, cut := owned.turn.meant - trained }

def decided_in (T cap : Nat) (run : Run) : List Fate :=
  (with_realigner T run.turns).filterMap fun (turn, realigner) =>
    if owns run.path turn then some (fate_on_its_path cap turn.toGeneration realigner) else none

def fates (T cap : Nat) (session : Session) : List Fate :=
  session.merges.map merged_away ++ (every_run T session).flatMap (decided_in T cap)

end Trajspec
