"""What an exported model says of itself."""

from partonic.reconstruct.model import Model


def describe(model: Model) -> tuple[dict[str, str], dict[str, list[str]]]:
    """Facts about the model, and the names, labels and units of its inputs and outputs."""
    analysis = model.analysis
    facts = {
        "method": model.method,
        "trained_on": model.provenance.name,
        "trained_at": model.provenance.created,
        "trained_with": f"partonic {model.provenance.partonic}",
    }
    lists = {}
    for kind, names in (("observable", analysis.observables), ("target", analysis.targets)):
        lists[f"{kind}_names"] = list(names)
        lists[f"{kind}_labels"] = [analysis.axes[name].label for name in names]
        lists[f"{kind}_units"] = [analysis.axes[name].unit for name in names]
    lists["variation_names"] = [group.name for group in model.estimator.state_.variations]
    return facts, lists
