// Attaches the friend tree that `partonic predict` wrote, and draws from both trees.
//
//   root -l -b -q 'macros/draw_friend.C("events.root", "events", "friend.root")'
//
// `expression` and `weight` are TTree::Draw formulas over the branches of either tree.
// `picture` must not exist yet.
#include <TCanvas.h>
#include <TH1.h>
#include <TTreeFormula.h>
#include <TUrl.h>

#include <cmath>
#include <cstdio>

#include "common.h"

void draw_friend(const char *input, const char *tree_name, const char *friend_file,
                 const char *expression = "Pair_z", const char *weight = "weight",
                 const char *picture = "friend.pdf") {
  using namespace partonic_macros;
  TString path = picture;
  gSystem->ExpandPathName(path);
  require_new(TUrl(path, true).GetFile());  // the file as SaveAs understands its name
  const OpenTree predictions(friend_file, "partonic"), events(input, tree_name);
  check_friend(events, predictions);
  // The friend is in this tree's order, even if threads wrote it and hadd spoilt the index since.
  events.tree->ResetBit(TTree::kEntriesReshuffled);
  predictions.tree->SetTreeIndex(nullptr);
  events.tree->AddFriend(predictions.tree);

  if (*weight && !TTreeFormula("", weight, events.tree).GetNdim())
    refuse(input, std::string("has no weight ") + weight +
                      ". Give its own as the fifth argument, or \"\" for data");

  TCanvas canvas;
  const Long64_t pairs = events.tree->Draw(expression, weight, "hist");
  if (pairs <= 0) refuse(input, std::string("nothing to draw for ") + expression);
  const TH1 *histogram = events.tree->GetHistogram();
  if (!std::isfinite(histogram->GetSumOfWeights() + histogram->GetMean()))
    refuse(input, std::string("the sums of ") + expression + " with the weight " + weight +
                      " are not finite. If the weight is a list of one, write " + weight + "[0]");
  canvas.SaveAs(picture);
  std::printf("pairs %lld weight %.10g mean %.10g\n", pairs, histogram->GetSumOfWeights(),
              histogram->GetMean());
}
