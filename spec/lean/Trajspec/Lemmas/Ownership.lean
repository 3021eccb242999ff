import Trajspec.Lemmas.Runs
import Trajspec.Lemmas.Trees
/-! Each turn of a valid session is owned by one path or was merged away, and so it has one fate. -/
namespace Trajspec
open List

variable {T cap : Nat} {session : Session} {turns : List Call} {node : Node} {younger : List Node} {path : Path}

@[simp] theorem down_to_leaves_nil : down_to_leaves [] = [] := by simp [down_to_leaves]

theorem down_to_leaves_cons : down_to_leaves (node :: younger) =
    (if node.children = [] then [[]] else down_to_leaves node.children).map
      (node.generation.toList.map (⟨·, node.message⟩) ++ ·) ++ down_to_leaves younger := by
  cases node; simp [down_to_leaves]

theorem some_leaf (siblings) (h : siblings ≠ []) : down_to_leaves siblings ≠ [] := by
  induction siblings using siblings_induction with
  | nil => contradiction
  | cons node younger below _ => by_cases node.children = [] <;> simp_all [down_to_leaves_cons]

theorem paths_lie_in_the_tree (siblings) :
    ∀ turns ∈ down_to_leaves siblings, turns.map (·.toGeneration) <+ generations siblings := by
  induction siblings using siblings_induction with
  | nil => simp
  | cons node younger below beside =>
    simp only [down_to_leaves_cons, generations_cons, mem_append, mem_map]
    rintro turns (⟨lower, among, rfl⟩ | among)
    · refine Sublist.trans ?_ (sublist_append_left _ _)
      split at among <;> simp_all [Function.comp_def]
    · exact (beside turns among).trans (sublist_append_right _ _)

theorem paths_cover_the_tree (siblings) :
    ∀ one ∈ generations siblings, ∃ turns ∈ down_to_leaves siblings, one ∈ turns.map (·.toGeneration) := by
  induction siblings using siblings_induction with
  | nil => simp
  | cons node younger below beside =>
    simp only [down_to_leaves_cons, generations_cons, mem_append]
    rintro one ((own | lower) | other)
    · have : (if node.children = [] then [[]] else down_to_leaves node.children) ≠ [] := by
        split <;> simp [some_leaf, *]
      obtain ⟨turns, among⟩ := exists_mem_of_ne_nil _ this
      exact ⟨_, .inl (mem_map_of_mem among), by simp_all⟩
    · obtain ⟨turns, among, on_it⟩ := below one lower
      have : node.children ≠ [] := by rintro empty; simp [empty] at lower
      exact ⟨_, .inl (mem_map_of_mem (by rwa [if_neg this])), by rw [map_append]; exact mem_append_right _ on_it⟩
    · obtain ⟨turns, among, on_it⟩ := beside one other
      exact ⟨turns, .inr among, on_it⟩

theorem indexes_grow_downwards (siblings) (valid : ∀ node ∈ with_all_below siblings, node.is_valid) :
    ∀ turns ∈ down_to_leaves siblings, turns.Pairwise (·.turn_index < ·.turn_index) := by
  induction siblings using siblings_induction with
  | nil => simp
  | cons node younger below beside =>
    rw [with_all_below_cons] at valid
    simp only [down_to_leaves_cons, mem_append, mem_map]
    rintro turns (⟨lower, among, rfl⟩ | among)
    · split at among
      · cases node.generation <;> simp_all
      · have grow := below (by grind) lower among
        have under := (paths_lie_in_the_tree _ lower among).subset
        have own := valid node mem_cons_self
        unfold Node.is_valid at own
        cases generated : node.generation <;> simp only [generated] at own
        · simpa using grow
        · exact pairwise_cons.2 ⟨fun one h => own.2 _ (under (mem_map_of_mem h)), grow⟩
    · exact beside (by grind) turns among

@[simp] theorem one_after_another_turns (earlier all) : (one_after_another earlier all).map (·.turns) = all := by
  induction all generalizing earlier <;> simp_all [one_after_another]

theorem path_ends_in_a_leaf (h : path ∈ paths session) : path.turns ∈ down_to_leaves session.root.children := by
  simpa [paths] using mem_map_of_mem (f := (·.turns)) h

def owned_by (path : Path) : List Generation :=
  (path.turns.filter (owns path)).map (·.toGeneration)

/-- Among paths on which an index names one generation, each generation has one owner. -/
theorem count_owned (one : Generation) (earlier all)
    (no_repeats : ∀ turns ∈ all, (turns.map Turn.toGeneration).Nodup)
    (named : ∀ turns ∈ all, ∀ turn ∈ turns, turn.turn_index = one.turn_index → turn.toGeneration = one) :
    ((one_after_another earlier all).flatMap owned_by).count one =
      if one.turn_index ∉ earlier ∧ ∃ turns ∈ all, one ∈ turns.map (·.toGeneration) then 1 else 0 := by
  induction all generalizing earlier with
  | nil => simp [one_after_another]
  | cons turns later ih =>
    have once : (owned_by ⟨turns, earlier⟩).Nodup := (no_repeats turns mem_cons_self).sublist (filter_sublist.map _)
    have owned : one ∈ owned_by ⟨turns, earlier⟩ ↔ one.turn_index ∉ earlier ∧ one ∈ turns.map (·.toGeneration) := by
      simp only [owned_by, owns, mem_map, mem_filter]; grind
    have seen : one.turn_index ∈ turns.map (·.turn_index) ↔ one ∈ turns.map (·.toGeneration) := by
      have := named turns mem_cons_self
      simp only [mem_map]; grind
    rw [one_after_another, flatMap_cons, count_append, once.count,
      ih _ (fun _ h => no_repeats _ (.tail _ h)) fun _ h => named _ (.tail _ h)]
    simp only [owned, mem_append, seen, mem_cons, exists_eq_or_imp]
    by_cases one.turn_index ∈ earlier <;> by_cases one ∈ turns.map (·.toGeneration) <;> simp [*, -mem_map]

theorem eq_of_same_key {α : Type} {key : α → Nat} {items : List α} (h : (items.map key).Nodup) :
    ∀ a ∈ items, ∀ b ∈ items, key a = key b → a = b := by
  induction items <;> grind

theorem owned_once (valid : session.is_valid_for turns) :
    (paths session).flatMap owned_by ~ generations session.root.children := by
  have differ := valid.indexes_differ
  have no_repeats : (generations session.root.children).Nodup := Pairwise.of_map _ (by grind) differ
  have within := paths_lie_in_the_tree session.root.children
  refine perm_iff_count.2 fun one => ?_
  by_cases in_tree : one ∈ generations session.root.children
  · rw [paths, count_owned one [] _ (fun turns h => no_repeats.sublist (within turns h))
      (fun turns h turn on_it => eq_of_same_key differ _ ((within turns h).subset (mem_map_of_mem on_it)) _ in_tree),
      if_pos ⟨not_mem_nil, paths_cover_the_tree _ one in_tree⟩, no_repeats.count, if_pos in_tree]
  · rw [count_eq_zero_of_not_mem in_tree, count_eq_zero, mem_flatMap]
    rintro ⟨path, among, owned⟩
    exact in_tree (((filter_sublist.map _).trans (within _ (path_ends_in_a_leaf among))).subset owned)

theorem decided_are_owned (run : Run) :
    (decided_in T cap run).map (·.toGeneration) = (run.turns.filter (owns run.path)).map (·.toGeneration) := by
  have same (owned realigner) : (fate_on_its_path cap owned realigner).toGeneration = owned := by
    cases realigner <;> rfl
  unfold decided_in
  induction run.turns <;> grind [with_realigner]

theorem one_fate_each (valid : session.is_valid_for turns) :
    (fates T cap session).map (·.toGeneration) ~ numbered turns := by
  have on_paths : ((every_run T session).flatMap (decided_in T cap)).map (·.toGeneration) =
      (paths session).flatMap owned_by := by
    simp only [every_run, map_flatMap, flatMap_assoc, decided_are_owned, runs, flatMap_map]
    congr; funext path
    rw [owned_by]; conv => rhs; rw [← pieces_make_the_path (T := T) (turns := path.turns)]
    simp [flatMap_def, filter_flatten, Function.comp_def]
  rw [fates, map_append, on_paths, map_map]
  exact perm_append_comm.trans (((owned_once valid).append_right _).trans valid.places)

end Trajspec
