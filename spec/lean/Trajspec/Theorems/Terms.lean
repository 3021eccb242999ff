import Trajspec.Laws
/-! # The few terms that the rules' theorems use, and that a manager does not need -/
namespace Trajspec

/-- The node of the last message of a history, if the tree has the whole history. -/
def node_at (root : Node) (history : List Message) : Option Node :=
  let mount := descend root history
  if mount.rest = [] then some mount.node else none

/-- The nodes that directly follow a history in a session, oldest first. -/
def nodes_after (manager : Manager) (sid : String) (history : List Message) : List Node :=
  match node_at (session_of manager sid).root history with
  | some node => node.children
  | none => []

/-- The children whose role is `assistant`, generated or not. -/
def Node.replies (node : Node) : List Node :=
  node.children.filter Node.is_reply

/-- For a path of these two turns alone: each of its runs, as the turns that it trains. -/
def trained_by_each_sample (T : Nat) (earlier later : TurnRecord) : List (List TurnRecord) :=
  let path := { turns := [⟨⟨1, earlier⟩, none⟩, ⟨⟨2, later⟩, none⟩], on_earlier_paths := [] }
  (runs T path).map fun run => (live T run).map (·.turn)

/-- Place `i` of the run's response region holds output token `j` of a live turn, which is meant to be trained. -/
def is_trained_at (T : Nat) (run : Run) (i : Nat) (turn : TurnRecord) (j : Nat) : Prop :=
  turn ∈ (live T run).map (·.turn) ∧ run.start + i = turn.prompt_ids.length + j ∧ turn.mask[j]? = some true

/-- `items` covers the run's response region, with `value turn j` under each trained token. -/
def covers_response {α : Type} (T : Nat) (run : Run) (items : List α) (value : TurnRecord → Nat → α) (elsewhere : α) :
    Prop :=
  run.start + items.length = run.tokens.length ∧
  ∀ i < items.length,
    (∀ turn j, is_trained_at T run i turn j → items[i]? = some (value turn j)) ∧
    ((¬ ∃ turn j, is_trained_at T run i turn j) → items[i]? = some elsewhere)

end Trajspec
