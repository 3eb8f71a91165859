// Copies a ROOT file, and adds the branches of a friend tree to its tree.
//
//   root -l -b -q 'macros/merge_friend.C("events.root", "events", "friend.root", "merged.root")'
//
// The file is copied byte for byte and its branches are never read, so they can be of any class,
// and no dictionary is needed.
#include <TBranch.h>
#include <TLeaf.h>
#include <TLeafC.h>

#include <algorithm>
#include <cstdio>
#include <vector>

#include "common.h"

// Fills a new branch of `tree` for each of the friend's, and tells whether all was written.
bool add_branches(TTree &tree, TTree &predictions) {
  const char *friend_file = predictions.GetCurrentFile()->GetName();
  std::vector<std::vector<double>> buffers;  // no leaf holds anything wider than a double
  std::vector<TBranch *> added;
  for (auto *leaf : TRangeDynCast<TLeaf>(predictions.GetListOfLeaves())) {
    TBranch *branch = leaf->GetBranch();
    const std::string name = branch->GetName();
    if (branch->IsA() != TBranch::Class() || branch->GetNleaves() != 1 ||
        leaf->IsA() == TLeafC::Class())
      partonic_macros::refuse(friend_file, "its branch " + name + " is not one of partonic's");
    if (tree.GetBranch(name.c_str()) || tree.GetLeaf(name.c_str()))
      partonic_macros::refuse(friend_file, "the tree has a branch " + name +
                                               " already. Attach the friend with AddFriend");
    const int most = leaf->GetLeafCount() ? leaf->GetLeafCount()->GetMaximum() : 1;
    void *buffer = buffers.emplace_back(std::max(most, 1) * leaf->GetLenStatic()).data();
    branch->SetAddress(buffer);
    added.push_back(tree.Branch(name.c_str(), buffer, branch->GetTitle()));
  }
  bool written = true;
  for (Long64_t entry = 0; written && entry < predictions.GetEntries(); ++entry) {
    if (predictions.GetEntry(entry) <= 0)
      partonic_macros::refuse(friend_file, "is damaged. Run partonic predict again");
    for (TBranch *branch : added) written = written && branch->BackFill() >= 0;
  }
  for (TBranch *branch : added) branch->ResetAddress();
  predictions.ResetBranchAddresses();
  return written;
}

void merge_friend(const char *input, const char *tree_name, const char *friend_file,
                  const char *output) {
  using namespace partonic_macros;
  const OpenTree predictions(friend_file, "partonic");
  check_friend(OpenTree(input, tree_name), predictions);
  const Draft draft(output);
  draft.require(TFile::Cp(input, draft.path(), false));

  const OpenTree copy(draft.path(), tree_name, "UPDATE");
  draft.require(add_branches(*copy.tree, *predictions.tree));
  copy.tree->GetDirectory()->cd();
  draft.require(copy.tree->Write("", TObject::kWriteDelete) > 0);
  copy.file->Close();
  draft.require(!copy.file->TestBit(TFile::kWriteError));
  draft.finish();
  std::printf("Wrote %s, with %lld entries\n", output, predictions.tree->GetEntries());
}
