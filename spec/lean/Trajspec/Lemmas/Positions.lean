import Trajspec.Laws
/-! Where an item stands in a list. -/
namespace Trajspec
open List

variable {α : Type} [DecidableEq α] {wanted : α} {items : List α}

@[simp] theorem mem_positions_of {position : Nat} :
    position ∈ positions_of wanted items ↔ items[position]? = some wanted := by
  grind [positions_of]

@[simp] theorem positions_of_nil : positions_of wanted [] = [] := rfl

theorem positions_of_cons (first : α) : positions_of wanted (first :: items) =
    (if first = wanted then [0] else []) ++ (positions_of wanted items).map (· + 1) := by
  simp only [positions_of, length_cons, range_succ_eq_map, filter_cons, filter_map]
  split <;> simp_all [Function.comp_def]

theorem positions_of_append (more : List α) : positions_of wanted (items ++ more) =
    positions_of wanted items ++ (positions_of wanted more).map (· + items.length) := by
  induction items <;> simp_all [positions_of_cons, Function.comp_def, Nat.add_assoc]

theorem positions_of_eq_nil : positions_of wanted items = [] ↔ wanted ∉ items := by
  simp [eq_nil_iff_forall_not_mem, mem_iff_getElem? (l := items)]

theorem length_positions_of : (positions_of wanted items).length = items.count wanted := by
  induction items <;> grind [positions_of_cons, positions_of_nil]

theorem positions_of_take (count : Nat) :
    positions_of wanted (items.take count) = (positions_of wanted items).filter (· < count) := by
  induction items generalizing count with
  | nil => simp
  | cons first items ih =>
    cases count <;> by_cases first = wanted <;> simp_all [positions_of_cons, filter_map, Function.comp_def]

theorem positions_of_take_eq_take (count : Nat) :
    positions_of wanted (items.take count) = (positions_of wanted items).take ((items.take count).count wanted) := by
  conv => rhs; arg 2; rw [← take_append_drop count items, positions_of_append]
  rw [take_left' length_positions_of]

end Trajspec
