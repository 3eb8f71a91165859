// Applies an exported model to a particle list and writes its branches: snapshot THREADS OUTPUT INPUT...
// The photon's selection is that of the reference program.
#define main grid_main
#include "rdataframe_peer.cxx"
#undef main
#include "model.h"

using Model = partonic_model;
struct Pair {
  Model::Prediction predicted;
  int photon, hadron;
};
using Pairs = ROOT::RVec<Pair>;

static Pairs predict(const RVecF &pt, const RVecF &eta, const RVecF &phi, const RVecI &id) {
  Pairs pairs;
  const int g = photon(pt, eta, phi, id);
  for (int h = 0; g >= 0 && h < int(pt.size()); ++h)
    if (std::abs(id[h]) == 211 && pt[h] >= 2 && std::abs(eta[h]) <= 0.35 && dphi(phi[h], phi[g]) > 2)
      pairs.push_back({Model::predict_from_objects(pt[g], eta[g], phi[g], pt[h], eta[h], phi[h]), g, h});
  return pairs;
}

int main(int argc, char **argv) {
  ROOT::EnableImplicitMT(std::atoi(argv[1]));
  ROOT::RDataFrame input("events", std::vector<std::string>(argv + 3, argv + argc));
  ROOT::RDF::RNode frame =
      input.Define("pairs", predict, {"Particle_pt", "Particle_eta", "Particle_phi", "Particle_pdgId"});
  std::vector<std::string> names;
  auto add = [&](const std::string &name, auto member) {
    names.push_back("Pair_" + name);
    frame = frame.Define(names.back(), [member](const Pairs &all) { return Map(all, member); }, {"pairs"});
  };
  for (std::size_t i = 0; i < 3; ++i) {
    const std::string name(Model::target_names[i]);
    add(name, [i](const Pair &pair) { return pair.predicted.value[i]; });
    add(name + "_err", [i](const Pair &pair) { return pair.predicted.err[i]; });
  }
  add("photonIdx", [](const Pair &pair) { return pair.photon; });
  add("hadronIdx", [](const Pair &pair) { return pair.hadron; });
  add("inRange", [](const Pair &pair) { return char(pair.predicted.inRange); });
  ROOT::RDF::RSnapshotOptions options;
  options.fCompressionAlgorithm = ROOT::RCompressionSetting::EAlgorithm::kZSTD;
  options.fCompressionLevel = 1;
  options.fVector2RVec = false;
  frame.Snapshot("partonic", argv[2], names, options);
}
