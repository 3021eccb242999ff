import Trajspec.Values
/-! # Chapter 3: matching and branching -/
namespace Trajspec

def Node.matches (node : Node) (message : Message) : Bool :=
  node.role = message.field "role" ∧ node.message = some message

/-- The oldest of these siblings that passes the test, between those that are older and those that are younger. -/
def first_that (passes : Node → Bool) : List Node → Option (List Node × Node × List Node)
  | [] => none
  | node :: younger =>
    if passes node then some ([], node, younger)
    else (first_that passes younger).map fun (older, found) => (node :: older, found)

/-- A place in the tree, and the messages that are left over there. -/
structure Mount where
  node : Node
  rest : List Message
  -- The whole tree, with the given node in the place of `node`.
  tree_with : Node → Node := id

/-- Follows a history down from `node`, for as long as the tree has it. -/
def descend (node : Node) (history : List Message) (tree_with : Node → Node := id) : Mount :=
  match history with
  | [] => { node, rest := [], tree_with }
  | message :: rest =>
    match first_that (·.matches message) node.children with
    | none => { node, rest := message :: rest, tree_with }
    | some (older, child, younger) =>
      descend child rest fun new => tree_with { node with children := older ++ new :: younger }

/-- A routing node for each message, one under another, and then `leaf`. -/
def chain (messages : List Message) (leaf : Node) : Node :=
  match messages with
  | [] => leaf
  | message :: rest => { role := message.field "role", message := some message, children := [chain rest leaf] }

/-- The tree with the rest of the history, and then `leaf`, under the mount point as its last child. -/
def attach (mount : Mount) (leaf : Node) : Node :=
  mount.tree_with { mount.node with children := mount.node.children ++ [chain mount.rest leaf] }

end Trajspec
