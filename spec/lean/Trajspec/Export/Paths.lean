import Trajspec.Drift
/-! # Chapter 6: paths and runs. Which turns go into one sample, and which of those it trains -/
namespace Trajspec

/-- A generated node. -/
structure Turn extends Generation where
  reply : Option Message
  deriving DecidableEq

/-- The generated nodes from the root down to a leaf. -/
structure Path where
  turns : List Turn
  -- The indexes of all the turns of the paths before it.
  on_earlier_paths : List Nat

/-- A piece of a path, with no FORK inside it. -/
structure Run where
  path : Path
  turns : List Turn

/-- For each leaf at or below these siblings, in depth-first order, the generated nodes down to it. -/
def down_to_leaves : List Node → List (List Turn)
  | [] => []
  | { message, generation, children, .. } :: younger =>
    let own := generation.toList.map fun generation => Turn.mk generation message
    let below := if children.isEmpty then [[]] else down_to_leaves children
    below.map (own ++ ·) ++ down_to_leaves younger

def one_after_another (on_earlier_paths : List Nat) : List (List Turn) → List Path
  | [] => []
  | turns :: later =>
    { turns, on_earlier_paths } :: one_after_another (turns.map (·.turn_index) ++ on_earlier_paths) later

def paths (session : Session) : List Path :=
  one_after_another [] (down_to_leaves session.root.children)

/-- A path owns the turns that lie on no earlier path. -/
def owns (path : Path) (turn : Turn) : Bool :=
  turn.turn_index ∉ path.on_earlier_paths

def split_at_forks (T : Nat) : List Turn → List (List Turn)
  | [] => []
  | first :: rest =>
    match split_at_forks T rest with
    | (next :: others) :: pieces =>
      if classify T first.turn next.turn = .fork then [first] :: (next :: others) :: pieces
      else (first :: next :: others) :: pieces
    | _ => [[first]]

/-- A path is split between every two neighbours whose drift is FORK. -/
def runs (T : Nat) (path : Path) : List Run :=
  (split_at_forks T path.turns).map fun turns => { path, turns }

/-- Each of these turns, with the next one if that REALIGNs it. -/
def with_realigner (T : Nat) : List Turn → List (Turn × Option Turn)
  | [] => []
  | first :: rest =>
    (first, rest.head?.filter fun next => classify T first.turn next.turn = .realign) :: with_realigner T rest

/-- A turn is live in a run if the run's path owns it, and the next turn of the run does not REALIGN it. -/
def live (T : Nat) (run : Run) : List Turn :=
  (with_realigner T run.turns).filterMap fun (turn, realigner) =>
    if owns run.path turn ∧ realigner = none then some turn else none

def every_run (T : Nat) (session : Session) : List Run :=
  (paths session).flatMap (runs T)

end Trajspec
