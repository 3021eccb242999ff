import Trajspec.Json
/-! What a map holds after a key is set or removed. -/
namespace Trajspec

variable {α : Type} (map : Map α) (key other : String) (value : α)

@[simp] theorem lookup_with_key :
    (map.with_key key value).lookup other = if other = key then some value else map.lookup other := by
  fun_induction Map.with_key map key value <;> grind

@[simp] theorem lookup_without_key :
    (map.without_key key).lookup other = if other = key then none else map.lookup other := by
  induction map <;> grind [Map.without_key]

@[simp] theorem field_with_key (object : JsonObject) (value : Json) :
    JsonObject.field (object.with_key key value) other = if other = key then value else object.field other := by
  grind [JsonObject.field, lookup_with_key]

end Trajspec
