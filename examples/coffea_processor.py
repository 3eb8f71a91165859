"""Apply a model to NanoAOD inside a coffea processor.

python examples/coffea_processor.py model.json nano1.root nano2.root
"""

import sys
from typing import Any

import awkward as ak
import hist
from coffea import processor
from coffea.nanoevents import NanoAODSchema

import partonic

# The processor isolates the photons itself, as analyses of reconstructed data do.
RECONSTRUCTED = {
    "input": {"branches": {"photon": "Photon", "hadron": "IsoTrack", "photon_isolated": "tight"}}
}


class Fractions(processor.ProcessorABC):
    def __init__(self, model: partonic.Model) -> None:
        self.model = model  # travels to the workers with the processor

    def process(self, events: Any) -> dict[str, Any]:
        tight = events.Photon.pfRelIso03_all < 0.1
        objects = ak.Array({"Photon": events.Photon, "IsoTrack": events.IsoTrack, "tight": tight})
        # coffea spreads the chunks over the cores, so each needs one thread only.
        pairs = partonic.predict(objects, self.model, RECONSTRUCTED, runner=partonic.Runner(1))
        weight, _ = ak.broadcast_arrays(events.genWeight, pairs.x1)
        x1 = hist.Hist.new.Log(30, 1e-4, 1, name="x1").Weight()
        x1.fill(ak.flatten(pairs.x1), weight=ak.flatten(weight))
        return {"x1": x1, "pairs": int(ak.sum(ak.num(pairs)))}

    def postprocess(self, accumulator: Any) -> Any:
        return accumulator


def main(model: str, *files: str) -> dict[str, Any]:
    run = processor.Runner(processor.FuturesExecutor(workers=2), schema=NanoAODSchema)
    fileset = {"sample": {"files": dict.fromkeys(files, "Events")}}
    return run(fileset, processor_instance=Fractions(partonic.load_model(model)))


if __name__ == "__main__":
    result = main(*sys.argv[1:])
    print(f"{result['pairs']} pairs of weight {result['x1'].sum(flow=True).value:.8g}")
