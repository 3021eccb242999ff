// A made-up manager that speaks the stdio protocol: it exports a row for each call.
import { createInterface } from "node:readline";

const managers = new Map(); // manager -> sid -> turns

function answer({ op, manager = 0, sid, turn }) {
  if (op === "hello") {
    return { version: 1, capabilities: { name: "my-manager", level: "laws", supports: ["branches"] } };
  }
  if (op === "reset") {
    managers.set(manager, new Map());
    return {};
  }
  const sessions = managers.get(manager);
  const turns = sessions.get(sid) ?? [];
  if (op === "record_turn") {
    sessions.set(sid, [...turns, turn]);
    return {};
  }
  sessions.delete(sid); // get_trajectory: nothing else was declared
  const samples = turns.map(({ prompt_ids, output_ids, output_log_probs }) => ({
    tokens: prompt_ids.concat(output_ids),
    loss_mask: output_ids.map(() => 1),
    rollout_log_probs: output_log_probs,
  }));
  return { samples };
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(answer(JSON.parse(line))));
}
