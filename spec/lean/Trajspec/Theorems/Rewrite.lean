import Trajspec.Lemmas.Maps
import Trajspec.Lemmas.RulesSteps
/-! # The rules of chapter 4: the rewrite merge -/
namespace Trajspec

variable {T : Nat} {session : Session} {call : Call} {mount merged : Mount} {message : Message} {rest : List Message}
variable {old : Node} {older younger : List Node} {lost generation : Generation}

/-- A rewrite of the only reply at that place, if that reply is a short leaf, takes over its node, and the old output is
not trained. -/
theorem rewrite_short_merges
    (lands : descend session.root call.prompt_messages = mount)
    (rewrites : mount.rest = message :: rest ∧ message.field "role" = assistant)
    (only_reply : mount.node.children = older ++ [old] ++ younger ∧ mount.node.replies = [old])
    (generated_leaf : old.generation = some lost ∧ old.children = [])
    (short : lost.turn.output_ids.length < T) :
    let turn_count := session.turn_count + 1
    let children := [chain rest (leaf_of call turn_count)]
    ∃ metadata,
      let new := { role := assistant, message := some message, generation := none, metadata, children }
      store T session call = {
        root := mount.tree_with { mount.node with children := older ++ [new] ++ younger }
        turn_count
        merges := session.merges ++ [{ generation := lost, by_turn := turn_count }] } := by
  have siblings : mount.node.children = older ++ old :: younger := by simpa using only_reply.1
  have ⟨reply, none_older, none_younger⟩ := (Rules.only_reply siblings).mp only_reply.2
  have merges := Rules.merge_some.mpr ⟨_, _, _, _, _, rewrites.1, rewrites.2, siblings, reply, none_older, none_younger,
    generated_leaf.2, generated_leaf.1, short, rfl⟩
  exact ⟨(rewritten old lost message).metadata, by simp_all [store, attach, rewritten, Node.is_reply]⟩

/-- A merged node records the index and output length of the turn that it lost, and keeps its other metadata. -/
theorem rewrite_merge_is_noted
    (merges : merge_rewrite T mount = some (merged, lost)) :
    ∃ old, mount.node.replies = [old] ∧ old.generation = some lost ∧
      merged.node.metadata.field "merged_rewrite" = .object [
        ("abandoned_response_tokens", .number lost.turn.output_ids.length),
        ("abandoned_turn_index", .number lost.turn_index)] ∧
      ∀ key, key ≠ "merged_rewrite" → merged.node.metadata.lookup key = old.metadata.lookup key := by
  have ⟨old, _, only, _, generated, _, node⟩ := Rules.merge_needs merges
  exact ⟨old, only, generated, by simp +contextual [node, rewritten]⟩

/-- A rewritten reply whose output has at least as many tokens as the threshold is kept, and the rewrite branches
off. -/
theorem rewrite_long_forks
    (only_reply : mount.node.replies = [old])
    (generated : old.generation = some generation)
    (long : generation.turn.output_ids.length ≥ T) :
    merge_rewrite T mount = none :=
  Rules.refused (by grind)

/-- Where the mount point has several assistant children, none is merged, even if only one of them could be. -/
theorem rewrite_ambiguous_forks
    (several : mount.node.replies.length > 1) :
    merge_rewrite T mount = none :=
  Rules.refused (by grind)

/-- A reply that has been continued, or that only routes, is never merged, and the rewrite branches off. -/
theorem rewrite_continued_forks
    (only_reply : mount.node.replies = [old])
    (continued_or_routing : old.children ≠ [] ∨ old.generation = none) :
    merge_rewrite T mount = none :=
  Rules.refused (by grind)

/-- At threshold 0 nothing is merged, and every rewrite branches off. -/
theorem rewrite_off_at_zero :
    merge_rewrite 0 mount = none :=
  Rules.refused (by simp)

end Trajspec
