// Attaches the friend tree that `partonic predict` wrote, and draws from both trees.
//
//   root -l -b -q 'macros/draw_friend.C("events.root", "events", "friend.root")'
//
// `expression` and `weight` are TTree::Draw formulas over the branches of either tree.
#include <TCanvas.h>
#include <TFile.h>
#include <TH1.h>
#include <TTree.h>

#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>

TTree *tree_in(TFile *file, const char *path, const char *name) {
  auto *tree = file ? file->Get<TTree>(name) : nullptr;
  if (!tree) throw std::runtime_error(std::string(path) + ": has no TTree " + name);
  return tree;
}

void draw_friend(const char *input, const char *tree_name, const char *friend_file,
                 const char *expression = "Pair_z", const char *weight = "weight",
                 const char *picture = "friend.pdf") {
  std::unique_ptr<TFile> predictions_file(TFile::Open(friend_file));
  std::unique_ptr<TFile> events_file(TFile::Open(input));
  TTree *events = tree_in(events_file.get(), input, tree_name);
  TTree *predictions = tree_in(predictions_file.get(), friend_file, "partonic");
  // ROOT itself only warns, and then pairs up the wrong entries.
  if (events->GetEntries() != predictions->GetEntries())
    throw std::runtime_error(std::string(friend_file) + ": was not made from " + input);
  events->AddFriend(predictions);

  TCanvas canvas;
  const Long64_t pairs = events->Draw(expression, weight, "hist");
  if (pairs <= 0) throw std::runtime_error(std::string("nothing to draw for ") + expression);
  canvas.SaveAs(picture);
  const TH1 *histogram = events->GetHistogram();
  std::printf("pairs %lld weight %.10g mean %.10g\n", pairs, histogram->GetSumOfWeights(),
              histogram->GetMean());
}
