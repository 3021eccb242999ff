import Trajspec.Lemmas.Ownership
import Trajspec.Lemmas.Sessions
/-! The tree of a clean chain is one line, and so it has one path and one run. -/
namespace Trajspec
open List

variable {T : Nat} {nodes : List Node} {messages : List Message} {leaf : Node} {turns : List Call} {call : Call}

/-- These nodes, each under the one before. -/
def line : List Node → List Node
  | [] => []
  | node :: lower => [{ node with children := line lower }]

def routing (message : Message) : Node :=
  { role := message.field "role", message := some message }

/-- Each node matches its message. -/
def Spells : List Node → List Message → Prop
  | [], [] => True
  | node :: nodes, message :: messages => node.matches message ∧ Spells nodes messages
  | _, _ => False

theorem Spells.append {more further} (h : Spells nodes messages) (also : Spells more further) :
    Spells (nodes ++ more) (messages ++ further) := by
  fun_induction Spells nodes messages <;> simp_all [Spells]

theorem routing_spells : Spells (messages.map routing) messages := by
  induction messages <;> simp_all [Spells, routing, Node.matches]

theorem chain_is_a_line (childless : leaf.children = []) :
    [chain messages leaf] = line (messages.map routing ++ [leaf]) := by
  induction messages with
  | nil => cases leaf; simp_all [chain, line]
  | cons message rest ih => simp [chain, line, routing, ih]

theorem generations_of_line : generations (line nodes) = nodes.filterMap (·.generation) := by
  induction nodes with
  | nil => simp [line]
  | cons node _ ih => cases h : node.generation <;> simp [line, ih, h]

theorem placed_under_a_line (rest) (childless : leaf.children = []) (h : Spells nodes messages)
    (top : Node) (tree_with) :
    placed_at T leaf (descend { top with children := line nodes } (messages ++ rest) tree_with) =
      (tree_with { top with children := line (nodes ++ (rest.map routing ++ [leaf])) }, none) := by
  fun_induction Spells nodes messages generalizing top tree_with
  case case1 =>
    rw [nil_append, nil_append, ← chain_is_a_line childless]
    cases rest <;> simp [placed_at, descend, line, first_that, merge_rewrite, attach]
  case case2 node nodes message messages ih =>
    have found : Node.matches { node with children := line nodes } message := h.1
    simp only [cons_append, descend, line, first_that, found, if_true]
    exact ih h.2 node _
  case case3 => cases h

theorem chain_stays_a_line (session : Session) (h : each_continues_the_last (call :: turns))
    (is_line : session.root.children = line nodes) (spells : Spells nodes messages)
    (begins : messages <+: call.prompt_messages) :
    ∃ all, ((call :: turns).foldl (store T) session).root.children = line all ∧
      ((call :: turns).foldl (store T) session).merges = session.merges ∧
      (all.filterMap (·.generation)).map (·.turn) =
        (nodes.filterMap (·.generation)).map (·.turn) ++ (call :: turns).map (·.turn) := by
  have step {session : Session} {call : Call} {nodes messages rest} (is_line : session.root.children = line nodes)
      (spells : Spells nodes messages) (history : messages ++ rest = call.prompt_messages) :
      (store T session call).root.children =
        line (nodes ++ (rest.map routing ++ [leaf_of call (session.turn_count + 1)])) ∧
      (store T session call).merges = session.merges := by
    have := placed_under_a_line (T := T) (leaf := leaf_of call (session.turn_count + 1)) rest rfl spells session.root id
    have root : { session.root with children := line nodes } = session.root := by
      rw [← is_line]; cases session.root; rfl
    rw [root, history] at this
    simp [store_eq, this]
  induction turns generalizing call session nodes messages with
  | nil =>
    obtain ⟨rest, history⟩ := begins
    exact ⟨_, (step is_line spells history).1, (step is_line spells history).2, by
      simp [routing, leaf_of, Function.comp_def]⟩
  | cons next later ih =>
    obtain ⟨rest, history⟩ := begins
    obtain ⟨⟨reply, replied, role, echoed⟩, -, others⟩ := h
    obtain ⟨longer, same_merges⟩ := step is_line spells history
    obtain ⟨all, is_line, merges, kept⟩ := ih (messages := messages ++ (rest ++ [reply])) _ others longer
      (spells.append (routing_spells.append (by simp [Spells, Node.matches, leaf_of, replied, role])))
      (by rwa [← append_assoc, history])
    exact ⟨all, is_line, merges.trans same_merges, by rw [kept]; simp [routing, leaf_of, Function.comp_def]⟩

theorem stored_chain (T) (h : each_continues_the_last turns) :
    ∃ nodes, (stored T turns).root.children = line nodes ∧ (stored T turns).merges = [] ∧
      (generations (line nodes)).map (·.turn) = turns.map (·.turn) := by
  cases turns with
  | nil => exact ⟨[], rfl, rfl, by simp [line]⟩
  | cons call _ =>
    simpa only [generations_of_line, filterMap_nil, map_nil, nil_append, stored] using
      chain_stays_a_line (nodes := []) (messages := []) {} h rfl trivial nil_prefix

def Extends (earlier later : TurnRecord) : Prop :=
  earlier.tokens <+: later.prompt_ids

theorem chain_extends (h : each_continues_the_last turns) : (turns.map (·.turn)).Pairwise Extends := by
  fun_induction each_continues_the_last turns
  case case1 earlier later rest ih =>
    have others := ih h.2.2
    refine pairwise_cons.2 ⟨forall_mem_cons.2 ⟨h.2.1, fun turn among => ?_⟩, others⟩
    exact (h.2.1.trans (prompt_begins_tokens _)).trans ((pairwise_cons.1 others).1 turn among)
  case case2 turns short =>
    match turns with
    | [] | [_] => simp
    | _ :: _ :: _ => exact (short _ _ _ rfl).elim

theorem paths_of_a_chain_extend (h : each_continues_the_last turns) :
    ∀ path ∈ paths (stored T turns), path.turns.Pairwise fun a b => Extends a.turn b.turn := by
  obtain ⟨nodes, is_line, -, kept⟩ := stored_chain T h
  intro path among
  have within := (paths_lie_in_the_tree _ _ (path_ends_in_a_leaf among)).map (·.turn)
  rw [is_line, kept, map_map] at within
  exact pairwise_map.1 ((chain_extends h).sublist within)

theorem line_has_one_leaf : (down_to_leaves (line nodes)).length ≤ 1 := by
  induction nodes with
  | nil => simp [line]
  | cons node _ ih => simp [line, down_to_leaves_cons]; split <;> simp [ih]

theorem one_piece {turns : List Turn} (h : turns.Pairwise fun a b => Extends a.turn b.turn) (some : turns ≠ []) :
    split_at_forks T turns = [turns] := by
  induction turns with
  | nil => contradiction
  | cons first rest ih => cases rest <;> simp_all [split_at_forks, classify, Extends]

theorem chain_has_one_run (h : each_continues_the_last turns) : (every_run T (stored T turns)).length ≤ 1 := by
  obtain ⟨nodes, is_line, -⟩ := stored_chain T h
  have one_path : ((paths (stored T turns)).map (·.turns)).length ≤ 1 := by
    simpa [paths, is_line] using line_has_one_leaf
  have clean := paths_of_a_chain_extend (T := T) h
  rw [every_run]
  match paths (stored T turns), one_path, clean with
  | [], _, _ => simp
  | [path], _, clean =>
    by_cases empty : path.turns = []
    · simp [runs, empty, split_at_forks]
    · simp [runs, one_piece (clean path mem_cons_self) empty]

theorem last_is_longest {last} (h : each_continues_the_last turns) (is_last : turns.getLast? = some last) :
    ∀ call ∈ turns, call.turn.tokens.length ≤ last.turn.tokens.length := by
  obtain ⟨earlier, rfl⟩ := getLast?_eq_some_iff.1 is_last
  have := (pairwise_append.1 (pairwise_map.1 (chain_extends h))).2.2
  refine forall_mem_append.2 ⟨fun call among => ?_, by simp⟩
  exact (IsPrefix.trans (this call among last mem_cons_self) (prompt_begins_tokens _)).length_le

end Trajspec
