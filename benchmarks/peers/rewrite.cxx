// Writes copies of a tree as ROOT itself does: rewrite COMPRESSION LAYOUT TIMES INPUT OUTPUT...
// COMPRESSION is ROOT's number, such as 505. LAYOUT is ttree, rntuple or tiny (100 entries a basket).
// Each OUTPUT holds INPUT TIMES over. Each copy has its own event numbers and factor on the weights,
// since partonic refuses the same events twice.
#include <ROOT/RDataFrame.hxx>
#include <string>
#include <vector>

int main(int argc, char **argv) {
  const int compression = std::stoi(argv[1]), times = std::stoi(argv[3]);
  const std::string layout = argv[2];
  ROOT::RDF::RSnapshotOptions options;
  options.fCompressionAlgorithm = ROOT::RCompressionSetting::EAlgorithm::EValues(compression / 100);
  options.fCompressionLevel = compression % 100;
  if (layout == "rntuple") options.fOutputFormat = ROOT::RDF::ESnapshotOutputFormat::kRNTuple;
  if (layout == "tiny") options.fAutoFlush = 100;
  const auto entries = *ROOT::RDataFrame("events", argv[4]).Count();
  for (int output = 0; output < argc - 5; ++output) {
    ROOT::RDataFrame frame("events", std::vector<std::string>(times, argv[4]));
    const auto factor = [=](ULong64_t entry) { return 1 + 1e-4 * (output * times + entry / entries); };
    ROOT::RDF::RNode copies = frame.Define("factor", factor, {"rdfentry_"})
        .Redefine("weight", "static_cast<" + frame.GetColumnType("weight") + ">(weight * factor)");
    if (times > 1)
      copies = copies.Redefine("event", "static_cast<" + frame.GetColumnType("event") + ">(rdfentry_)");
    copies.Snapshot("events", argv[5 + output], "^(?!factor$).*", options);
  }
}
