// Adds 100 relative weights to each event, with NanoAOD's 14 bits of precision: add_weights INPUT OUTPUT
#include <ROOT/RDataFrame.hxx>
#include <cmath>
#include <random>

int main(int, char **argv) {
  ROOT::RDF::RSnapshotOptions options;
  options.fCompressionAlgorithm = ROOT::RCompressionSetting::EAlgorithm::kZSTD;
  options.fCompressionLevel = 1;
  std::minstd_rand random;
  const auto weights = [&](float x1) {
    ROOT::RVecF ratios(100);
    for (int member = 0; member < 100; ++member) {
      const double ratio = 1 + 0.03 * std::sin(member * (1 + x1)) + 0.01 * random() / random.max();
      ratios[member] = std::round(ratio * 16384) / 16384;
    }
    return ratios;
  };
  ROOT::RDataFrame("events", argv[1]).Define("pdf", weights, {"x1"}).Snapshot("events", argv[2], "", options);
}
