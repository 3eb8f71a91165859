// Writes inputs as ROOT itself does: rewrite OUTPUT COMPRESSION LAYOUT INPUT...
// COMPRESSION is ROOT's number, such as 505. LAYOUT is ttree, rntuple or tiny (100 entries a basket).
#include <ROOT/RDataFrame.hxx>
#include <string>
#include <vector>

int main(int argc, char **argv) {
  const int compression = std::stoi(argv[2]);
  const std::string layout = argv[3];
  ROOT::RDF::RSnapshotOptions options;
  options.fCompressionAlgorithm = ROOT::RCompressionSetting::EAlgorithm::EValues(compression / 100);
  options.fCompressionLevel = compression % 100;
  if (layout == "rntuple") options.fOutputFormat = ROOT::RDF::ESnapshotOutputFormat::kRNTuple;
  if (layout == "tiny") options.fAutoFlush = 100;
  ROOT::RDataFrame frame("events", std::vector<std::string>(argv + 4, argv + argc));
  frame.Snapshot("events", argv[1], "", options);
}
