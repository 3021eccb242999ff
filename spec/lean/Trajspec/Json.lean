/-!
# JSON values, and maps with string keys

A map keeps its keys sorted, and a number is a fraction in lowest terms. So each JSON value has one form here, and
Lean's `=` is the message equality of chapter 1.
-/
namespace Trajspec

abbrev Map (α : Type) := List (String × α)

def Map.with_key {α : Type} (map : Map α) (key : String) (value : α) : Map α :=
  match map with
  | [] => [(key, value)]
  | (first, its_value) :: rest =>
    if key = first then (key, value) :: rest
    else if key < first then (key, value) :: map
    else (first, its_value) :: Map.with_key rest key value

def Map.without_key {α : Type} (map : Map α) (key : String) : Map α :=
  map.filter fun (other, _) => other != key

inductive Json where
  | null
  | bool (value : Bool)
  | number (value : Rat)
  | string (value : String)
  | array (items : List Json)
  | object (entries : List (String × Json))
  deriving Inhabited

abbrev JsonObject := Map Json

/-- The value under a key, or null. -/
def JsonObject.field (object : JsonObject) (key : String) : Json :=
  (object.lookup key).getD .null

/-! Lean cannot derive a test of equality for a type that holds lists of itself, so here is one. -/

mutual
  def Json.equals : Json → Json → Bool
    | .null, .null => true
    | .bool a, .bool b => a = b
    | .number a, .number b => a = b
    | .string a, .string b => a = b
    | .array a, .array b => Json.items_equal a b
    | .object a, .object b => Json.entries_equal a b
    | _, _ => false

  def Json.items_equal : List Json → List Json → Bool
    | [], [] => true
    | a :: as, b :: bs => a.equals b && Json.items_equal as bs
    | _, _ => false

  def Json.entries_equal : List (String × Json) → List (String × Json) → Bool
    | [], [] => true
    | (key, a) :: as, (other, b) :: bs => key = other && a.equals b && Json.entries_equal as bs
    | _, _ => false
end

theorem Json.equals_iff (a b : Json) : a.equals b ↔ a = b := by
  induction a using Json.rec
    (motive_2 := fun as => ∀ bs, Json.items_equal as bs ↔ as = bs)
    (motive_3 := fun as => ∀ bs, Json.entries_equal as bs ↔ as = bs)
    (motive_4 := fun entry => ∀ b, entry.2.equals b ↔ entry.2 = b)
    generalizing b
  all_goals first
    | (cases b <;> simp_all [Json.equals]; done)
    | (rename_i bs; cases bs <;> simp_all [Json.items_equal, Json.entries_equal, Prod.ext_iff]; done)
    | simp_all

instance : DecidableEq Json := fun a b => decidable_of_iff _ (a.equals_iff b)

end Trajspec
