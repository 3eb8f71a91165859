"""Times the text readers against a plain Python loop over pylhe or pyhepmc.

python benchmarks/readers.py ANALYSIS FILE
"""

import sys
import time

import partonic


def library_loop(path: str) -> float:
    """Touch only what any selection needs: each final particle's id and momentum."""
    total = 0.0
    if ".lhe" in path:
        import pylhe

        for event in pylhe.LHEFile.fromfile(path).events:
            total += sum(p.id + p.px + p.py + p.pz for p in event.particles if p.status == 1)
        return total
    import pyhepmc

    with pyhepmc.open(path) as events:
        for event in events:
            for particle in event.particles:
                if particle.status == 1:
                    p = particle.momentum
                    total += particle.pid + p.px + p.py + p.pz
    return total


def main(analysis: str, path: str) -> None:
    jobs = {
        "library loop": lambda: library_loop(path),
        "partonic.select": lambda: partonic.select(path, analysis, runner=partonic.Runner(1)),
    }
    for name, job in jobs.items():
        seconds = []
        for _ in range(3):
            start = time.process_time()
            job()
            seconds.append(time.process_time() - start)
        print(f"{name}: {min(seconds):.2f} s of one core")


if __name__ == "__main__":
    main(*sys.argv[1:])
