"""Without trajspec: OpenEnv drops the last call if it edits the history, repeats a request or alone has no tools."""

from openenv.core.harness.capture.contract import to_training_trace
from openenv.core.harness.capture.export import export_session
from openenv.core.harness.capture.graph import TurnNode
from openenv.core.harness.capture.sessions import Session


def trained(*calls):
    session = Session("session")
    for number, (prompt, output, n_tools) in enumerate(calls):
        tokens = {"prompt_ids": prompt, "sampled_ids": output, "sampled_logprobs": [-0.5], "finish_reason": "stop"}
        session.graph.add_turn(TurnNode(node_id=str(number), n_tools=n_tools, **tokens))
    return [turn.completion_token_ids for turn in to_training_trace(session.graph, export_session(session)).turns]


earlier = ([1], [10], 1), ([1, 10, 2], [20], 1), ([1, 10, 2, 20, 3], [30], 1)
assert trained(*earlier, ([1, 10, 2, 20, 3, 30, 4], [40], 1)) == [[10], [20], [30], [40]]
assert trained(*earlier, ([1, 10, 9, 20, 3, 30, 4], [40], 1)) == [[10], [20], [30]]
assert trained(([1], [10], 1), ([1, 10, 2], [20], 1), ([1], [30], 1)) == [[10], [20]]
assert trained(([1], [10], 1), ([3], [30], 1)) == [[10], [30]]
assert trained(([1], [10], 1), ([3], [30], 0)) == [[10]]
