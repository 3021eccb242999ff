/-!
# From a line of text to JSON

Lean's own parser cannot read all that the protocol's `loose_json` allows: NaN, the infinities and lone surrogates.
-/
namespace Program

/-- JSON as a line holds it. Each string and key is `spelled`. -/
inductive Plain where
  | null
  | bool (value : Bool)
  | number (value : Rat)
  | infinity
  | minus_infinity
  | nan
  | string (value : String)
  | array (items : List Plain)
  | object (entries : List (String × Plain))
  deriving Inhabited

/--
Adds a code point in the one ASCII spelling that it has here, which is valid between JSON's quotes. A Lean string cannot
hold a lone surrogate, and no rule does more with a string than compare it, so strings stay in this spelling.
-/
def spell (text : String) (point : Nat) : String :=
  let escaped (unit : Nat) := "\\u" ++ String.ofList ((Nat.toDigits 16 unit).leftpad 4 '0')
  if 0x20 ≤ point ∧ point < 0x7f ∧ point ≠ '"'.toNat ∧ point ≠ '\\'.toNat then text.push (.ofNat point)
  else if point < 0x10000 then text ++ escaped point
  else text ++ escaped (0xd800 + (point - 0x10000) / 0x400) ++ escaped (0xdc00 + point % 0x400)

def spelled (text : String) : String :=
  text.foldl (spell · ·.toNat) ""

/-- A parser gives a value and the characters after it, or says what is wrong. -/
private abbrev Result := Except String

private def expected {α : Type} (what : String) (found : List Char) : Result α :=
  throw s!"not JSON: expected {what} at '{String.ofList (found.take 20)}'"

private def hex_digit (char : Char) : Option Nat :=
  "0123456789abcdef".toList.idxOf? char.toLower

private def escapes : List (Char × Char) :=
  [('"', '"'), ('\\', '\\'), ('/', '/'), ('b', '\x08'), ('f', '\x0c'), ('n', '\n'), ('r', '\r'), ('t', '\t')]

/-- From after the opening quote. -/
private def string (text : String) : List Char → Result (String × List Char)
  | '"' :: rest => pure (text, rest)
  | '\\' :: 'u' :: a :: b :: c :: d :: rest =>
    match [a, b, c, d].mapM hex_digit with
    | some digits => string (spell text (digits.foldl (16 * · + ·) 0)) rest
    | none => expected "four hexadecimal digits" [a, b, c, d]
  | '\\' :: char :: rest =>
    match escapes.lookup char with
    | some meant => string (spell text meant.toNat) rest
    | none => expected "an escape" (char :: rest)
  | char :: rest => if char < ' ' then expected "a quote" (char :: rest) else string (spell text char.toNat) rest
  | [] => expected "a quote" []

/-- Appends one digit or more to `value`, and counts them. -/
private def digits (value : Nat) (count : Nat := 0) : List Char → Result ((Nat × Nat) × List Char)
  | char :: rest =>
    if char.isDigit then digits (10 * value + (char.toNat - '0'.toNat)) (count + 1) rest
    else if count = 0 then expected "a digit" (char :: rest)
    else pure ((value, count), char :: rest)
  | [] => if count = 0 then expected "a digit" [] else pure ((value, count), [])

private def exponent (text : List Char) : Result (Int × List Char) := do
  let sign := if text.head? = some '-' then -1 else 1
  let ((value, _), rest) ← digits 0 0 (if text.head? ∈ [some '-', some '+'] then text.tail else text)
  if value > 400 then expected "an exponent that a double can have" text else pure (sign * value, rest)

/-- `1e23` stands for a double, which is another integer than 10²³. Below 2⁵³ no such two can be confused. -/
private def as_double (value : Rat) : Rat :=
  if value < (2 ^ 53 : Nat) then value
  else
    let step : Nat := 2 ^ (value.floor.toNat.log2 - 52)
    let below := (value / step).floor
    let excess := 2 * (value / step - below)
    (if 1 < excess ∨ (excess = 1 ∧ below % 2 = 1) then below + 1 else below : Int) * step

private def unsigned (text : List Char) : Result (Rat × List Char) := do
  let ((whole, _), rest) ← digits 0 0 text
  let ((mantissa, places), rest) ← match rest with
    | '.' :: rest => digits whole 0 rest
    | _ => pure ((whole, 0), rest)
  match rest with
  | 'e' :: rest | 'E' :: rest =>
    let (power, rest) ← exponent rest
    pure (as_double (mantissa * 10 ^ (power - places)), rest)
  | _ => pure (if places = 0 then mantissa else as_double (mkRat mantissa (10 ^ places)), rest)

private def words : List (List Char × Plain) :=
  [("null", .null), ("true", .bool true), ("false", .bool false), ("NaN", .nan), ("Infinity", .infinity),
    ("-Infinity", .minus_infinity)].map fun (word, value) => (word.toList, value)

private def scalar (text : List Char) : Result (Plain × List Char) :=
  match words.find? (·.1.isPrefixOf text), text with
  | some (word, value), _ => pure (value, text.drop word.length)
  | none, '-' :: rest => (unsigned rest).map fun (value, rest) => (.number (-value), rest)
  | none, _ => (unsigned text).map fun (value, rest) => (.number value, rest)

private def trimmed (text : List Char) : List Char :=
  text.dropWhile Char.isWhitespace

/-- From after the opening bracket. -/
private partial def separated {α : Type} (item : List Char → Result (α × List Char)) (closing : Char) (text : List Char)
    (found : List α := []) : Result (List α × List Char) := do
  if found.isEmpty ∧ (trimmed text).head? = some closing then return ([], (trimmed text).tail)
  let (next, rest) ← item text
  match trimmed rest with
  | ',' :: rest => separated item closing rest (next :: found)
  | rest =>
    if rest.head? = some closing then pure ((next :: found).reverse, rest.tail) else expected s!", or {closing}" rest

private def entry (value : List Char → Result (Plain × List Char)) (text : List Char) :
    Result ((String × Plain) × List Char) := do
  let '"' :: rest := trimmed text | expected "a key" text
  let (key, rest) ← string "" rest
  let ':' :: rest := trimmed rest | expected "a colon" rest
  (value rest).map fun (found, rest) => ((key, found), rest)

private partial def value (text : List Char) : Result (Plain × List Char) :=
  match trimmed text with
  | '"' :: rest => (string "" rest).map fun (found, rest) => (.string found, rest)
  | '[' :: rest => (separated value ']' rest).map fun (items, rest) => (.array items, rest)
  | '{' :: rest => (separated (entry value) '}' rest).map fun (entries, rest) => (.object entries, rest)
  | rest => scalar rest

def parse (line : String) : Except String Plain := do
  let (found, rest) ← value line.toList
  if (trimmed rest).isEmpty then pure found else expected "the end of the line" (trimmed rest)

end Program
