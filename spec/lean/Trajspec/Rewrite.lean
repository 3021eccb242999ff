import Trajspec.Matching
/-! # Chapter 4: rewrite merge -/
namespace Trajspec

def Node.is_reply (node : Node) : Bool :=
  node.role = assistant

/-- What is left of a generated node when `message` takes it over. -/
def rewritten (old : Node) (lost : Generation) (message : Message) : Node :=
  let note := .object [
    ("abandoned_response_tokens", .number lost.turn.output_ids.length),
    ("abandoned_turn_index", .number lost.turn_index)]
  { old with message := some message, generation := none, metadata := old.metadata.with_key "merged_rewrite" note }

/-- The mount point after a merge, and the generation that it cost. None if there is no rewrite, or it is refused. -/
def merge_rewrite (T : Nat) (mount : Mount) : Option (Mount × Generation) := do
  let message :: rest := mount.rest | none
  guard (message.field "role" = assistant)
  let (older, old, younger) ← first_that Node.is_reply mount.node.children
  guard (!younger.any Node.is_reply)
  guard old.children.isEmpty
  let lost ← old.generation
  guard (lost.turn.output_ids.length < T)
  let tree_with new := mount.tree_with { mount.node with children := older ++ new :: younger }
  return ({ node := rewritten old lost message, rest, tree_with }, lost)

end Trajspec
