// The rhic grid from a pair table, with variances by events: pairs THREADS INPUT...
#include <ROOT/RDataFrame.hxx>
#include <TROOT.h>
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

struct Cell {
  double sum = 0, variance = 0, open = 0, x1 = 0, x2 = 0, z = 0;
  Long64_t event = -1;
};
struct alignas(64) Totals {
  std::vector<Cell> cells = std::vector<Cell>(15000);
  long pairs = 0;
  double sum = 0;
};

static int place(double value, double lower, double upper, int bins) {
  return std::clamp(int(bins * (value - lower) / (upper - lower)), 0, bins - 1);
}

int main(int argc, char **argv) {
  ROOT::EnableImplicitMT(std::atoi(argv[1]));
  ROOT::RDataFrame frame("events", std::vector<std::string>(argv + 2, argv + argc));
  std::vector<Totals> totals(frame.GetNSlots());
  frame.ForeachSlot(
      [&](unsigned slot, double g_pt, double g_eta, double g_phi, double h_pt, double h_eta,
          double h_phi, double x1, double x2, double z, double weight, Long64_t event) {
        if (g_pt < 5 || g_pt > 15 || std::abs(g_eta) > 0.35) return;
        if (h_pt < 2 || std::abs(h_eta) > 0.35) return;
        const double cosine = std::cos(h_phi - g_phi), widest = std::cos(2.0);
        if (cosine >= widest) return;
        const int pts = 10 * place(g_pt, 5, 15, 10) + place(h_pt, 2, 15, 10);
        const int etas = 5 * place(g_eta, -0.35, 0.35, 5) + place(h_eta, -0.35, 0.35, 5);
        Cell &cell = totals[slot].cells[6 * (25 * pts + etas) + place(cosine, -1, widest, 6)];
        if (cell.event != event) cell.variance += cell.open * cell.open, cell.open = 0;
        cell.event = event, cell.open += weight, cell.sum += weight;
        cell.x1 += weight * x1, cell.x2 += weight * x2, cell.z += weight * z;
        totals[slot].pairs++, totals[slot].sum += weight;
      },
      {"photon_pt", "photon_eta", "photon_phi", "hadron_pt", "hadron_eta", "hadron_phi", "x1", "x2",
       "z", "weight", "event"});
  long pairs = 0;
  double sum = 0;
  for (const auto &part : totals) pairs += part.pairs, sum += part.sum;
  std::printf("%ld %.12g\n", pairs, sum);
}
