import Program.Writing
import Trajspec.Operations
/-! # The model's answers, as chapter 10 writes them -/
namespace Program.Write
open Trajspec

def number : Number → String
  | .finite value => decimal value
  | .infinity => "Infinity"
  | .minus_infinity => "-Infinity"
  | .nan => "NaN"

def sample (sample : Sample) : String := fields [
  ("index", json sample.index),
  ("group_index", json sample.group_index),
  ("rollout_id", json sample.rollout_id),
  ("prompt", json sample.prompt),
  ("label", json sample.label),
  ("tokens", list toString sample.tokens),
  ("response_length", toString sample.response_length),
  ("loss_mask", list toString sample.loss_mask),
  ("rollout_log_probs", list number sample.rollout_log_probs),
  ("channels", map (list json) sample.channels),
  ("reward", number sample.reward),
  ("status", string sample.status),
  ("remove_sample", toString sample.remove_sample),
  ("metadata", object sample.metadata)]

def fate (fate : Fate) : String := fields [
  ("turn_index", toString fate.turn_index),
  ("sampled", toString fate.turn.output_ids.length),
  ("trained", toString fate.trained),
  ("masked", toString fate.masked),
  ("rewrite", toString fate.rewrite),
  ("realign", toString fate.realign),
  ("cut", toString fate.cut),
  ("caused_by", or_null toString fate.caused_by)]

def node (entry : TreeEntry) : String := fields [
  ("parent", or_null toString entry.parent),
  ("role", json entry.role),
  ("message", or_null object entry.message),
  ("turn_index", or_null toString entry.turn_index),
  ("metadata", object entry.metadata)]

def answer : Answer → String
  | .nothing => fields []
  | .rejected => fields [("rejected", "true")]
  | .samples samples fates =>
    fields [("samples", list sample samples), ("fates", list fate (fates.mergeSort (·.turn_index ≤ ·.turn_index)))]
  | .status has_session turn_count =>
    fields [("has_session", toString has_session), ("turn_count", toString turn_count)]
  | .nodes nodes => fields [("nodes", list node nodes)]

end Program.Write
