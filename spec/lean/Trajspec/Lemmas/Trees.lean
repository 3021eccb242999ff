import Trajspec.Laws
/-! Recording a call changes a tree in one of three ways, and each keeps a session valid. -/
namespace Trajspec
open List

variable {T : Nat} {node leaf : Node} {older younger before after : List Node} {lost : Option Generation}
variable {session : Session} {turns : List Call} {call : Call} {messages : List Message}

/-! ## The nodes and generations of a tree -/

@[simp] theorem with_all_below_nil : with_all_below [] = [] := by simp [with_all_below]

@[simp] theorem with_all_below_cons :
    with_all_below (node :: younger) = node :: (with_all_below node.children ++ with_all_below younger) := by
  cases node; simp [with_all_below]

@[simp] theorem with_all_below_append :
    with_all_below (older ++ younger) = with_all_below older ++ with_all_below younger := by
  induction older <;> simp_all

@[simp] theorem generations_nil : generations [] = [] := by simp [generations]

@[simp] theorem generations_cons :
    generations (node :: younger) = node.generation.toList ++ generations node.children ++ generations younger := by
  cases h : node.generation <;> simp [generations, h]

@[simp] theorem generations_append : generations (older ++ younger) = generations older ++ generations younger := by
  simp [generations]

theorem chain_generations :
    (chain messages leaf).generation.toList ++ generations (chain messages leaf).children = generations [leaf] := by
  induction messages <;> simp_all [chain]

/-- Induction over siblings, and over the children of each. -/
theorem siblings_induction {motive : List Node → Prop} (nil : motive [])
    (cons : ∀ node younger, motive node.children → motive younger → motive (node :: younger)) (siblings) :
    motive siblings :=
  Node.rec_1 (motive_1 := fun node => motive node.children) (fun _ _ _ _ _ below => below) nil cons siblings

/-! ## What `store` does -/

/-- The siblings before and after `leaf` is placed, and the generation that was merged away. -/
inductive Placed (T : Nat) (leaf : Node) : List Node → List Node → Option Generation → Prop
  | attached (siblings rest) : Placed T leaf siblings (siblings ++ [chain rest leaf]) none
  | merged (older old younger lost message rest) :
    old.children = [] → old.generation = some lost → lost.turn.output_ids.length < T →
    Placed T leaf (older ++ old :: younger)
      (older ++ { rewritten old lost message with children := [chain rest leaf] } :: younger) (some lost)
  | deeper (older child younger) {children lost} : Placed T leaf child.children children lost →
    Placed T leaf (older ++ child :: younger) (older ++ { child with children } :: younger) lost

def placed_at (T : Nat) (leaf : Node) (mount : Mount) : Node × Option Generation :=
  match merge_rewrite T mount with
  | none => (attach mount leaf, none)
  | some (merged, lost) => (attach merged leaf, some lost)

theorem store_eq : store T session call =
    let placed := placed_at T (leaf_of call (session.turn_count + 1)) (descend session.root call.prompt_messages)
    ⟨placed.1, session.turn_count + 1, session.merges ++ placed.2.toList.map (⟨·, session.turn_count + 1⟩)⟩ := by
  simp only [store, placed_at]; split <;> simp_all

theorem first_that_splits {passes siblings} (h : first_that passes siblings = some (older, node, younger)) :
    siblings = older ++ node :: younger := by
  fun_induction first_that passes siblings generalizing older <;> grind [Option.map_eq_some_iff]

theorem guard_passes {condition : Prop} [Decidable condition] {done : Unit} :
    guard condition = some done ↔ condition := by
  by_cases condition <;> simp [guard, failure, *]

theorem placed_at_mount (mount : Mount) : ∃ children lost, Placed T leaf mount.node.children children lost ∧
    placed_at T leaf mount = (mount.tree_with { mount.node with children }, lost) := by
  unfold placed_at; split
  next => exact ⟨_, _, .attached _ _, rfl⟩
  next merged lost h =>
    unfold merge_rewrite at h; split at h
    next message rest _ =>
      simp [Option.bind_eq_some_iff, guard_passes] at h
      obtain ⟨-, older, old, younger, found, -, childless, lost, generated, short, rfl, rfl⟩ := h
      rw [first_that_splits found]
      exact ⟨_, _, .merged older old younger _ message rest childless generated short,
        by simp [attach, rewritten, childless]⟩
    next => cases h

theorem placed_by_descending (node history tree_with) : ∃ children lost, Placed T leaf node.children children lost ∧
    placed_at T leaf (descend node history tree_with) = (tree_with { node with children }, lost) := by
  fun_induction descend node history tree_with
  case case3 older child younger found ih =>
    obtain ⟨children, lost, placed, result⟩ := ih
    exact ⟨_, lost, first_that_splits found ▸ .deeper older child younger placed, result⟩
  all_goals exact placed_at_mount ⟨_, _, _⟩

theorem store_places (T : Nat) (session : Session) (call : Call) : ∃ children lost,
    Placed T (leaf_of call (session.turn_count + 1)) session.root.children children lost ∧
    store T session call = ⟨{ session.root with children }, session.turn_count + 1,
      session.merges ++ lost.toList.map (⟨·, session.turn_count + 1⟩)⟩ := by
  obtain ⟨children, lost, placed, result⟩ := placed_by_descending (T := T)
    (leaf := leaf_of call (session.turn_count + 1)) session.root call.prompt_messages id
  exact ⟨children, lost, placed, by simp only [store_eq, result, id]⟩

/-! ## Validity -/

theorem Placed.keeps_generations (h : Placed T leaf before after lost) :
    generations after ++ lost.toList ~ generations before ++ generations [leaf] := by
  refine perm_iff_count.2 fun generation => ?_
  induction h with
  | attached siblings rest => simp [chain_generations]
  | merged older old younger lost message rest childless generated =>
    simp [chain_generations, rewritten, childless, generated, count_cons]; omega
  | deeper older child younger _ ih => simp at ih ⊢; omega

theorem Placed.merges_only_short (h : Placed T leaf before after lost) :
    ∀ generation ∈ lost, generation.turn.output_ids.length < T := by
  induction h <;> simp_all

theorem Placed.merges_only_old (h : Placed T leaf before after lost) :
    ∀ generation ∈ lost, generation ∈ generations before := by
  induction h <;> simp_all

theorem chain_is_valid (turn_index) :
    ∀ node ∈ with_all_below [chain messages (leaf_of call turn_index)], node.is_valid := by
  induction messages with
  | nil => simp [chain, leaf_of, Node.is_valid]
  | cons message rest ih => simpa [chain, Node.is_valid] using ih

theorem Placed.keeps_nodes_valid {turn_index} (h : Placed T (leaf_of call turn_index) before after lost)
    (valid : ∀ node ∈ with_all_below before, node.is_valid)
    (newest : ∀ generation ∈ generations before, generation.turn_index < turn_index) :
    ∀ node ∈ with_all_below after, node.is_valid := by
  induction h with
  | attached siblings rest => have := @chain_is_valid call rest turn_index; grind [with_all_below_append]
  | merged older old younger lost message rest =>
    have := @chain_is_valid call rest turn_index
    have : Node.is_valid { rewritten old lost message with children := [chain rest (leaf_of call turn_index)] } := by
      simp [Node.is_valid, rewritten]
    rw [with_all_below_append, with_all_below_cons] at valid ⊢; grind
  | @deeper older child younger children lost placed ih =>
    rw [with_all_below_append, with_all_below_cons] at valid ⊢
    simp only [generations_append, generations_cons] at newest
    have below := ih (by grind) (by grind)
    have was_valid : child.is_valid := by grind
    have not_empty : children ≠ [] := by generalize child.children = old at placed; cases placed <;> simp
    have old_or_new := fun one (h : one ∈ generations children) => placed.keeps_generations.subset (mem_append_left _ h)
    have : Node.is_valid { child with children } := by
      simp [leaf_of] at old_or_new
      unfold Node.is_valid at was_valid ⊢
      cases generated : child.generation <;> simp_all <;> grind
    grind

theorem numbered_append : numbered (turns ++ [call]) = numbered turns ++ [⟨turns.length + 1, call.turn⟩] := by
  simp [numbered, zipIdx_append, Nat.add_comm]

theorem numbered_indexes : (numbered turns).map (·.turn_index) = range' 1 turns.length := by
  simp [numbered, Function.comp_def, ← zipIdx_map_snd]

theorem numbered_turns : (numbered turns).map (·.turn) = turns.map (·.turn) := by
  conv => rhs; rw [← zipIdx_map_fst 1 turns]
  simp only [numbered, map_map]; rfl

theorem Session.is_valid_for.index_le (valid : session.is_valid_for turns) :
    ∀ generation ∈ generations session.root.children, generation.turn_index ≤ turns.length := by
  intro generation among
  have := mem_map_of_mem (f := (·.turn_index)) (valid.places.subset (mem_append_left _ among))
  rw [numbered_indexes] at this; grind

theorem Session.is_valid_for.indexes_differ (valid : session.is_valid_for turns) :
    ((generations session.root.children).map (·.turn_index)).Nodup := by
  have := (valid.places.map (·.turn_index)).nodup_iff.2 (numbered_indexes ▸ nodup_range' ..)
  exact this.sublist ((sublist_append_left ..).map _)

theorem empty_session_is_valid : Session.is_valid_for {} [] := by
  constructor <;> simp [numbered]

theorem store_keeps_valid (valid : session.is_valid_for turns) (lines_up : call.turn.logprobs_line_up) :
    (store T session call).is_valid_for (turns ++ [call]) := by
  obtain ⟨children, lost, placed, result⟩ := store_places T session call
  rw [result]; rw [valid.count] at placed ⊢
  refine ⟨valid.root, ?_, by simp, perm_iff_count.2 fun generation => ?_, by have := valid.logprobs; grind⟩
  · exact placed.keeps_nodes_valid valid.nodes fun one among => Nat.lt_succ_of_le (valid.index_le one among)
  · have kept := placed.keeps_generations.count_eq generation
    have places := valid.places.count_eq generation
    simp [numbered_append, leaf_of, Function.comp_def] at kept places ⊢; omega

end Trajspec
