// The whole job of `partonic grid -c rhic` on particle lists: whole_grid THREADS OUTPUT INPUT...
// The photon's selection is that of the reference program. Errors are by events, so an event's
// weights are added within a bin before they are squared, which Histo1D and Histo2D cannot do.
// Each slot therefore has its own histograms, and fills them when an event ends.
#define main grid_main
#include "rdataframe_peer.cxx"
#undef main
#include <TFile.h>
#include <TH1D.h>
#include <TH2D.h>
#include <TMatrixD.h>
#include <TTree.h>
#include <array>
#include <string>

constexpr int OBSERVABLES = 5, QUANTITIES = 8, CELLS = 15000, OUTSIDE = CELLS;
const std::array<std::string, QUANTITIES> NAMES{"photon_pt", "hadron_pt", "photon_eta", "hadron_eta",
                                                "cos_dphi",  "x1",        "x2",         "z"};
enum Step { ENTRIES, PHOTON, ISOLATED, HADRON, AWAY_SIDE, PAIRS, STEPS };
const std::array<const char *, STEPS> STEP_NAMES{"all entries",          "photon in acceptance", "photon isolated",
                                                 "hadron in acceptance", "cut away_side",        "pairs"};

static std::array<TAxis, QUANTITIES> make_axes() {
  std::array<double, 61> edges;
  for (int i = 0; i <= 60; ++i) edges[i] = std::pow(5 * std::exp(-0.35) / 500, 1 - i / 60.0);
  const TAxis eta(5, -0.35, 0.35), x(60, edges.data());
  return {TAxis(10, 5, 15), TAxis(10, 2, 15), eta, eta, TAxis(6, -1, std::cos(2.0)), x, x, TAxis(60, 0, 1.5)};
}
const auto AXES = make_axes();

static std::vector<double> edges_of(const TAxis &axis) {
  std::vector<double> edges;
  for (int i = 1; i <= axis.GetNbins() + 1; ++i) edges.push_back(axis.GetBinLowEdge(i));
  return edges;
}

// Each pair is binned once, for all views.
struct Pair {
  double weight;
  std::array<double, QUANTITIES> values;
  std::array<int, QUANTITIES> bins;
  int cell = 0;

  Pair(double w, const std::array<double, QUANTITIES> &v) : weight(w), values(v) {
    for (int q = 0; q < QUANTITIES; ++q)
      bins[q] = v[q] == AXES[q].GetXmax() ? AXES[q].GetNbins() : AXES[q].FindFixBin(v[q]);
    for (int q = 0; q < OBSERVABLES && cell != OUTSIDE; ++q) {
      const int size = AXES[q].GetNbins();
      cell = bins[q] < 1 || bins[q] > size ? OUTSIDE : cell * size + bins[q] - 1;
    }
  }
};

// One event's sums of w and of w y, or the sums of those over events.
struct Sums {
  long rows = 0;
  double weight = 0;
  std::array<double, QUANTITIES> values{};

  void operator+=(const Pair &pair) {
    rows++, weight += pair.weight;
    for (int q = 0; q < QUANTITIES; ++q) values[q] += pair.weight * pair.values[q];
  }
  void operator+=(const Sums &other) {
    rows += other.rows, weight += other.weight;
    for (int q = 0; q < QUANTITIES; ++q) values[q] += other.values[q];
  }
};

struct Cell {
  Sums total;
  double variance = 0;
  std::array<double, QUANTITIES> squares{}, products{};

  void add_event(const Sums &event) {
    total += event, variance += event.weight * event.weight;
    for (int q = 0; q < QUANTITIES; ++q)
      squares[q] += event.values[q] * event.values[q], products[q] += event.values[q] * event.weight;
  }
  void operator+=(const Cell &other) {
    total += other.total, variance += other.variance;
    for (int q = 0; q < QUANTITIES; ++q) squares[q] += other.squares[q], products[q] += other.products[q];
  }
  double mean(int q) const { return total.values[q] / total.weight; }
  double error(int q) const {
    const double m = mean(q), spread = squares[q] - 2 * m * products[q] + m * m * variance;
    return std::sqrt(std::max(spread, 0.0)) / std::abs(total.weight);
  }
};

struct Tally {
  long count = 0;
  double sum = 0, variance = 0, open = 0;
};

// Calls fill(bin, sum) once for each bin that holds some of the pairs.
template <class Sum, class Bin, class Add, class Fill>
static void by_bin(const std::vector<Pair> &pairs, Bin bin_of, Add add, Fill fill) {
  for (auto first = pairs.begin(); first != pairs.end(); ++first) {
    const int bin = bin_of(*first);
    const auto is_same = [&](const Pair &pair) { return bin_of(pair) == bin; };
    if (std::any_of(pairs.begin(), first, is_same)) continue;
    Sum sum{};
    for (auto pair = first; pair != pairs.end(); ++pair)
      if (is_same(*pair)) add(sum, *pair);
    fill(bin, sum);
  }
}

template <class Histogram, class Bin>
static void fill_view(Histogram &view, const std::vector<Pair> &pairs, Bin bin_of) {
  by_bin<double>(
      pairs, bin_of, [](double &sum, const Pair &pair) { sum += pair.weight; },
      [&](int bin, double sum) { view.GetArray()[bin] += sum, view.GetSumw2()->GetArray()[bin] += sum * sum; });
}

struct alignas(64) Results {
  Long64_t event = -1;
  std::vector<Pair> pairs;  // of the event that is still open
  std::array<Tally, STEPS> flow;
  std::vector<Cell> cells = std::vector<Cell>(CELLS + 1);
  Cell overall;
  std::vector<TH1D> singles;
  std::vector<TMatrixD> covariances;
  std::vector<TH2D> doubles;

  Results() {
    for (int q = 0; q < QUANTITIES; ++q) {
      const int size = AXES[q].GetNbins();
      singles.emplace_back(NAMES[q].c_str(), "", size, edges_of(AXES[q]).data());
      covariances.emplace_back(size + 2, size + 2);
      for (int r = q + 1; r < QUANTITIES; ++r)
        doubles.emplace_back((NAMES[r] + "_vs_" + NAMES[q]).c_str(), "", size, edges_of(AXES[q]).data(),
                             AXES[r].GetNbins(), edges_of(AXES[r]).data());
    }
  }

  void count(Step step, double weight) { flow[step].count++, flow[step].open += weight; }

  void end_event() {
    for (auto &step : flow) step.sum += step.open, step.variance += step.open * step.open, step.open = 0;
    if (pairs.empty()) return;
    Sums all;
    by_bin<Sums>(
        pairs, [](const Pair &pair) { return pair.cell; }, [](Sums &sum, const Pair &pair) { sum += pair; },
        [&](int cell, const Sums &sum) { cells[cell].add_event(sum), all += sum; });
    overall.add_event(all);
    auto view = doubles.begin();
    for (int q = 0; q < QUANTITIES; ++q) {
      const int size = AXES[q].GetNbins() + 2;
      fill_view(singles[q], pairs, [=](const Pair &pair) { return pair.bins[q]; });
      double *matrix = covariances[q].GetMatrixArray();
      for (const auto &a : pairs)
        for (const auto &b : pairs) matrix[a.bins[q] * size + b.bins[q]] += a.weight * b.weight;
      for (int r = q + 1; r < QUANTITIES; ++r)
        fill_view(*view++, pairs, [=](const Pair &pair) { return pair.bins[q] + size * pair.bins[r]; });
    }
    pairs.clear();
  }

  void operator+=(const Results &other) {
    for (int s = 0; s < STEPS; ++s) {
      const auto &step = other.flow[s];
      flow[s].count += step.count, flow[s].sum += step.sum, flow[s].variance += step.variance;
    }
    for (int c = 0; c <= CELLS; ++c) cells[c] += other.cells[c];
    overall += other.overall;
    for (int q = 0; q < QUANTITIES; ++q) singles[q].Add(&other.singles[q]), covariances[q] += other.covariances[q];
    for (std::size_t v = 0; v < doubles.size(); ++v) doubles[v].Add(&other.doubles[v]);
  }
};

static void write_cells(const char *name, const Cell *first, const Cell *end) {
  TTree tree(name, "");
  Long64_t pairs;
  double sum, error, means[QUANTITIES], errors[QUANTITIES];
  tree.Branch("pairs", &pairs), tree.Branch("cross_section", &sum), tree.Branch("cross_section_err", &error);
  for (int q = 0; q < QUANTITIES; ++q)
    tree.Branch(("mean_" + NAMES[q]).c_str(), &means[q]), tree.Branch(("err_mean_" + NAMES[q]).c_str(), &errors[q]);
  for (const Cell *cell = first; cell != end; ++cell) {
    pairs = cell->total.rows, sum = cell->total.weight, error = std::sqrt(cell->variance);
    for (int q = 0; q < QUANTITIES; ++q) means[q] = cell->mean(q), errors[q] = cell->error(q);
    tree.Fill();
  }
  tree.Write();
}

static void write(const char *path, const Results &results) {
  TFile file(path, "RECREATE");
  const Cell *cells = results.cells.data();
  write_cells("cells", cells, cells + CELLS);
  write_cells("outside", cells + OUTSIDE, cells + OUTSIDE + 1);
  write_cells("overall", &results.overall, &results.overall + 1);
  TH1D counts("cutflow_counts", "", STEPS, 0, STEPS), weights("cutflow", "", STEPS, 0, STEPS);
  for (int s = 0; s < STEPS; ++s) {
    const auto &step = results.flow[s];
    counts.SetBinContent(s + 1, step.count);
    weights.SetBinContent(s + 1, step.sum), weights.SetBinError(s + 1, std::sqrt(step.variance));
    for (auto *flow : {&counts, &weights}) flow->GetXaxis()->SetBinLabel(s + 1, STEP_NAMES[s]);
  }
  counts.Write(), weights.Write();
  auto *views = file.mkdir("views"), *covariances = file.mkdir("covariances");
  for (const auto &view : results.doubles) views->WriteTObject(&view);
  for (int q = 0; q < QUANTITIES; ++q) {
    views->WriteTObject(&results.singles[q]);
    const TH2D matrix(results.covariances[q]);
    covariances->WriteTObject(&matrix, NAMES[q].c_str());
  }
}

static bool has_photon(const RVecF &pt, const RVecF &eta, const RVecI &id) {
  for (std::size_t g = 0; g < pt.size(); ++g)
    if (id[g] == 22 && pt[g] >= 5 && pt[g] <= 15 && std::abs(eta[g]) <= 0.35) return true;
  return false;
}

int main(int argc, char **argv) {
  if (int threads = std::atoi(argv[1]); threads > 1) ROOT::EnableImplicitMT(threads);
  TH1::AddDirectory(false);
  TH1::SetDefaultSumw2();
  ROOT::RDataFrame frame("events", std::vector<std::string>(argv + 3, argv + argc));
  std::vector<Results> slots(frame.GetNSlots());

  const auto find_photon = [&](unsigned slot, Long64_t event, double weight, const RVecF &pt, const RVecF &eta,
                               const RVecF &phi, const RVecI &id) {
    auto &own = slots[slot];
    if (event != own.event) own.end_event(), own.event = event;
    const int g = photon(pt, eta, phi, id);
    own.count(ENTRIES, weight);
    if (g >= 0 || has_photon(pt, eta, id)) own.count(PHOTON, weight);
    if (g >= 0) own.count(ISOLATED, weight);
    return g;
  };
  const auto find_pairs = [&](unsigned slot, int g, double weight, const RVecF &pt, const RVecF &eta,
                              const RVecF &phi, const RVecI &id, float x1, float x2, float parton_pt) {
    auto &own = slots[slot];
    bool has_hadron = false, has_pair = false;
    for (std::size_t h = 0; h < pt.size(); ++h) {
      if (std::abs(id[h]) != 211 || pt[h] < 2 || std::abs(eta[h]) > 0.35) continue;
      has_hadron = true;
      const double distance = dphi(phi[h], phi[g]);
      if (distance <= 2) continue;
      has_pair = true;
      own.count(PAIRS, weight);
      own.pairs.push_back(
          {weight, {pt[g], pt[h], eta[g], eta[h], std::cos(distance), x1, x2, double(pt[h]) / parton_pt}});
    }
    if (has_hadron) own.count(HADRON, weight);
    if (has_pair) own.count(AWAY_SIDE, weight);
  };
  frame
      .DefineSlot("g", find_photon, {"event", "weight", "Particle_pt", "Particle_eta", "Particle_phi", "Particle_pdgId"})
      .Filter([](int g) { return g >= 0; }, {"g"})
      .ForeachSlot(find_pairs, {"g", "weight", "Particle_pt", "Particle_eta", "Particle_phi", "Particle_pdgId", "x1",
                                "x2", "parton_pt"});

  for (auto &own : slots) own.end_event();
  for (std::size_t slot = 1; slot < slots.size(); ++slot) slots[0] += slots[slot];
  write(argv[2], slots[0]);
  std::printf("%ld %.12g\n", slots[0].flow[PAIRS].count, slots[0].flow[PAIRS].sum);
}
