import Program.Reading
import Trajspec.Operations
/-! # Chapter 10's lines, as the model's operations -/
namespace Program.Read
open Trajspec

def number : Reader Number
  | .number value => pure (.finite value)
  | .infinity => pure .infinity
  | .minus_infinity => pure .minus_infinity
  | .nan => pure .nan
  | _ => throw "expected a number"

def token : Reader Token := fun plain => do
  let id ← nat plain
  if id >>> 64 = 0 then pure id else throw "an id is too large"

def bit : Reader Bool
  | .bool value => pure value
  | plain => match nat plain with
    | .ok 0 => pure false
    | .ok 1 => pure true
    | _ => throw "expected only 0 and 1"

def identifier : Reader Json
  | .null => pure .null
  | .string value => pure (.string value)
  | plain => (int plain).map (.number ·) |>.mapError fun _ => "expected an integer, a string or null"

def turn : Reader TurnRecord := fun plain => do
  let output_ids ← plain.field "output_ids" (list token)
  let one_for_each {α : Type} (items : List α) : Except String (List α) :=
    if items.length = output_ids.length then pure items else throw "expected one item for each output token"
  let mask : Reader (List Bool) := fun given => do
    let items ← list bit given
    if items.isEmpty then pure [] else one_for_each items
  return {
    output_ids
    prompt_ids := ← plain.field "prompt_ids" (list token)
    finish_reason := ← plain.field "finish_reason" string
    output_log_probs := ← plain.field "output_log_probs" (list number) (some [])
    ill_formed := ← plain.field "ill_formed" bool false
    output_mask := (← plain.optional "output_mask" mask).getD []
    channels := (← plain.optional "channels" (map (list json · >>= one_for_each))).getD [] }

def call : Reader Call := fun line => do
  if (← line.optional "extends" pure).isSome then throw "extends: this program takes whole calls only"
  return {
    turn := ← line.field "turn" turn
    prompt_messages := ← line.field "prompt_messages" (list object)
    response_message := ← line.field "response_message" (or_null object)
    metadata := ← line.optional "metadata" object }

def base_sample : Reader BaseSample := fun plain => do
  let default : BaseSample := {}
  return {
    index := ← plain.field "index" identifier default.index
    group_index := ← plain.field "group_index" identifier default.group_index
    rollout_id := ← plain.field "rollout_id" identifier default.rollout_id
    prompt := ← plain.field "prompt" json default.prompt
    label := ← plain.field "label" json default.label }

def export_request : Reader ExportRequest := fun line => do
  let default : ExportRequest := {}
  return {
    base_sample := ← line.field "base_sample" base_sample
    reward := (← line.field "reward" (or_null number) (some default.reward)).getD .nan
    extra_metadata := ← line.optional "extra_metadata" object
    max_sample_tokens := ← line.field "max_sample_tokens" nat default.max_sample_tokens }

def operation : Reader Operation := fun line => do
  let sid := line.field "sid" string
  match ← line.field "op" string with
  | "record_turn" => return .record_turn (← sid) (← call line)
  | "get_trajectory" => return .get_trajectory (← sid) (← export_request line)
  | "drop_session" => .drop_session <$> sid
  | "status" => .status <$> sid
  | "tree" => .tree <$> sid
  | other => throw s!"op: unknown: {other}"

def version : Reader Nat := fun plain => do
  let given ← nat plain
  if given ∈ [1, 2] then pure given else throw "expected 1 or 2"

end Program.Read
