import Trajspec.Theorems.Terms
/-! One step of `descend`, and exactly when `merge_rewrite` merges. -/
namespace Trajspec.Rules

variable {passes : Node → Bool} {nodes older younger : List Node} {node child : Node}
variable {message : Message} {rest : List Message}

theorem first_that_none : first_that passes nodes = none ↔ ∀ node ∈ nodes, ¬ passes node := by
  fun_induction first_that passes nodes <;> simp_all

theorem first_that_some :
    first_that passes nodes = some (older, child, younger) ↔
      nodes = older ++ child :: younger ∧ passes child ∧ ∀ node ∈ older, ¬ passes node := by
  induction nodes generalizing older with
  | nil => simp [first_that]
  | cons first others ih =>
    cases older <;> by_cases passes first <;> simp [first_that, *] <;> grind

theorem none_or_first (passes : Node → Bool) (nodes : List Node) :
    (∀ node ∈ nodes, ¬ passes node) ∨
    ∃ older child younger, nodes = older ++ child :: younger ∧ passes child ∧ ∀ node ∈ older, ¬ passes node :=
  match found : first_that passes nodes with
  | none => .inl (first_that_none.mp found)
  | some (_, _, _) => .inr ⟨_, _, _, first_that_some.mp found⟩

/-- The same place, in a larger tree. -/
def inside (outer : Node → Node) (mount : Mount) : Mount :=
  { mount with tree_with := fun new => outer (mount.tree_with new) }

theorem descend_inside (node history) (outer : Node → Node) :
    descend node history outer = inside outer (descend node history) := by
  induction history generalizing node outer with
  | nil => rfl
  | cons message rest ih =>
    simp only [descend]
    split
    · rfl
    · rw [ih]; conv => rhs; rw [ih]
      rfl

theorem descend_stops (differs : ∀ child ∈ node.children, ¬ child.matches message) :
    descend node (message :: rest) = { node, rest := message :: rest } := by
  simp [descend, first_that_none.mpr differs]

theorem descend_enters (siblings : node.children = older ++ child :: younger) (equal : child.matches message)
    (oldest : ∀ other ∈ older, ¬ other.matches message) :
    descend node (message :: rest) =
      inside (fun new => { node with children := older ++ new :: younger }) (descend child rest) := by
  simp only [descend, (first_that_some (passes := (·.matches message))).mpr ⟨siblings, equal, oldest⟩]
  exact descend_inside ..

theorem descend_adds_nothing (node : Node) (history : List Message) :
    (descend node history).tree_with (descend node history).node = node := by
  induction history generalizing node with
  | nil => rfl
  | cons message rest ih =>
    obtain differs | ⟨older, child, younger, siblings, equal, oldest⟩ := none_or_first (·.matches message) node.children
    · simp [descend_stops differs]
    · simp [descend_enters siblings equal oldest, inside, ih, ← siblings]
      cases node; rfl

theorem merge_some {T mount merged lost} :
    merge_rewrite T mount = some (merged, lost) ↔
      ∃ message rest older old younger, mount.rest = message :: rest ∧ message.field "role" = assistant ∧
        mount.node.children = older ++ old :: younger ∧ old.is_reply ∧
        (∀ other ∈ older, ¬ other.is_reply) ∧ (∀ other ∈ younger, ¬ other.is_reply) ∧
        old.children = [] ∧ old.generation = some lost ∧ lost.turn.output_ids.length < T ∧
        merged = {
          node := rewritten old lost message, rest
          tree_with := fun new => mount.tree_with { mount.node with children := older ++ new :: younger } } := by
  unfold merge_rewrite
  split
  · simp [Option.bind_eq_some_iff, guard, first_that_some, *]
    constructor
    · rintro ⟨role, older, old, younger, _⟩
      exact ⟨_, _, ⟨rfl, rfl⟩, role, older, old, younger, by grind⟩
    · rintro ⟨_, _, ⟨rfl, rfl⟩, role, older, old, younger, _⟩
      exact ⟨role, older, old, younger, by grind⟩
  · grind

theorem only_reply {old : Node} (siblings : node.children = older ++ old :: younger) :
    node.replies = [old] ↔
      old.is_reply ∧ (∀ other ∈ older, ¬ other.is_reply) ∧ ∀ other ∈ younger, ¬ other.is_reply := by
  constructor
  · intro only
    have reply : old.is_reply := (List.mem_filter.mp (only ▸ .head _ : old ∈ node.replies)).2
    have count := congrArg List.length only
    simp only [Node.replies, siblings, List.filter_append, List.filter_cons_of_pos reply] at count
    refine ⟨reply, ?_, ?_⟩ <;> exact List.filter_eq_nil_iff.mp (List.eq_nil_of_length_eq_zero (by grind))
  · intro ⟨reply, none_older, none_younger⟩
    simp [Node.replies, siblings, reply, List.filter_eq_nil_iff.mpr none_older, List.filter_eq_nil_iff.mpr none_younger]

theorem merge_needs {T mount merged lost} (merges : merge_rewrite T mount = some (merged, lost)) :
    ∃ old message, mount.node.replies = [old] ∧ old.children = [] ∧ old.generation = some lost ∧
      lost.turn.output_ids.length < T ∧ merged.node = rewritten old lost message := by
  obtain ⟨message, _, _, old, _, _, _, siblings, _⟩ := merge_some.mp merges
  exact ⟨old, message, (only_reply siblings).mpr (by grind), by grind⟩

theorem refused {T mount}
    (impossible : ∀ old lost, mount.node.replies = [old] → old.children = [] → old.generation = some lost →
      ¬ lost.turn.output_ids.length < T) :
    merge_rewrite T mount = none :=
  Option.eq_none_iff_forall_ne_some.mpr fun (_, lost) merges =>
    have ⟨old, _, only, leaf, generated, short, _⟩ := merge_needs merges
    impossible old lost only leaf generated short

theorem merge_inside (T outer mount) :
    merge_rewrite T (inside outer mount) =
      (merge_rewrite T mount).map fun (merged, lost) => (inside outer merged, lost) := by
  obtain ⟨node, _ | _, tree_with⟩ := mount
  · rfl
  · simp [merge_rewrite, inside, Function.comp_def]

end Trajspec.Rules
