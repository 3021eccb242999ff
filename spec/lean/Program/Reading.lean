import Program.Parsing
import Trajspec.Json
/-! # From JSON to typed values. What does not fit is an error that names its field -/
namespace Program
open Trajspec

abbrev Reader (α : Type) := Plain → Except String α

namespace Read

def bool : Reader Bool
  | .bool value => pure value
  | _ => throw "expected a boolean"

def string : Reader String
  | .string value => pure value
  | _ => throw "expected a string"

def int : Reader Int
  | .number value => if value.den = 1 then pure value.num else throw "expected an integer"
  | _ => throw "expected an integer"

def nat : Reader Nat := fun plain => do
  let .ofNat value ← int plain | throw "must not be negative"
  pure value

def or_null {α : Type} (read : Reader α) : Reader (Option α)
  | .null => pure none
  | plain => some <$> read plain

def list {α : Type} (read : Reader α) : Reader (List α)
  | .array items => items.mapM read
  | _ => throw "expected an array"

private def under {α : Type} (key : String) (result : Except String α) : Except String α :=
  result.mapError (s!"{key}: {·}")

def map {α : Type} (read : Reader α) : Reader (Map α)
  | .object entries => entries.foldlM (init := []) fun map (key, value) => map.with_key key <$> under key (read value)
  | _ => throw "expected an object"

partial def json : Reader Json
  | .null => pure .null
  | .bool value => pure (.bool value)
  | .number value => pure (.number value)
  | .infinity | .minus_infinity | .nan => throw "expected a finite number"
  | .string value => pure (.string value)
  | plain@(.array _) => .array <$> list json plain
  | plain@(.object _) => .object <$> map json plain

def object : Reader JsonObject :=
  map json

end Read

/-- A field is required, unless it has a default. -/
def Plain.field {α : Type} (plain : Plain) (key : String) (read : Reader α) (default : Option α := none) :
    Except String α := do
  let .object entries := plain | throw "expected an object"
  match entries.reverse.lookup key, default with
  | some value, _ => Read.under key (read value)
  | none, some value => pure value
  | none, none => throw s!"{key}: missing"

/-- A field that may be null or left out. -/
def Plain.optional {α : Type} (plain : Plain) (key : String) (read : Reader α) : Except String (Option α) :=
  plain.field key (Read.or_null read) (some none)

end Program
