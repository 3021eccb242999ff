from hypothesis.stateful import precondition, rule

from trajspec_conformance import state_machine, strategies


class MyAgents(state_machine("my_fork:adapter", waivers="waivers.toml")):
    @precondition(lambda machine: machine.latest)
    @rule(summary=strategies.tokens(), output=strategies.tokens(), reply=strategies.messages("assistant"))
    def summarise(self, summary, output, reply):
        """A made-up agent keeps its first message, and replaces the rest with a summary."""
        history = [self.latest.history[0], {"role": "user", "content": "Summary so far"}]
        self.call(history, reply, self.latest.prompt[:1] + summary, output)


TestMyAgents = MyAgents.TestCase
