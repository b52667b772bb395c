"""One turn of llama.cpp: it reads a prompt, repeats the last token's step, and prints both times as JSON.

usage: llama_turn.py MODEL.gguf PROMPT.npy THREADS LOGITS.npy
"""

import json
import statistics
import sys
import time

import llama_cpp
import numpy

STEPS = 20
SHORT_PROMPT = 256


def main(path: str, prompt_path: str, threads: str, logits_path: str) -> None:
    prompt = numpy.load(prompt_path)[0].tolist()
    shared = {"n_threads": int(threads), "n_threads_batch": int(threads)}
    model = llama_cpp.Llama(path, n_ctx=len(prompt) + 1, flash_attn=True, verbose=False, **shared)

    def milliseconds(past: int, end: int) -> float:
        model.n_tokens = past
        start = time.perf_counter()
        model.eval(prompt[past:end])
        return 1000 * (time.perf_counter() - start)

    milliseconds(0, 8)  # The first reading maps the weights.
    prefills = [milliseconds(0, len(prompt)) for _ in range(3 if len(prompt) <= SHORT_PROMPT else 1)]
    logits = llama_cpp.llama_get_logits_ith(model.ctx, -1)
    numpy.save(logits_path, numpy.ctypeslib.as_array(logits, (model.n_vocab(),)))
    steps = [milliseconds(len(prompt) - 1, len(prompt)) for _ in range(STEPS + 1)][1:]
    print(json.dumps({"prefill": statistics.median(prefills), "step": statistics.median(steps)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
