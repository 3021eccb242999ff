import Trajspec.Lemmas.RulesPlacing
/-! # The rules of chapter 3: matching and branching -/
namespace Trajspec

variable {T : Nat} {session : Session} {call : Call} {mount : Mount}
variable {root node child leaf : Node} {older younger : List Node} {message : Message} {before rest : List Message}

/-- A history follows the tree from the root for as long as each message equals a child in role and in its whole
value. -/
theorem match_equal_descends
    (some_equal : ∃ child ∈ node.children, child.role = message.field "role" ∧ child.message = some message) :
    let mount := descend node (message :: rest)
    mount.tree_with mount.node = node ∧
    ∃ child ∈ node.children, child.role = message.field "role" ∧ child.message = some message ∧
      mount.node = (descend child rest).node ∧ mount.rest = (descend child rest).rest := by
  refine ⟨Rules.descend_adds_nothing .., ?_⟩
  obtain differs | ⟨_, child, _, siblings, equal, oldest⟩ := Rules.none_or_first (·.matches message) node.children
  · grind [Node.matches]
  · exact ⟨child, by rw [Rules.descend_enters siblings equal oldest]; simp_all [Rules.inside, Node.matches]⟩

/-- At the first message that equals no child, the history leaves the tree and starts a new branch. -/
theorem match_different_branches
    (none_equal : ∀ child ∈ node.children, child.role ≠ message.field "role" ∨ child.message ≠ some message) :
    let mount := descend node (message :: rest)
    mount.node = node ∧ mount.rest = message :: rest ∧
    attach mount leaf = { node with children := node.children ++ [chain (message :: rest) leaf] } := by
  rw [Rules.descend_stops (by grind [Node.matches])]
  exact ⟨rfl, rfl, rfl⟩

/-- When several children equal a message, the history follows the oldest of them. -/
theorem match_first_sibling_wins
    (siblings : node.children = older ++ [child] ++ younger)
    (equal : child.matches message)
    (oldest : ∀ other ∈ older, ¬ other.matches message) :
    let mount := descend node (message :: rest)
    let below := descend child rest
    mount.node = below.node ∧ mount.rest = below.rest ∧
    attach mount leaf = { node with children := older ++ [attach below leaf] ++ younger } := by
  simp [Rules.descend_enters (younger := younger) (by simpa using siblings) equal oldest, Rules.inside, attach]

/-- Each message that the tree does not have yet becomes one routing node, in a chain under the mount point. -/
theorem match_rest_is_mounted
    (is_new : node_at root (before ++ [message]) = none) :
    let new_root := attach (descend root (before ++ [message] ++ rest)) leaf
    node_at new_root (before ++ [message]) = some {
      role := message.field "role", message := some message, generation := none, metadata := []
      children := [chain rest leaf] } := by
  have ⟨start, goes_on, found⟩ := Rules.node_at_placed 0 root before message rest leaf
  obtain rfl : start = routing message := by grind [Rules.GoesOn]
  rw [Rules.placed_under_leaf (node := routing message) rfl, Rules.placed_at_zero] at found
  simpa [routing] using found

/-- A call whose whole history is already in the tree adds its reply beside what followed there, and replaces
nothing. -/
theorem match_retry_branches
    (lands : descend session.root call.prompt_messages = mount)
    (whole_history : mount.rest = []) :
    let leaf := leaf_of call (session.turn_count + 1)
    (store T session call).root = mount.tree_with { mount.node with children := mount.node.children ++ [leaf] } ∧
    (store T session call).merges = session.merges := by
  simp [store, lands, merge_rewrite, whole_history, attach, chain]

/-- An assistant message that enters the tree through a history is only a routing node, and is never trained. -/
theorem match_foreign_reply_routes
    (in_history : call.prompt_messages = before ++ [message] ++ rest)
    (is_new : node_at session.root (before ++ [message]) = none) :
    ∃ node, node_at (store T session call).root (before ++ [message]) = some node ∧ node.generation = none := by
  have ⟨start, goes_on, found⟩ :=
    Rules.node_at_placed T session.root before message rest (leaf_of call (session.turn_count + 1))
  have ⟨_, keeps⟩ := Rules.placed_keeps T start rest (leaf_of call (session.turn_count + 1))
  exact ⟨_, by simpa [Rules.root_of_store, in_history] using found, by grind [Rules.GoesOn]⟩

/-- A turn recorded with a null reply equals no message, so no history can continue it. -/
theorem match_null_reply_matches_nothing
    (null_reply : node.message = none) :
    ¬ node.matches message := by
  simp [Node.matches, null_reply]

end Trajspec
