import Trajspec.Json
/-! # From typed values to the text of JSON -/
namespace Program.Write
open Trajspec

/-- Of a string that is `spelled`, as all are that were read from a line. -/
def string (value : String) : String :=
  "\"" ++ value ++ "\""

/-- Of a number that was read from a line: its denominator divides a power of ten, so this is exact. -/
def decimal (value : Rat) : String :=
  let places := value.den.log2
  s!"{value.num * (10 ^ places / value.den : Nat)}e-{places}"

def or_null {α : Type} (write : α → String) (value : Option α) : String :=
  value.elim "null" write

def list {α : Type} (write : α → String) (items : List α) : String :=
  "[" ++ ",".intercalate (items.map write) ++ "]"

def map {α : Type} (write : α → String) (entries : List (String × α)) : String :=
  "{" ++ ",".intercalate (entries.map fun (key, value) => string key ++ ":" ++ write value) ++ "}"

/-- An object whose values are written already. -/
def fields (entries : List (String × String)) : String :=
  map id entries

partial def json : Json → String
  | .null => "null"
  | .bool value => toString value
  | .number value => if value.den = 1 then toString value.num else decimal value
  | .string value => string value
  | .array items => list json items
  | .object entries => map json entries

def object : JsonObject → String :=
  map json

end Program.Write
