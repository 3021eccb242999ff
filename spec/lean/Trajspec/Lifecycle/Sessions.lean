import Trajspec.Lifecycle.Requests
/-! # Chapter 9: a session's way. Opened, closed to new requests, waited for, and then exported or dropped -/
namespace Trajspec.Lifecycle

def open_session (gateway : Gateway) (opening : Open) : Step :=
  let { sid, sampling_defaults, max_context_tokens } := opening
  match (gateway.session sid).phase with
  | .new => { gateway := gateway.with_session sid { phase := .open, sampling_defaults, max_context_tokens } }
  | .open | .closing => { gateway, effects := [.Reject] }
  | .closed => { gateway }

def close (gateway : Gateway) (closer : Close) : Step :=
  let session := gateway.session closer.sid
  if session.has_begun_to_close then { gateway, effects := [.Return closer.id [] []] }
  else { gateway := gateway.with_session closer.sid { session with phase := .closing, closer } }

/-- Seconds from `Close` to `TimeOut`. Whoever runs the model keeps the clock. -/
def wait_timeout (closer : Close) : Rat :=
  closer.wait_timeout.getD 5

def time_out (gateway : Gateway) (closer : Close) : Step :=
  let flights := gateway.flights_of closer.sid
  { gateway := gateway.without flights, effects := flights.flatMap (give_up · none) }

def response_text (gateway : Gateway) (sample : Sample) : String :=
  gateway.decode (sample.tokens.drop (sample.tokens.length - sample.response_length))

def end_wait (gateway : Gateway) (closer : Close) : Step :=
  let closed := gateway.with_session closer.sid { phase := .closed }
  match closer.export with
  | none =>
    { gateway := closed.with_manager (drop_session gateway.manager closer.sid), effects := [.Return closer.id [] []] }
  | some request =>
    let budget := (gateway.session closer.sid).max_context_tokens
    let result := get_trajectory gateway.manager closer.sid { request with max_sample_tokens := budget }
    { gateway := closed.with_manager result.manager
      effects := [.Return closer.id result.samples (result.samples.map (response_text gateway))] }

end Trajspec.Lifecycle
