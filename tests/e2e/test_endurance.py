"""Many calls from many contexts. callers/endurance.c compares each with one thread's result."""

import subprocess
from pathlib import Path

from support import ROOT

# It uses the arena, the workers' scratch, the pool, and an output that data sizes.
MODEL = """g (float[n, k] x) => (float[n, k] y, int64[2, m] found)
        <int64 two = {2}, bool go = {1}> {
    flipped = Transpose(x)
    scores = MatMul(x, flipped)
    weights = Softmax(scores)
    mixed = MatMul(weights, x)
    y = Loop(two, go, mixed) <body = step (int64 i, bool on, float[n, k] p)
                                       => (bool again, float[n, k] q) {
        again = Identity(on)
        sum = Add(p, x)
        q = Tanh(sum)
    }>
    grew = Greater(y, x)
    found = NonZero(grew)
}"""


def test_memory_is_steady_and_results_do_not_depend_on_threads(compile_model, tmp_path):
    source, program = Path(__file__).parent / "callers" / "endurance.c", tmp_path / "endurance"
    include = f"-I{ROOT}/runtime/include"
    subprocess.run(
        ["clang", "-O1", include, source, "-ldl", "-lpthread", "-o", program], check=True
    )
    output = subprocess.check_output([program, compile_model(MODEL).library], text=True)
    warm, last = ([*map(int, line.split())] for line in output.splitlines())
    # Threads, address space and heap. Three contexts of 2 threads and two of 7 add 15 workers.
    assert warm == last
    assert warm[0] == 1 + 8 + 15
