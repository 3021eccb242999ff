import Trajspec.Operations
/-!
# Chapter 7: what the laws say

A law is a claim about an `Exported`, which any manager can give. `Theorems/Laws.lean` proves each for the model.
-/
namespace Trajspec

/-! ## An export, as its caller sees it -/

def Call.is_valid (call : Call) : Bool :=
  call.prompt_messages ≠ [] ∧ call.turn.logprobs_line_up

/-- The valid calls to a session since its last export or drop, in order of arrival. -/
def turns_of (sid : String) (operations : List Operation) : List Call :=
  operations.foldl (init := []) fun turns operation =>
    match operation with
    | .record_turn named call => if named = sid ∧ call.is_valid then turns ++ [call] else turns
    | .get_trajectory named _ | .drop_session named => if named = sid then [] else turns
    | .status _ | .tree _ => turns

structure Exported where
  turns : List Call
  request : ExportRequest
  samples : List Sample

/-- What the model exports after any operations, with any `fork_threshold_tokens`. -/
def export_after (setting : Option Int) (operations : List Operation) (sid : String) (request : ExportRequest) :
    Exported where
  turns := turns_of sid operations
  request := request
  samples := (get_trajectory (manager_after setting operations) sid request).samples

/-! ## Steps -/

structure TokenStep where
  context : List Token
  token : Option Token
  logprob : Option Number
  channel : String → Option Json

def positions_of {α : Type} [DecidableEq α] (wanted : α) (items : List α) : List Nat :=
  (List.range items.length).filter fun position => items[position]? = some wanted

def TurnRecord.step (turn : TurnRecord) (j : Nat) : TokenStep where
  context := turn.prompt_ids ++ turn.output_ids.take j
  token := turn.output_ids[j]?
  logprob := if turn.logprobs_line_up then turn.output_log_probs[j]? else none
  channel name := (turn.channel name)[j]?

def TurnRecord.steps (turn : TurnRecord) : List TokenStep :=
  (positions_of true turn.mask).map turn.step

def Sample.step (sample : Sample) (i : Nat) : TokenStep :=
  let position := sample.tokens.length - sample.loss_mask.length + i
  { context := sample.tokens.take position
    token := sample.tokens[position]?
    logprob := sample.rollout_log_probs[i]?
    channel name := (sample.channels.lookup name).bind (·[i]?) }

def Sample.steps (sample : Sample) : List TokenStep :=
  if sample.remove_sample ∨ sample.status = "aborted" then []
  else (positions_of 1 sample.loss_mask).map sample.step

def Exported.sampled (exported : Exported) : List TokenStep :=
  exported.turns.flatMap (·.turn.steps)

def Exported.trained (exported : Exported) : List TokenStep :=
  exported.samples.flatMap (·.steps)

def TokenStep.matches (sampled trained : TokenStep) : Prop :=
  trained.context = sampled.context ∧
  trained.token = sampled.token ∧
  (∀ value, sampled.logprob = some value → trained.logprob = some value) ∧
  (∀ name value, sampled.channel name = some value → trained.channel name = some value)

/-- Pairs of a sampled step and a trained step that it matches. Each step is in one pair, or is left over. -/
structure Backing (sampled trained : List TokenStep) where
  pairs : List (TokenStep × TokenStep)
  untrained : List TokenStep
  unbacked : List TokenStep
  each_matches : ∀ pair ∈ pairs, pair.1.matches pair.2
  all_sampled : (pairs.map (·.1) ++ untrained).Perm sampled
  all_trained : (pairs.map (·.2) ++ unbacked).Perm trained

def Exported.trains_everything (exported : Exported) : Prop :=
  ∃ backing : Backing exported.sampled exported.trained, backing.untrained = []

/-! ## Clean chains -/

def stopped_normally (turn : TurnRecord) : Prop :=
  turn.finish_reason.toLower ∉ ["length", "max_tokens", "abort", "aborted", "error", "content_filter"]

def fits_the_cap (request : ExportRequest) (tokens : List Token) : Prop :=
  request.max_sample_tokens = 0 ∨ tokens.length ≤ request.max_sample_tokens

def each_continues_the_last : List Call → Prop
  | earlier :: later :: rest =>
    (∃ reply, earlier.response_message = some reply ∧ reply.field "role" = assistant ∧
      earlier.prompt_messages ++ [reply] <+: later.prompt_messages) ∧
    earlier.turn.tokens <+: later.turn.prompt_ids ∧
    each_continues_the_last (later :: rest)
  | _ => True

def Exported.is_clean_chain (exported : Exported) : Prop :=
  each_continues_the_last exported.turns ∧
  (∀ call ∈ exported.turns, stopped_normally call.turn) ∧
  (∀ last, exported.turns.getLast? = some last → fits_the_cap exported.request last.turn.tokens)

/-! ## The laws -/

def shape (exported : Exported) : Prop :=
  ∀ sample ∈ exported.samples,
    sample.response_length = sample.loss_mask.length ∧
    sample.loss_mask.length ≤ sample.tokens.length ∧
    sample.rollout_log_probs.length = sample.loss_mask.length ∧
    (∀ name values, (name, values) ∈ sample.channels → values.length = sample.loss_mask.length) ∧
    (∀ item ∈ sample.loss_mask, item = 0 ∨ item = 1) ∧
    fits_the_cap exported.request sample.tokens

def faithful (exported : Exported) : Prop :=
  ∀ trained ∈ exported.trained, ∃ sampled ∈ exported.sampled, sampled.matches trained

def once (exported : Exported) : Prop :=
  ∃ backing : Backing exported.sampled exported.trained,
    ∀ trained ∈ backing.unbacked, ¬ ∃ sampled ∈ exported.sampled, sampled.matches trained

def complete (exported : Exported) : Prop :=
  exported.is_clean_chain → exported.trains_everything

def final (exported : Exported) : Prop :=
  ∀ last, exported.turns.getLast? = some last →
    stopped_normally last.turn → fits_the_cap exported.request last.turn.tokens →
    ∀ sampled ∈ last.turn.steps, ∃ trained ∈ exported.trained, sampled.matches trained

def rewarded (exported : Exported) : Prop :=
  exported.samples ≠ [] →
    ∃ (reward : Rat) (rewards : List Rat),
      exported.request.reward = .finite reward ∧
      exported.samples.map (·.reward) = rewards.map .finite ∧
      (reward ∈ rewards ∨ rewards.sum = reward)

def attributed (exported : Exported) : Prop :=
  let base := exported.request.base_sample
  ∃ group_index rollout_id,
    (∀ sample ∈ exported.samples, sample.group_index = group_index ∧ sample.rollout_id = rollout_id) ∧
    (base.group_index ≠ .null → group_index = base.group_index) ∧
    (base.rollout_id ≠ .null → rollout_id = base.rollout_id) ∧
    (base.index ≠ .null → 1 < exported.samples.length → rollout_id ≠ .null)

/-! ## Valid sessions -/

/-- These siblings and every node below them. -/
def with_all_below : List Node → List Node
  | [] => []
  | node@{ children, .. } :: younger => node :: with_all_below children ++ with_all_below younger

def generations (siblings : List Node) : List Generation :=
  (with_all_below siblings).filterMap (·.generation)

def numbered (turns : List Call) : List Generation :=
  (turns.zipIdx 1).map fun (call, turn_index) => { turn_index, turn := call.turn }

def Node.is_valid (node : Node) : Prop :=
  match node.generation with
  | none => node.children ≠ []
  | some own => node.role = assistant ∧ ∀ below ∈ generations node.children, own.turn_index < below.turn_index

structure Session.is_valid_for (session : Session) (turns : List Call) : Prop where
  root : session.root.generation = none
  nodes : ∀ node ∈ with_all_below session.root.children, node.is_valid
  count : session.turn_count = turns.length
  places : (generations session.root.children ++ session.merges.map (·.generation)).Perm (numbered turns)
  logprobs : ∀ call ∈ turns, call.turn.logprobs_line_up

/-- The steps of its turn that a fate counts as trained. -/
def Fate.trained_steps (fate : Fate) : List TokenStep :=
  fate.turn.steps.take fate.trained

end Trajspec
