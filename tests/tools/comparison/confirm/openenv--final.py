"""Without trajspec: OpenEnv leaves out the last call, if it repeats a request whose first answer was continued."""

from openenv.core.harness.capture.contract import to_training_trace
from openenv.core.harness.capture.export import export_session
from openenv.core.harness.capture.graph import TurnNode
from openenv.core.harness.capture.sessions import Session

question, first, more = ({"role": role, "content": "text"} for role in ("user", "assistant", "user"))
calls = [([question], [1], [10]), ([question, first, more], [1, 10, 2], [20]), ([question], [1], [30])]
session = Session("session")
for number, (history, prompt, output) in enumerate(calls):
    tokens = {"prompt_ids": prompt, "sampled_ids": output, "sampled_logprobs": [-0.5], "finish_reason": "stop"}
    session.graph.add_turn(TurnNode(node_id=str(number), request_messages=history, response_message=first, **tokens))
trained = [turn.completion_token_ids for turn in to_training_trace(session.graph, export_session(session)).turns]
assert trained == [[10], [20]]
