// The hadrons' pT with 100 weights and two shifts of the photons' pT, by Vary: varied THREADS INPUT...
// The photon's selection is that of the reference program. It prints each variation's total.
#define main grid_main
#include "rdataframe_peer.cxx"
#undef main
#include <ROOT/RDFHelpers.hxx>
#include <TH1D.h>

using ROOT::RVecD;

static ROOT::RVec<RVecF> shifted(const RVecF &pt, const RVecI &id) {
  ROOT::RVec<RVecF> both{pt, pt};
  for (std::size_t i = 0; i < pt.size(); ++i)
    if (id[i] == 22) both[0][i] *= 1.01, both[1][i] *= 0.99;
  return both;
}

static RVecD hadrons(int g, const RVecF &pt, const RVecF &eta, const RVecF &phi, const RVecI &id) {
  RVecD found;
  for (std::size_t h = 0; g >= 0 && h < pt.size(); ++h)
    if (std::abs(id[h]) == 211 && pt[h] >= 2 && std::abs(eta[h]) <= 0.35 && dphi(phi[h], phi[g]) > 2)
      found.push_back(pt[h]);
  return found;
}

int main(int argc, char **argv) {
  ROOT::EnableImplicitMT(std::atoi(argv[1]));
  ROOT::RDataFrame frame("events", std::vector<std::string>(argv + 2, argv + argc));
  const auto weights = [](double weight, const RVecF &pdf) { return RVecD(weight * pdf); };
  auto nominal =
      frame.Vary("weight", weights, {"weight", "pdf"}, 100, "pdf")
          .Vary("Particle_pt", shifted, {"Particle_pt", "Particle_pdgId"}, {"up", "down"}, "energy")
          .Define("g", photon, {"Particle_pt", "Particle_eta", "Particle_phi", "Particle_pdgId"})
          .Define("found", hadrons, {"g", "Particle_pt", "Particle_eta", "Particle_phi", "Particle_pdgId"})
          .Filter([](const RVecD &found) { return !found.empty(); }, {"found"})
          .Histo1D<RVecD, double>({"pt", "", 10, 2, 15}, "found", "weight");
  auto varied = ROOT::RDF::Experimental::VariationsFor(nominal);
  for (const auto &key : varied.GetKeys()) std::printf("%s %.12g\n", key.c_str(), varied[key].Integral());
}
