import Trajspec.Json
/-! # Chapter 1: values and state -/
namespace Trajspec

/-! ## Values -/

abbrev Token := Nat
abbrev Message := JsonObject

/-- A logprob or a reward. No rule computes with one. -/
inductive Number where
  | finite (value : Rat)
  | infinity
  | minus_infinity
  | nan
  deriving DecidableEq

/-- One generation, as the inference server saw it. -/
structure TurnRecord where
  prompt_ids : List Token
  output_ids : List Token
  finish_reason : String := "stop"
  output_log_probs : List Number := []
  ill_formed : Bool := false
  output_mask : List Bool := []
  channels : Map (List Json) := []
  deriving DecidableEq

def TurnRecord.tokens (turn : TurnRecord) : List Token :=
  turn.prompt_ids ++ turn.output_ids

/-- One item for each output token: the given ones, and `missing` where none are given. -/
def TurnRecord.for_each_output {α : Type} (turn : TurnRecord) (given : List α) (missing : α) : List α :=
  (given.rightpad turn.output_ids.length missing).take turn.output_ids.length

/-- For each output token, whether it is meant to be trained. -/
def TurnRecord.mask (turn : TurnRecord) : List Bool :=
  turn.for_each_output turn.output_mask true

def TurnRecord.channel (turn : TurnRecord) (name : String) : List Json :=
  (turn.channels.lookup name).getD []

/-! ## State -/

def assistant : Json := .string "assistant"

/-- An accepted turn, numbered from 1 within its session. -/
structure Generation where
  turn_index : Nat
  turn : TurnRecord
  deriving DecidableEq

/-- One message. With a generation it can be trained; without, it only routes later histories. -/
structure Node where
  role : Json := .null
  message : Option Message := none
  generation : Option Generation := none
  metadata : JsonObject := []
  children : List Node := []

/-- A generation that left the tree, because the turn `by_turn` rewrote its reply. -/
structure Merge where
  generation : Generation
  by_turn : Nat

structure Session where
  root : Node := {}
  turn_count : Nat := 0
  merges : List Merge := []

structure Manager where
  fork_threshold_tokens : Option Int := none
  sessions : Map Session := []

/-! ## The threshold -/

/-- The length from which an output is long. -/
def threshold (manager : Manager) : Nat :=
  match manager.fork_threshold_tokens with
  | none => 1024
  | some given => (max given 0).toNat

/-! ## Sessions -/

/-- The session, or an empty one. -/
def session_of (manager : Manager) (sid : String) : Session :=
  (manager.sessions.lookup sid).getD {}

def has_session (manager : Manager) (sid : String) : Bool :=
  (manager.sessions.lookup sid).isSome

def turn_count (manager : Manager) (sid : String) : Nat :=
  (session_of manager sid).turn_count

def drop_session (manager : Manager) (sid : String) : Manager :=
  { manager with sessions := manager.sessions.without_key sid }

/-! ## The tree view -/

/-- A node as the view shows it. `parent` is a position in the same view, or none under the root. -/
structure TreeEntry where
  parent : Option Nat
  role : Json
  message : Option Message
  turn_index : Option Nat
  metadata : JsonObject

/-- These siblings and all below them, in depth-first order. The first gets the place `position` in the view. -/
def depth_first (parent : Option Nat) (position : Nat) : List Node → List TreeEntry
  | [] => []
  | { role, message, generation, metadata, children } :: younger =>
    let entry := { parent, role, message, turn_index := generation.map (·.turn_index), metadata }
    let below := depth_first (some position) (position + 1) children
    entry :: below ++ depth_first parent (position + 1 + below.length) younger

def tree (manager : Manager) (sid : String) : List TreeEntry :=
  depth_first none 0 (session_of manager sid).root.children

end Trajspec
