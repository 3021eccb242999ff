"""A made-up manager: it joins calls for as long as each prompt extends the tokens so far."""


def to_rows(calls):
    rows = []
    for call in calls:
        prompt, output = call["prompt_ids"], call["output_ids"]
        if not rows or prompt[: len(rows[-1]["tokens"])] != rows[-1]["tokens"]:
            rows.append({"tokens": [], "loss_mask": [], "rollout_log_probs": []})
        row = rows[-1]
        context = len(prompt) - len(row["tokens"])
        row["tokens"] = prompt + output
        row["loss_mask"] += [0] * context + [1] * len(output)
        row["rollout_log_probs"] += [0.0] * context + call["output_log_probs"]
    return rows
