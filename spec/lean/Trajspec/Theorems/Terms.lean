import Trajspec.Operations
/-! # The few terms that the rules' theorems use, and that a manager does not need -/
namespace Trajspec

/-- It is neither ignored nor rejected. -/
def Call.is_accepted (call : Call) : Bool :=
  call.prompt_messages ≠ [] ∧ call.turn.logprobs_line_up

/-- The number of turns that the session `sid` has accepted, one operation later. -/
def count_after (sid : String) (count : Nat) : Operation → Nat
  | .record_turn its_sid call => if its_sid = sid ∧ call.is_accepted then count + 1 else count
  | .get_trajectory its_sid _ | .drop_session its_sid => if its_sid = sid then 0 else count
  | .status _ | .tree _ => count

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

end Trajspec
