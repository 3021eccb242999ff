import Trajspec.Lemmas.Chains
import Trajspec.Lemmas.RulesSteps
/-! Where `store` puts a history and its leaf, by induction on the history. -/
namespace Trajspec.Rules

variable {T : Nat} {node child leaf : Node} {older younger : List Node} {message : Message} {rest : List Message}

/-- The tree after matching, the merge and mounting. -/
def placed (T : Nat) (root : Node) (history : List Message) (leaf : Node) : Node :=
  (placed_at T leaf (descend root history)).1

theorem root_of_store (session call) :
    (store T session call).root =
      placed T session.root call.prompt_messages (leaf_of call (session.turn_count + 1)) := by
  rw [store_eq]
  rfl

theorem placed_at_zero : placed 0 node rest leaf = attach (descend node rest) leaf := by
  rw [placed, placed_at, refused (by simp)]

theorem placed_nil : placed T node [] leaf = { node with children := node.children ++ [leaf] } := rfl

theorem placed_under_leaf (bare : node.children = []) :
    placed T node rest leaf = { node with children := [chain rest leaf] } := by
  have stays : descend node rest = { node, rest } := by cases rest <;> simp [descend, bare, first_that]
  rw [placed, placed_at, stays, refused (by simp [Node.replies, bare])]
  simp [attach, bare]

/-- A history goes on from `start`, which is either what the tree had there, or a routing node that is new. -/
def GoesOn (T : Nat) (message : Message) (had : Option Node) (start : Node) : Prop :=
  had = some start ∨ had = none ∧ start.generation = none ∧ start.children = [] ∧ (T = 0 → start = routing message)

theorem node_at_enters (siblings : node.children = older ++ child :: younger) (equal : child.matches message)
    (oldest : ∀ other ∈ older, ¬ other.matches message) : node_at node (message :: rest) = node_at child rest := by
  simp only [node_at, descend_enters siblings equal oldest]
  rfl

theorem node_at_stops (differs : ∀ child ∈ node.children, ¬ child.matches message) :
    node_at node (message :: rest) = none := by
  simp [node_at, descend_stops differs]

theorem node_at_cons : node_at node (message :: rest) = (node_at node [message]).bind (node_at · rest) := by
  obtain differs | ⟨_, _, _, siblings, equal, oldest⟩ := none_or_first (·.matches message) node.children
  · simp [node_at_stops differs]
  · simp only [node_at_enters siblings equal oldest]
    rfl

theorem placed_cons (T node message rest) :
    ∃ older child younger, child.matches message ∧ (∀ other ∈ older, ¬ other.matches message) ∧
      GoesOn T message (node_at node [message]) child ∧
      ∀ leaf, placed T node (message :: rest) leaf =
        { node with children := older ++ placed T child rest leaf :: younger } := by
  obtain differs | ⟨older, child, younger, siblings, equal, oldest⟩ := none_or_first (·.matches message) node.children
  · match merges : merge_rewrite T { node, rest := message :: rest } with
    | none =>
      refine ⟨node.children, routing message, [], by simp [routing, Node.matches], differs,
        .inr ⟨node_at_stops differs, rfl, rfl, fun _ => rfl⟩, fun leaf => ?_⟩
      rw [placed_under_leaf (node := routing message) rfl, placed, placed_at, descend_stops differs, merges]
      rfl
    | some (merged, lost) =>
      obtain ⟨_, _, older, old, younger, ⟨⟩, role, siblings, reply, -, -, bare, -, short, rfl⟩ := merge_some.mp merges
      refine ⟨older, rewritten old lost message, younger, by simp_all [rewritten, Node.matches, Node.is_reply],
        by grind, .inr ⟨node_at_stops differs, rfl, bare, by omega⟩, fun leaf => ?_⟩
      rw [placed_under_leaf (node := rewritten ..) bare, placed, placed_at, descend_stops differs, merges]
      simp [attach, rewritten, bare]
  · refine ⟨older, child, younger, equal, oldest, .inl (node_at_enters siblings equal oldest), fun leaf => ?_⟩
    simp only [placed, placed_at, descend_enters siblings equal oldest, merge_inside]
    cases merge_rewrite T (descend child rest) <;> rfl

theorem placed_keeps (T node history leaf) : ∃ children, placed T node history leaf = { node with children } := by
  cases history with
  | nil => exact ⟨_, rfl⟩
  | cons message rest =>
    have ⟨_, _, _, _, _, _, step⟩ := placed_cons T node message rest
    exact ⟨_, step leaf⟩

theorem node_at_placed_cons (T node message rest leaf) :
    ∃ child, GoesOn T message (node_at node [message]) child ∧
      ∀ more, node_at (placed T node (message :: rest) leaf) (message :: more) =
        node_at (placed T child rest leaf) more := by
  have ⟨older, child, younger, equal, oldest, goes_on, step⟩ := placed_cons T node message rest
  have ⟨_, keeps⟩ := placed_keeps T child rest leaf
  exact ⟨child, goes_on, fun _ => node_at_enters (by rw [step]) (by rw [keeps]; exact equal) oldest⟩

/-- What is at any message of a history, once that history is placed. -/
theorem node_at_placed (T root earlier message later leaf) :
    ∃ start, GoesOn T message (node_at root (earlier ++ [message])) start ∧
      node_at (placed T root (earlier ++ message :: later) leaf) (earlier ++ [message]) =
        some (placed T start later leaf) := by
  induction earlier generalizing root with
  | nil =>
    have ⟨child, goes_on, step⟩ := node_at_placed_cons T root message later leaf
    exact ⟨child, goes_on, step []⟩
  | cons first earlier ih =>
    have ⟨child, goes_on, step⟩ := node_at_placed_cons T root first (earlier ++ message :: later) leaf
    have same : node_at root (first :: (earlier ++ [message])) = node_at child (earlier ++ [message]) := by
      obtain had | ⟨new, -, bare, -⟩ := goes_on
      · rw [node_at_cons, had]; rfl
      · rw [node_at_cons, new]
        cases earlier <;> exact (node_at_stops (by simp [bare])).symm
    simpa only [List.cons_append, step, same] using ih child

/-- A relation between two leaves, if every parent inherits it, holds between the trees that they are placed in. -/
theorem placed_related (related : Node → Node → Prop)
    (inherited : ∀ one other (parent : Node) older younger, related one other →
      related { parent with children := older ++ one :: younger } { parent with children := older ++ other :: younger })
    {one other} (leaves : related one other) (T root history) :
    related (placed T root history one) (placed T root history other) := by
  induction history generalizing root with
  | nil => exact inherited _ _ _ _ _ leaves
  | cons message rest ih =>
    have ⟨_, child, _, _, _, _, step⟩ := placed_cons T root message rest
    simpa only [step] using inherited _ _ _ _ _ (ih child)

end Trajspec.Rules
